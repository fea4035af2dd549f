"""A small network whose values are blended with the memory's: it averages over noise where neighbours are too few."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Callable, NamedTuple, Sequence

import numpy as np

from nec.core.averages import Averages
from nec.core.experience import LEGAL, Arrays, Spec, Transition
from nec.core.schedule import value_at
from nec.core.state import State
from nec.episodic.additions.head_returns import HeadReturns
from nec.episodic.additions.mirror import Mirror
from nec.episodic.hooks import Addition
from nec.episodic.network import Estimate, Network, Values
from nec.episodic.replay import NECReplayBuffer
from nec.graph.dense import Head, Style
from nec.graph.descent import Descent, Feeds, Follower, Objective, Problem
from nec.graph.optimizer import Optimizer
from nec.graph.parameters import Parameters
from nec.graph.session import Session
from nec.graph.tensorflow import tf
from nec.graph.variables import Weights

BATCH = 128
WEIGHT_DECAY = 2e-4  # per update
FOLLOWING = 0.15  # the share of the way that the slow copy moves after a round
LATEST_START = 2000  # stored steps
ROUND = 8  # updates. Each round renews as many targets as it learns from.
VALUED_TOGETHER = 256


class HeadSettings(NamedTuple):
    share: float
    reads_keys: bool  # in place of the encoder's features
    widths: Sequence[int]
    rate: float | str
    n_step: float | str  # the mean number of rewards in a target
    interval: int  # steps per update
    start: int
    in_background: bool
    acts_slowly: bool  # by its slow copy
    is_baseline: bool  # whether the memories hold only what a return has above its value of the state
    has_raw_rewards: bool  # which may be of any size, and hold rare, large ones
    waits: Callable[[], bool]  # whether it has to rest for now
    likeness: Callable[[], np.ndarray]  # of each pair of actions


class Round(NamedTuple):
    """Copies of all that it reads, so that the replay may change meanwhile."""

    batches: list[dict[str, Any]]
    rate: float
    renewed: np.ndarray
    following: np.ndarray
    following_inputs: list[list[np.ndarray]]
    legal: np.ndarray | None


class QHead(Addition):
    """A dueling network learns returns that bootstrap from its slow copy. It has a share only while it learns.

    In the background, rounds run beside acting and count when the next are due, so nothing depends on timing.
    """

    key = "head"

    def __init__(
        self,
        spec: Spec,
        network: Network,
        replay: NECReplayBuffer,
        returns: HeadReturns,
        mirror: Mirror | None,
        settings: HeadSettings,
        rng: np.random.Generator,
        averages: Averages,
    ) -> None:
        self._spec, self._encoder, self._replay, self._settings = spec, network.encoder, replay, settings
        self._returns, self._mirror, self._rng, self._averages = returns, mirror, rng, averages
        self._stages = None if settings.reads_keys else self._encoder.feature_stages
        self._steps = self._updates = 0
        self._squares = [0.0, 0]  # the sum of the rounds' mean square targets, and their number
        self._pool = ThreadPoolExecutor(1, "head") if settings.in_background else None
        self._running: Future[list[Arrays]] | None = None
        self._finished: list[Arrays] = []
        with network.graph.as_default(), tf.device(network.placement.encoder), tf.name_scope("head"):
            self._build()

    def _build(self) -> None:
        settings, actions, feeds = self._settings, self._spec.actions, Feeds()
        inputs = tf.stop_gradient(self._encoder.keys) if settings.reads_keys else self._encoder.features
        self._parameters = parameters = Parameters(self._rng, "normal")
        shape = int(inputs.shape[1]), settings.widths, 1 + actions
        style = Style("relu", layer_norm=not settings.reads_keys)
        online, target = (Head(parameters, name, *shape, style, 0.0) for name in ("online", "target"))
        shown = self._mirror.build(parameters, feeds, inputs) if self._mirror else inputs
        self._weights = Weights(parameters.under(""))
        self._share, unit = parameters.add("share", 0.0), parameters.add("unit", 1.0)
        to_q = parameters.add("to_q", _dueling(np.eye(actions)))
        self._blend = Weights(parameters.under("share", "unit", "to_q"))
        self._slow_q, q = unit * (target(inputs) @ to_q), online(shown) @ to_q
        self._q = self._slow_q if settings.acts_slowly else unit * (online(inputs) @ to_q)

        feeds.update({f"input{number}": each for number, each in enumerate(self._encoder.inputs_of(self._stages))})
        q = self._mirror.as_taken(q) if self._mirror else q
        errors = feeds.rows("action", actions) * (q - feeds.rows("target", 1) / unit)
        loss = 2 * tf.nn.l2_loss(errors) / (BATCH * (len(self._spec.factors) or 1))
        problem = Problem([Objective("head", loss, parameters.under("online/", "mirror/"), 10.0)], {})
        self._descent = Descent(feeds, problem, Optimizer("adam", 0.0, 0.9, 1e-6), WEIGHT_DECAY)
        self._target = Follower(parameters.under("target/"), parameters.under("online/"))
        self._optimizer = Weights(tf.global_variables("head/optimizer/"))

    def bind(self, session: Session) -> None:
        for part in (self._descent, self._target, self._weights, self._blend, self._optimizer):
            part.bind(session)
        if self._mirror:
            self._mirror.bind(session)
        self._slow_values = session.function(self._encoder.inputs_of(self._stages), [self._slow_q])
        first_values = self._parameters.take_first_values()
        self._weights.set(first_values)
        self._set_blend(first_values)
        self._target.follow(1.0)

    def amend_values(self, values: Values) -> Values:
        with tf.name_scope("head/"):
            own, kept = self._share * self._q, 1 - self._share
            return Values(kept * values.q + own, kept * values.weights, own)

    def amend_estimate(self, estimate: Estimate) -> None:
        """The memories' share gets the baseline back."""
        if self._settings.is_baseline:
            best = self._spec.options.best_values(estimate.added, estimate.aside.get(LEGAL))
            missing = best[:, None] * (1 / self._settings.share - 1)
            estimate.q[:] += missing
            estimate.added[:] += missing

    def observe(self, transition: Transition, ids: list[int]) -> None:
        self._steps += len(ids)
        if self._settings.is_baseline and "added" in transition.extras:  # a demonstration has none
            values = self._spec.options.best_values(transition.extras["added"], transition.aside.get(LEGAL))
            self._replay.baselines[self._replay.slots(np.array(ids))] = values

    def run_if_due(self) -> None:
        settings, replay = self._settings, self._replay
        due = (self._steps // settings.interval - self._updates) // ROUND
        if not due:
            return
        self._updates += due * ROUND
        self._wait()
        while self._finished:
            self._target.follow(FOLLOWING)
            self._take(self._finished.pop(0))
        if len(replay) < min(settings.start, LATEST_START, replay.capacity):
            return
        if settings.waits():
            self._set_blend({**self._blend.get(), "head/share": 0.0})
            return
        rounds = filter(None, (self._next_round() for _ in range(due)))
        if self._pool:
            self._running = self._pool.submit(list, map(self._learn, list(rounds)))
        else:
            for each in rounds:
                self._take(self._learn(each))

    def _next_round(self) -> Round | None:
        replay = self._replay
        ids = replay.sample(ROUND * BATCH, self._rng)
        if ids is None:
            return None
        targets, actions = self._returns.targets(ids), self._spec.as_vectors(replay.actions[replay.slots(ids)])
        self._set_blend(self._active_blend(self._unit_with(targets)))
        inputs = {f"input{place}": each for place, each in enumerate(self._inputs(ids))}
        columns = {**inputs, "action": actions, "target": targets[:, None]}
        if self._mirror:
            columns["is_mirrored"] = self._mirror.flip(columns["input0"])
        starts = range(0, len(ids), BATCH)
        batches = [{name: column[start : start + BATCH] for name, column in columns.items()} for start in starts]
        renewed, following = self._returns.next_due(len(ids))
        if self._settings.is_baseline:  # nearly all are valued anyway, as the next step of another
            following = np.append(following, np.setdiff1d(renewed, following))
        parts = np.array_split(following, -(-len(following) // VALUED_TOGETHER)) if len(following) else []
        legal = replay.aside(following)[LEGAL] if self._spec.masked else None
        rate = value_at(self._settings.rate, self._steps)
        return Round(batches, rate, renewed, following, list(map(self._inputs, parts)), legal)

    def _inputs(self, ids: np.ndarray) -> list[np.ndarray]:
        return self._encoder.prepare_stored(self._replay, ids, self._stages)

    def _learn(self, work: Round) -> Arrays:
        losses = [self._descent.step(batch, [work.rate])["head_loss"] for batch in work.batches]
        if not self._pool:  # in the background this has to wait, since acting reads the slow copy
            self._target.follow(FOLLOWING)
        q = [self._slow_values(*inputs)[0] for inputs in work.following_inputs]
        values = self._spec.options.best_values(np.concatenate(q), work.legal) if q else np.zeros(0)
        return {"losses": np.array(losses), "ids": work.renewed, "following": work.following, "values": values}

    def _take(self, result: Arrays) -> None:
        for loss in result["losses"].tolist():
            self._averages.add("head_loss", loss)
        trace = 1 - 1 / value_at(self._settings.n_step, self._steps)
        ids, following, values = result["ids"], result["following"], result["values"]
        if self._settings.is_baseline:
            is_due = np.isin(following, ids[ids >= self._replay.oldest])
            self._replay.baselines[self._replay.slots(following[is_due])] = values[is_due]
        self._returns.renew(ids, following[: len(ids)], values[: len(ids)], trace)

    def _wait(self) -> None:
        running, self._running = self._running, None
        if running:
            self._finished = running.result()

    def _unit_with(self, targets: np.ndarray) -> float:
        """With raw rewards, that is the root mean square of all targets so far, which changes ever more slowly."""
        if self._settings.has_raw_rewards and targets.any():
            self._squares = [self._squares[0] + float(np.square(targets, dtype=float).mean()), self._squares[1] + 1]
        total, count = self._squares
        return np.sqrt(total / count) if self._settings.has_raw_rewards and count else 1.0

    def _active_blend(self, unit: float) -> State:
        settings = self._settings
        return {"head/share": settings.share, "head/unit": unit, "head/to_q": _dueling(settings.likeness())}

    def _set_blend(self, values: State) -> None:
        self._blend.set(values)
        self.is_resting = not values["head/share"]

    def get_weights(self) -> State:
        self._wait()
        return {**self._weights.get(), **self._blend.get(), "squares": list(self._squares)}

    def set_weights(self, weights: State) -> None:
        self._wait()
        self._finished = []
        self._weights.set(weights)
        self._set_blend({**self._active_blend(1.0), **weights})
        self._squares = list(weights.get("squares", self._squares))

    def inherit(self, state: State) -> None:
        if self.key in state:
            self._steps, _ = state[self.key]["counts"][:2]  # so that its rate does not start high again
            self._updates = self._steps // self._settings.interval

    def get_state(self) -> State:
        self._wait()
        own = {"counts": [self._steps, self._updates], "returns": self._returns.get_state()}
        own["finished"] = list(self._finished)
        return {"optimizer": self._optimizer.get(), "rng": self._rng.bit_generator.state, **own}

    def set_state(self, state: State) -> None:
        self._optimizer.set(state["optimizer"])
        self._rng.bit_generator.state = state["rng"]
        self._steps, self._updates = state["counts"][:2]
        if "returns" in state:  # since 0.5.0
            self._returns.set_state(state["returns"])
        self._finished = list(state.get("finished", []))

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()


def _dueling(likeness: np.ndarray) -> np.ndarray:
    """From outputs that are V and then one for each action, to Q = V + A - mean(A). Kin share parts of their A."""
    sizes, directions = np.linalg.eigh(likeness)
    root = directions * np.sqrt(np.maximum(sizes, 0)) @ directions.T
    return np.vstack([np.ones(len(root)), root - root.mean(axis=1, keepdims=True)])
