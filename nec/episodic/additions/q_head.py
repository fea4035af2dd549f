"""A small network on the keys, whose values are blended with the memory's: it averages where neighbours are too few."""

from __future__ import annotations

import numpy as np

from nec.core.averages import Averages
from nec.core.experience import Arrays, Transition
from nec.core.schedule import value_at
from nec.core.state import Blocks, State
from nec.episodic.hooks import Addition
from nec.episodic.network import Estimate, Network
from nec.episodic.replay import NO_ACTION, NECReplayBuffer
from nec.graph.dense import Head, Style
from nec.graph.descent import Descent, Feeds, Follower, Objective, Problem
from nec.graph.optimizer import Optimizer
from nec.graph.parameters import Parameters
from nec.graph.session import Session
from nec.graph.tensorflow import tf
from nec.graph.variables import Weights

WIDTH, BATCH, INTERVAL, N_STEP = 256, 128, 8, 10
WEIGHT_DECAY = 2e-4  # per update
FOLLOWING, FOLLOW_EVERY = 0.15, 4  # the share of the way that the target moves, and the updates between two moves
LEAST_STEPS = 1000
ENCODED_TOGETHER = 256


class QHead(Addition):
    """A dueling network learns N-step targets from a slow copy of itself, on the keys with which the agent acted."""

    key = "head"

    def __init__(
        self,
        network: Network,
        replay: NECReplayBuffer,
        share: float,
        rate: float | str,
        gamma: float,
        rng: np.random.Generator,
        averages: Averages,
    ) -> None:
        self._network, self._replay, self._rng, self._averages = network, replay, rng, averages
        self._share, self._rate, self._gamma = share, rate, gamma
        self._keys = np.zeros((replay.capacity, network.memories.settings.key_size), np.float32)
        self._steps = self._updates = self._version = 0
        with network.graph.as_default(), tf.device(network.placement.encoder), tf.name_scope("head"):
            self._build(len(network.memories))

    def _build(self, actions: int) -> None:
        size, feeds = self._keys.shape[1], Feeds()
        self._parameters = parameters = Parameters(self._rng, "normal")
        online, target = (
            Head(parameters, name, size, [WIDTH], 1 + actions, Style("relu"), 0.0) for name in ("online", "target")
        )

        def q_of(head: Head, keys: tf.Tensor) -> tf.Tensor:
            value, advantages = tf.split(head(keys), [1, actions], 1)
            return value + advantages - tf.reduce_mean(advantages, 1, keepdims=True)

        self._input = feeds.rows("key", size)
        self._q = q_of(online, self._input)
        taken = tf.reduce_sum(self._q * tf.one_hot(feeds.rows("action", dtype=tf.int32), actions), 1)
        ahead = tf.reduce_max(q_of(target, feeds.rows("later_key", size)), 1)
        loss = tf.reduce_mean(
            tf.square(taken - tf.stop_gradient(feeds.rows("reward") + feeds.rows("discount") * ahead))
        )
        problem = Problem([Objective("head", loss, parameters.under("online/"), 10.0)], {})
        self._descent = Descent(feeds, problem, Optimizer("adam", 0.0, 0.9, 1e-6), WEIGHT_DECAY)
        self._target = Follower(parameters.under("target/"), parameters.under("online/"))
        self._weights, self._optimizer = Weights(parameters.under("")), Weights(tf.global_variables("head/optimizer/"))

    def bind(self, session: Session) -> None:
        for part in (self._descent, self._target, self._weights, self._optimizer):
            part.bind(session)
        self._values = session.function([self._input], [self._q])
        self._weights.set(self._parameters.take_first_values())
        self._target.follow(1.0)

    def amend_estimate(self, estimate: Estimate) -> None:
        estimate.q[:] += self._share * (self._values(estimate.keys)[0] - estimate.q)
        estimate.weights[:] *= 1 - self._share

    def observe(self, transition: Transition, ids: list[int]) -> None:
        self._keys[self._replay.slots(np.array(ids))] = transition.extras["keys"]
        self._steps += len(ids)

    def run_if_due(self) -> None:
        if self._version != self._network.encoder.version:
            self._encode_replay()
        due, self._updates = self._steps // INTERVAL - self._updates, self._steps // INTERVAL
        if not due or len(self._replay) < min(LEAST_STEPS, self._replay.capacity):
            return
        steps = self._sample(due * BATCH)
        for number in range(due):
            batch = {name: column[number::due] for name, column in steps.items()}
            outputs = self._descent.step(batch, [value_at(self._rate, self._steps)])
            self._averages.add("head_loss", float(outputs["head_loss"]))
            if (self._updates - number) % FOLLOW_EVERY == 0:
                self._target.follow(FOLLOWING)

    def _sample(self, size: int) -> Arrays:
        """A return ends early where its game ends, or where no later step has a key yet."""
        replay = self._replay
        at = first = replay.slots(self._rng.integers(replay.oldest, replay.count, size))
        reward, discount = np.zeros(size, np.float32), np.ones(size, np.float32)
        has_begun = np.zeros(size, bool)
        for _ in range(N_STEP):
            later, ends = replay.following[at], replay.terminals[at]
            goes_on = (later >= 0) & (replay.actions[replay.slots(later)] != NO_ACTION) & ~ends
            counts = (goes_on | ends) & (replay.actions[at] != NO_ACTION)
            reward += counts * discount * replay.rewards[at]
            discount *= np.where(counts, self._gamma * goes_on, 1)
            at, has_begun = np.where(goes_on, replay.slots(later), at), has_begun | counts
        kept = np.resize(np.flatnonzero(has_begun), size)
        return {
            "key": self._keys[first[kept]],
            "action": replay.actions[first[kept]],
            "reward": reward[kept],
            "discount": discount[kept],
            "later_key": self._keys[at[kept]],
        }

    def _encode_replay(self) -> None:
        replay, self._version = self._replay, self._network.encoder.version
        for start in range(replay.oldest, replay.count, ENCODED_TOGETHER):
            ids = np.arange(start, min(start + ENCODED_TOGETHER, replay.count))
            self._keys[replay.slots(ids)] = self._network.encode(replay.observations(ids))

    def get_weights(self) -> State:
        return self._weights.get()

    def set_weights(self, weights: State) -> None:
        self._weights.set(weights)

    def inherit(self, state: State) -> None:
        self._version = -1  # the replay's steps have new places
        if self.key in state:
            self._steps, self._updates, _ = state[self.key]["counts"]  # so that its rate does not start high again

    def get_state(self) -> State:
        return {
            "optimizer": self._optimizer.get(),
            "keys": Blocks.of(self._keys[: len(self._replay)]),
            "rng": self._rng.bit_generator.state,
            "counts": [self._steps, self._updates, self._version],
        }

    def set_state(self, state: State) -> None:
        self._optimizer.set(state["optimizer"])
        state["keys"].copy_into(self._keys)
        self._rng.bit_generator.state = state["rng"]
        self._steps, self._updates, self._version = state["counts"]
