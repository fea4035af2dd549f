"""Turns constants into the agent's parts. It is the only reader of the switches."""

from __future__ import annotations

import numpy as np

from nec.config import Constants
from nec.core.averages import Averages
from nec.core.devices import Placement, place
from nec.core.experience import Spec
from nec.core.explorer import ConstantExplorer, Explorer, LinearDecayExplorer
from nec.core.preprocessing import Preprocessor
from nec.core.seeds import Stream, generator
from nec.episodic.additions.first_reward import UntilFirstReward
from nec.episodic.additions.held_actions import HeldActions
from nec.episodic.additions.leave_one_out import LeaveOneOut
from nec.episodic.additions.life_penalty import LifePenalty
from nec.episodic.additions.loop_breaker import LoopBreaker
from nec.episodic.additions.novelty import Novelty
from nec.episodic.additions.own_value import OwnValue
from nec.episodic.additions.q_head import QHead
from nec.episodic.additions.refresh import Refresh
from nec.episodic.additions.reward_range import RewardRange
from nec.episodic.additions.root_rewards import RootRewards
from nec.episodic.agent import EpisodicAgent, Parts
from nec.episodic.hooks import Addition
from nec.episodic.keys.encoder import Encoder
from nec.episodic.learner import Learner, Pace
from nec.episodic.memory.audit import Audit
from nec.episodic.memory.dnd import MemorySettings
from nec.episodic.needs import NecNeeds
from nec.episodic.network import Network
from nec.episodic.replay import NECReplayBuffer
from nec.episodic.writer import Writer
from nec.graph.optimizer import Optimizer
from nec.graph.tensorflow import GPU_COUNT


class Nec(EpisodicAgent):
    """NEC or MFEC, as the constants say. A subclass may bring more additions."""

    needs = NecNeeds

    def __init__(self, spec: Spec, constants: Constants, seed: int = 0, gpu: int | None = None) -> None:
        self.spec, self.constants = spec, constants
        placement = place(constants.DEVICES, spec.actions, gpu, GPU_COUNT)
        self.network = network = make_network(spec, constants, placement, generator(seed, Stream.WEIGHTS))
        self.replay, averages = NECReplayBuffer(constants.REPLAY_BUFFER_SIZE, spec), Averages()
        writer = Writer(network.memories, self.replay, constants.N_STEP, constants.GAMMA, averages)
        pace = Pace(constants.BATCH_SIZE, constants.LEARNING_START_STEP, constants.UPDATE_INTERVAL)
        # A small network's update is over before a thread would have woken.
        learner = Learner(network, self.replay, pace, generator(seed, Stream.REPLAY), averages, spec.is_image)
        additions = [
            *_additions(constants, network, self.replay, writer, learner, averages, seed),
            *self.own_additions(),
        ]
        learner.amend_with(additions)
        network.build_learning(make_optimizer(constants), constants.GRAD_CLIPPING, additions)
        network.start(constants.THREADS)
        for addition in additions:
            addition.bind(network.session)
        audit, explorers = Audit(network.memories, constants.DND_RECALL), _explorers(constants)
        super().__init__(Parts(network, self.replay, writer, learner, audit, *explorers, averages, additions))

    def own_additions(self) -> list[Addition]:
        """They may use `spec`, `constants`, `network` and `replay`, and come after the built-in ones."""
        return []


def make_network(spec: Spec, constants: Constants, placement: Placement, rng: np.random.Generator) -> Network:
    needs = NecNeeds(spec, constants)
    standard = Preprocessor(spec, constants.IMAGE_SHRINK, constants.STANDARDIZE_PIXELS, constants.STANDARDIZE_STEPS)
    encoder = Encoder(spec, constants.DND_KEY_SIZE, standard, *needs.key_parts(), constants.KEY_NETWORK_LIMIT)
    return Network(encoder, _memory_settings(constants, needs.renews_values), needs.kernel().similarity, placement, rng)


def make_optimizer(constants: Constants) -> Optimizer:
    return Optimizer(constants.OPTIMIZER, constants.LR, constants.MOMENTUM, constants.EPSILON)


def _memory_settings(constants: Constants, renews_values: bool) -> MemorySettings:
    alpha = constants.DND_ALPHA
    rise_rate, fall_rate = {
        "renew": (0.0, 0.0) if renews_values else (alpha, alpha),
        "blend": (alpha, alpha),
        "rise": (1.0, alpha),
        "max": (1.0, 0.0),
    }[constants.DND_REVISIT]
    return MemorySettings(
        capacity=constants.DND_CAPACITY,
        key_size=constants.DND_KEY_SIZE,
        neighbours=constants.DND_P,
        rise_rate=rise_rate,
        fall_rate=fall_rate,
        search=constants.DND_SEARCH,
        learning_rate=constants.DND_LR,
        epsilon=constants.EPSILON,
    )


def _explorers(constants: Constants) -> tuple[Explorer, Explorer]:
    """For training and for evaluation."""
    epsilon, in_evaluation = constants.EXPLORATION_EPSILON, ConstantExplorer(constants.EVAL_EPSILON)
    if constants.EXPLORATION_TYPE == "constant":
        return ConstantExplorer(epsilon), in_evaluation
    falling = LinearDecayExplorer(constants.EXPLORATION_DURATION, 1.0, epsilon, constants.EXPLORATION_START_STEP)
    return falling, in_evaluation


def _additions(
    constants: Constants,
    network: Network,
    replay: NECReplayBuffer,
    writer: Writer,
    learner: Learner,
    averages: Averages,
    seed: int,
) -> list[Addition]:
    """Those that have a place in a checkpoint, or draw random numbers, are there even when they are off."""
    memories = network.memories
    additions: list[Addition] = [
        HeldActions(constants.EXPLORATION_HOLD),
        LeaveOneOut(memories, constants.LEAVE_ONE_OUT),
        *([OwnValue(memories)] if constants.DND_OWN_VALUE else []),
        *([RootRewards()] if constants.ROOT_REWARDS else []),
        Novelty(memories, writer, learner, constants.SEEK_NOVELTY),
        *([RewardRange(writer.typical_reward, constants.REWARD_RANGE)] if constants.REWARD_RANGE else []),
        LifePenalty(writer.typical_reward, constants.LIFE_PENALTY),
    ]
    if constants.UNREWARDED_EPSILON:
        additions.append(UntilFirstReward(writer.typical_reward, constants.UNREWARDED_EPSILON))
    if constants.LOOP_VISITS:
        additions.append(LoopBreaker(constants.LOOP_VISITS, len(memories)))
    if constants.Q_HEAD_SHARE:
        share, rng = constants.Q_HEAD_SHARE, generator(seed, Stream.HEAD)
        additions.append(QHead(network, replay, share, constants.Q_HEAD_LR, constants.GAMMA, rng, averages))
    rate, chunk, trace = constants.REFRESH_RATE, constants.REFRESH_CHUNK, constants.REFRESH_LAMBDA
    return [*additions, Refresh(network, replay, rate, chunk, constants.GAMMA, trace, additions)]
