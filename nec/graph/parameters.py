"""The weights of an agent's networks, by name. Their first values come from NumPy, so they match on both stacks."""

from __future__ import annotations

import math

import numpy as np

from nec.core.experience import Arrays
from nec.graph.tensorflow import tf
from nec.graph.variables import variable


class Parameters:
    """`dtype` is what layers compute in. The weights themselves are always float32."""

    def __init__(self, rng: np.random.Generator, scheme: str, dtype: tf.DType = tf.float32) -> None:
        self.rng, self._scheme, self.dtype = rng, scheme, dtype
        self.variables: dict[str, tf.Variable] = {}
        self.first_values: Arrays = {}  # kept out of the graph, which would hold them for ever

    def add(self, name: str, first_value: np.ndarray | float) -> tf.Tensor:
        name = name.lstrip("/")  # of a layer with no prefix
        if name in self.variables:
            raise ValueError(f"two weights are named {name!r}")
        self.first_values[name] = np.asarray(first_value, np.float32)
        self.variables[name] = variable(name, tf.zeros(np.shape(first_value)))
        return self.variables[name].value()

    def take_first_values(self) -> Arrays:
        """By the variables' names in the graph."""
        return {each.op.name: self.first_values.pop(name) for name, each in self.variables.items()}

    def under(self, *prefixes: str) -> list[tf.Variable]:
        return [each for name, each in self.variables.items() if name.startswith(prefixes)]

    def kernel(self, shape: tuple[int, ...], is_hidden: bool = True) -> np.ndarray:
        """A first value. The last axis is the outputs."""
        fan_in, fan_out = int(np.prod(shape[:-1])), int(np.prod(shape[:-2])) * shape[-1]
        if self._scheme == "normal":
            return self.rng.normal(0, (math.sqrt(2) if is_hidden else 1) / np.sqrt(fan_in), shape)
        if self._scheme == "orthogonal":
            return (math.sqrt(2) if is_hidden else 1) * self.orthogonal(fan_in, shape[-1]).reshape(shape)
        limit = math.sqrt(6 / (fan_in if self._scheme == "he" else fan_in + fan_out))
        return self.rng.uniform(-limit, limit, shape)

    def orthogonal(self, rows: int, columns: int) -> np.ndarray:
        basis, triangle = np.linalg.qr(self.rng.normal(size=(max(rows, columns), min(rows, columns))))
        basis *= np.sign(np.diag(triangle))
        return basis if rows >= columns else basis.T
