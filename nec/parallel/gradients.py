"""Gradients from workers. The agent keeps its experience and its optimizer, and sends batches and weights."""

from __future__ import annotations

from typing import Any, Sequence

import numpy as np

from nec.baselines.gradient.agent import Batch, Gradient, GradientAgent
from nec.config import Constants
from nec.core.experience import Arrays, Spec
from nec.core.state import State
from nec.parallel.worker import Worker, gpu_for, next_to_answer
from nec.registry import make_agent

STALEST = 2  # times the number of workers: the steps after which an asynchronous gradient is waited for


class GradientHost:
    """Keeps nothing between calls, so a replacement needs nothing."""

    def __init__(self, spec: Spec, constants: Constants) -> None:
        self._agent: Any = make_agent(spec, constants, gpu=gpu_for(constants.GRAD_WORKER_RESOURCES))

    def gradient(self, weights: State, batch: Batch) -> tuple[np.ndarray, Arrays]:
        self._agent.set_weights(weights)
        return self._agent.descent.gradient(batch)


class SynchronousGradients:
    """Each worker takes a part of the batch. The mean of their gradients, by size, is the batch's."""

    def __init__(self, workers: Sequence[Worker], agent: GradientAgent) -> None:
        self._workers, self._agent = workers, agent

    def __call__(self, batch: Batch) -> list[Gradient]:
        count, weights = len(batch["observation"]), self._agent.get_weights()
        parts = np.array_split(np.arange(count), min(len(self._workers), count))
        for worker, rows in zip(self._workers, parts):
            worker.ask(
                "gradient", weights, {name: each[rows] if np.ndim(each) else each for name, each in batch.items()}
            )
        vectors, outputs = zip(*(worker.answer() for worker, _ in zip(self._workers, parts)))

        def mean(values: Sequence[np.ndarray]) -> Any:
            return sum(len(rows) / count * value for rows, value in zip(parts, values))

        joined = {
            name: (np.concatenate if value.ndim else mean)([each[name] for each in outputs])
            for name, value in outputs[0].items()
        }
        self._agent.averages.add("gradient_lag", 0)
        return [Gradient(batch, mean(vectors), joined)]


class AsynchronousGradients:
    """Each worker takes a whole batch. Once all are busy, the first gradient to arrive is applied alone."""

    def __init__(self, workers: Sequence[Worker], agent: GradientAgent) -> None:
        self._workers, self._agent = workers, agent
        self._under_way: dict[Worker, tuple[Batch, int]] = {}  # oldest first, with the version of its weights

    def __call__(self, batch: Batch) -> list[Gradient]:
        version = self._agent.version
        idle = next(worker for worker in self._workers if not worker.is_busy)
        idle.ask("gradient", self._agent.get_weights(), batch)
        self._under_way[idle] = batch, version
        if len(self._under_way) < len(self._workers):
            return []
        oldest, (_, since) = next(iter(self._under_way.items()))
        worker = oldest if version - since >= STALEST * len(self._workers) else next_to_answer(list(self._under_way))
        batch, since = self._under_way.pop(worker)
        self._agent.averages.add("gradient_lag", version - since)
        return [Gradient(batch, *worker.answer())]
