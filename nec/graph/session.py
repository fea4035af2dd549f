"""Runs a finished graph with as little overhead per call as TensorFlow allows."""

from __future__ import annotations

from typing import Any, Callable, Collection, Sequence

import numpy as np

from nec.core.devices import device_number, is_gpu
from nec.core.quiet import silenced
from nec.graph.private import buffers_of, compiled_call
from nec.graph.tensorflow import tf

Function = Callable[..., Sequence[np.ndarray]]
SHARED = "shared"  # the collection of variables that are also used as arrays. They must never be assigned whole.


class Session:
    """Owns a graph's variables. Functions that only read them may run on several threads at once."""

    def __init__(self, graph: tf.Graph, devices: Collection[str], threads: int = 1) -> None:
        self.graph = graph
        self.traces: list[tf.RunMetadata] | None = None  # while this is a list, every call adds to it
        self._uses_gpu = any(map(is_gpu, devices))
        config = tf.ConfigProto(
            intra_op_parallelism_threads=threads,
            # One device: run ops on the calling thread, which saves two thread switches a call.
            inter_op_parallelism_threads=-1 if len(devices) == 1 else 0,
            allow_soft_placement=self._uses_gpu,
        )
        config.device_count["CPU"] = 1 + max(device_number(device) for device in devices if not is_gpu(device))
        if not self._uses_gpu:
            config.device_count["GPU"] = 0
        config.gpu_options.allow_growth = True
        # Rewriting the graph gains nothing here, slows the start, and would rename ops in the timeline.
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        with graph.as_default():
            initialize = tf.global_variables_initializer()
        with silenced():
            self._session = tf.Session(graph=graph, config=config)
            self._session.run(initialize)
        shared = graph.get_collection(SHARED)
        self.arrays = dict(zip((each.name for each in shared), buffers_of(self._session, shared))) if shared else {}
        graph.finalize()

    def function(
        self,
        inputs: Sequence[tf.Tensor],
        outputs: Sequence[tf.Tensor] = (),
        effects: Sequence[tf.Operation] = (),
    ) -> Function:
        """A function from the values of `inputs` to those of `outputs`, which also runs `effects`."""
        dtypes = [tensor.dtype.as_numpy_dtype for tensor in inputs]
        compiled: Any = None

        def call(*values: Any) -> Sequence[np.ndarray]:
            nonlocal compiled
            arrays = [np.asarray(value, dtype) for value, dtype in zip(values, dtypes)]
            if self.traces is not None:
                return self._run_traced(dict(zip(inputs, arrays)), outputs, effects, self.traces)
            if compiled is None:
                compiled = compiled_call(self._session, inputs, outputs, effects)
            return compiled(*arrays)

        return call

    def _run_traced(
        self, feeds: dict, outputs: Sequence[tf.Tensor], effects: Sequence[tf.Operation], traces: list
    ) -> Sequence[np.ndarray]:
        level = tf.RunOptions.FULL_TRACE if self._uses_gpu else tf.RunOptions.SOFTWARE_TRACE
        trace = tf.RunMetadata()
        values, _ = self._session.run(
            (list(outputs), list(effects)), feeds, tf.RunOptions(trace_level=level), run_metadata=trace
        )
        traces.append(trace)
        return values

    def close(self) -> None:
        self._session.close()
