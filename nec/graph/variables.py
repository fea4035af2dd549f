"""Variables, and the ops that copy them to and from checkpoints."""

from __future__ import annotations

import functools
from typing import Any, Callable, Mapping, Sequence

import numpy as np

from nec.core.experience import Arrays
from nec.core.state import Blocks
from nec.graph.private import CAN_SHARE, keep_first_buffer, reference_to
from nec.graph.session import SHARED, Session
from nec.graph.tensorflow import tf


def variable(name: str, initial: tf.Tensor, trainable: bool = False) -> tf.Variable:
    # Reading a resource variable that is also updated by rows copies all of it; a reference variable never does.
    return tf.Variable(initial, name=name, trainable=trainable, use_resource=False)


class Weights:
    """A set of small variables, read and written whole, by name."""

    def __init__(self, variables: Sequence[tf.Variable]) -> None:
        self._names = [each.op.name for each in variables]
        self._values = [each.value() for each in variables]
        with tf.name_scope("restore"):
            self._inputs = [tf.placeholder(each.dtype.base_dtype, each.shape) for each in variables]
            self._assign = [tf.assign(each, value).op for each, value in zip(variables, self._inputs)]

    def bind(self, session: Session) -> None:
        self._read = session.function([], self._values)
        self._write = session.function(self._inputs, effects=self._assign)

    def get(self) -> Arrays:
        # Copies, since what the session returns is the variable's own buffer.
        return {name: np.array(value) for name, value in zip(self._names, self._read())} if self._names else {}

    def set(self, arrays: Mapping[str, Any]) -> None:
        if self._names:
            # Copies, since a variable may take over the buffer that it is given.
            self._write(*(np.array(arrays[name]) for name in self._names))


class Table:
    """A large variable that is read and written by rows.

    It starts uninitialized, so the system gives it RAM only as rows are written. Never read an unwritten row.
    Where it can, NumPy works on that RAM. TensorFlow copies the whole graph for each function that it prepares, so
    with functions for every table, a start takes the square of their number.
    """

    def __init__(self, name: str, shape: Sequence[int], on_cpu: bool, dtype: tf.DType = tf.float32) -> None:
        self.row_shape, self._is_shared = tuple(shape[1:]), on_cpu and CAN_SHARE
        self._dtype = np.dtype(dtype.as_numpy_dtype)
        self.variable = variable(name, tf.raw_ops.Empty(shape=list(shape), dtype=dtype, init=False))
        keep_first_buffer(self.variable)
        if self._is_shared:
            tf.add_to_collection(SHARED, self.variable)
            return
        with tf.name_scope(f"{name}_rows"):
            self._rows = tf.placeholder(tf.int32, [None])
            self._content = tf.placeholder(dtype, [None, *self.row_shape])
            self._gathered = self.gather(self._rows)
            self._scattered = self.scatter(self._rows, self._content)

    def gather(self, rows: tf.Tensor) -> tf.Tensor:
        return tf.raw_ops.Gather(params=reference_to(self.variable), indices=rows)  # tf.gather takes three ops

    def scatter(self, rows: tf.Tensor, content: tf.Tensor) -> tf.Operation:
        return tf.scatter_update(self.variable, rows, content).op

    def bind(self, session: Session) -> None:
        self.read: Callable[[Any], np.ndarray]
        self.write: Callable[[Any, Any], Any]
        if self._is_shared:
            array = session.arrays[self.variable.name]
            self.read, self.write = functools.partial(array.take, axis=0), array.__setitem__
        else:
            read = session.function([self._rows], [self._gathered])
            self.read = lambda rows: read(rows)[0]
            self.write = session.function([self._rows, self._content], effects=[self._scattered])

    def get(self, size: int) -> Blocks:
        return Blocks((size, *self.row_shape), self._dtype, lambda start, stop: self.read(np.arange(start, stop)))

    def set(self, blocks: Blocks) -> None:
        for start, block in blocks:
            self.write(np.arange(start, start + len(block)), block)
