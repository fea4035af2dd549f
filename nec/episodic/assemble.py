"""Turns constants into the agent's parts. It is the only reader of the switches."""

from __future__ import annotations

from typing import Sequence

import numpy as np

from nec.config import Constants
from nec.core.averages import Averages
from nec.core.devices import Placement, place
from nec.core.experience import Arrays, Spec, Transition
from nec.core.explorer import ConstantExplorer, Explorer, LinearDecayExplorer
from nec.core.preprocessing import Preprocessor
from nec.core.seeds import Stream, generator
from nec.episodic.additions.baseline import Baseline
from nec.episodic.additions.boredom import Boredom
from nec.episodic.additions.caution import Caution
from nec.episodic.additions.doubt import Doubt
from nec.episodic.additions.emphasis import Emphasis
from nec.episodic.additions.head_network import HeadNetwork, Shape
from nec.episodic.additions.head_returns import HeadReturns
from nec.episodic.additions.held_actions import HeldActions
from nec.episodic.additions.kinship import Kinship
from nec.episodic.additions.leave_one_out import LeaveOneOut
from nec.episodic.additions.life_penalty import LifePenalty
from nec.episodic.additions.loop_breaker import LoopBreaker
from nec.episodic.additions.mirror import Mirror
from nec.episodic.additions.novelty import Novelty
from nec.episodic.additions.own_value import OwnValue
from nec.episodic.additions.q_head import HeadSettings, QHead
from nec.episodic.additions.refresh import Refresh
from nec.episodic.additions.repeat_cost import RepeatCost
from nec.episodic.additions.reward_range import RewardRange
from nec.episodic.additions.root_rewards import RootRewards
from nec.episodic.additions.value_check import ValueCheck
from nec.episodic.additions.watching import Watching
from nec.episodic.agent import EpisodicAgent, Parts
from nec.episodic.demonstrations import take_in
from nec.episodic.explain.sample import sample_keys
from nec.episodic.hooks import Addition
from nec.episodic.keys.encoder import Encoder
from nec.episodic.learner import AT_ONCE, Learner, Pace
from nec.episodic.memory.audit import Audit
from nec.episodic.memory.dnd import MemorySettings
from nec.episodic.needs import NecNeeds
from nec.episodic.network import Network
from nec.episodic.replay import NECReplayBuffer
from nec.episodic.writer import Writer
from nec.graph.optimizer import Optimizer
from nec.graph.tensorflow import GPU_COUNT, tf


class Nec(EpisodicAgent):
    """NEC or MFEC, as the constants say. A subclass may bring more additions."""

    needs = NecNeeds

    def __init__(self, spec: Spec, constants: Constants, seed: int = 0, gpu: int | None = None) -> None:
        self.spec, self.constants = spec, constants
        placement = place(constants.DEVICES, spec.actions, gpu, GPU_COUNT)
        self.network = network = make_network(spec, constants, placement, generator(seed, Stream.WEIGHTS))
        self.replay = NECReplayBuffer(constants.REPLAY_BUFFER_SIZE, spec, network.encoder.aside_layout())
        options, averages = spec.options, Averages()
        writer = Writer(options, network.memories, self.replay, constants.N_STEP, constants.GAMMA, averages)
        pace = Pace(constants.BATCH_SIZE, constants.LEARNING_START_STEP, constants.UPDATE_INTERVAL)
        # A small network's update is over before a thread would have woken.
        is_large = spec.is_image and (bool(constants.CONVS) or not network.encoder.sight)
        learner = Learner(options, network, self.replay, pace, generator(seed, Stream.REPLAY), averages, is_large)
        additions = [
            *_additions(spec, constants, network, self.replay, writer, learner, averages, seed),
            *self.own_additions(),
        ]
        writer.amend_with(additions)
        learner.amend_with(additions)
        network.build(make_optimizer(constants), constants.GRAD_CLIPPING, additions)
        network.start(constants.THREADS)
        for addition in additions:
            addition.bind(network.session)
        audit, explorers = Audit(network.memories, constants.DND_RECALL), _explorers(constants)
        super().__init__(Parts(options, network, self.replay, writer, learner, audit, *explorers, averages, additions))

    def own_additions(self) -> list[Addition]:
        """They may use `spec`, `constants`, `network` and `replay`, and come after the built-in ones."""
        return []

    def take_in(self, games: Sequence[Sequence[Transition]]) -> None:
        take_in(self, games, self.constants.GAMMA)

    def sample_keys(self) -> Arrays:
        return sample_keys(self, self.spec.is_image)


def make_network(spec: Spec, constants: Constants, placement: Placement, rng: np.random.Generator) -> Network:
    needs = NecNeeds(spec, constants)
    standard = Preprocessor(spec, constants.IMAGE_SHRINK, constants.STANDARDIZE_PIXELS, constants.STANDARDIZE_STEPS)
    switches = constants.KEY_NETWORK_LIMIT, constants.STATE_HISTORY, needs.learns_emphasis
    encoder = Encoder(spec, constants.DND_KEY_SIZE, standard, *needs.key_parts(), *switches)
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
    spec: Spec,
    constants: Constants,
    network: Network,
    replay: NECReplayBuffer,
    writer: Writer,
    learner: Learner,
    averages: Averages,
    seed: int,
) -> list[Addition]:
    """Those that have a place in a checkpoint, or draw random numbers, are there even when they are off."""
    memories, options, typical = network.memories, spec.options, writer.typical_reward
    novelty = Novelty(memories, writer, learner, constants.SEEK_NOVELTY)
    sight, has_kin = network.encoder.sight, constants.ACTION_KINSHIP and not (spec.factors or constants.DND_OWN_VALUE)
    kinship = Kinship(spec.actions, sight, replay, constants.ACTION_KINSHIP) if sight and has_kin else None
    additions: list[Addition] = [
        *([Watching(spec, network.encoder, replay)] if sight else []),
        *([kinship] if kinship else []),
        *([RepeatCost(constants.REPEAT_COST, options)] if constants.REPEAT_COST else []),
        HeldActions(constants.EXPLORATION_HOLD, constants.EXPLORATION_HOLD_ENDINGS, options),
        LeaveOneOut(memories, replay, constants.LEAVE_ONE_OUT, constants.LEAVE_OUT_STEPS),
        *([OwnValue(memories, not constants.STATE_HISTORY)] if constants.DND_OWN_VALUE else []),
        Caution(memories),
        *([RootRewards()] if constants.ROOT_REWARDS else []),
        novelty,
        *([RewardRange(typical, constants.REWARD_RANGE)] if constants.REWARD_RANGE else []),
    ]
    if constants.UNREWARDED_EPSILON:
        additions.append(Boredom(typical, constants.UNREWARDED_EPSILON, constants.UNREWARDED_STEPS))
    additions += [LifePenalty(typical, constants.LIFE_PENALTY), ValueCheck(options, constants.GAMMA, averages)]
    if constants.LOOP_VISITS:
        additions.append(LoopBreaker(constants.LOOP_VISITS, options))
    if constants.Q_HEAD_SHARE:
        additions += _head(spec, constants, network, replay, novelty, kinship, averages, seed)
    if network.encoder.learns_emphasis:
        additions.append(Emphasis(network, replay, AT_ONCE * constants.UPDATE_INTERVAL))
    rate, chunk, trace = constants.REFRESH_RATE, constants.REFRESH_CHUNK, constants.REFRESH_LAMBDA
    return [*additions, Refresh(options, network, replay, rate, chunk, constants.GAMMA, trace, additions)]


def _head(
    spec: Spec,
    constants: Constants,
    network: Network,
    replay: NECReplayBuffer,
    novelty: Novelty,
    kinship: Kinship | None,
    averages: Averages,
    seed: int,
) -> list[Addition]:
    options, limit, rng = spec.options, constants.Q_HEAD_DOUBT, generator(seed, Stream.HEAD)
    doubts = [Doubt(options, network, replay, limit, generator(seed, Stream.HEAD, 1), averages)] if limit else []
    reads_keys = constants.Q_HEAD_INPUT == "keys"
    # Keys, and the features of images, come from weights that change meanwhile.
    in_background = constants.Q_HEAD_BACKGROUND and not (reads_keys or spec.is_image)
    settings = HeadSettings(
        share=constants.Q_HEAD_SHARE,
        rate=constants.Q_HEAD_LR,
        n_step=constants.Q_HEAD_N_STEP,
        interval=constants.Q_HEAD_INTERVAL,
        start=constants.LEARNING_START_STEP,
        in_background=in_background,
        has_raw_rewards=not constants.ROOT_REWARDS,
        # It knows nothing of the bonus for novelty, and would drown it.
        waits=lambda: novelty.is_seeking or any(doubt.is_low for doubt in doubts),
        likeness=lambda: kinship.likeness if kinship else np.eye(spec.actions),
    )
    sight, can_mirror = network.encoder.sight, not (reads_keys or spec.factors or spec.vector)
    mirror = Mirror(sight, replay, spec.actions) if constants.Q_HEAD_MIRROR and sight and can_mirror else None
    acts_slowly = constants.Q_HEAD_SLOW or in_background or not constants.ROOT_REWARDS
    with network.graph.as_default(), tf.device(network.placement.encoder):
        head = HeadNetwork(spec, network.encoder, mirror, Shape(reads_keys, constants.Q_HEAD_FCS, acts_slowly), rng)
    baseline = Baseline(options, replay, settings.share) if NecNeeds(spec, constants).has_baseline else None
    returns = HeadReturns(options, network.memories, replay, constants.GAMMA, constants.Q_HEAD_RENEWAL, baseline)
    return [*doubts, QHead(spec, head, replay, returns, settings, rng, averages), *([baseline] if baseline else [])]
