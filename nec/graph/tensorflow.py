"""The only import of TensorFlow. `tf` is the TensorFlow 1 API on either stack."""

from __future__ import annotations

import logging
import os
from typing import Any, Callable

from nec.core.quiet import silenced

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# oneDNN's convolution of a single observation can take 500 times as long, and rounds differently by processor.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

with silenced():
    logging.getLogger("tensorflow").disabled = True  # deprecation notes, some of them during the import
    import tensorflow
    from tensorflow.core.protobuf.config_pb2 import CallableOptions
    from tensorflow.python.client.timeline import Timeline
    from tensorflow.python.ops import script_ops

    tf = tensorflow.compat.v1
    GPU_COUNT = len(tf.config.experimental.list_physical_devices("GPU"))
    logging.getLogger("tensorflow").disabled = False
    tf.logging.set_verbosity(tf.logging.ERROR)

VERSION = tensorflow.__version__

__all__ = ["GPU_COUNT", "VERSION", "CallableOptions", "PythonOp", "Timeline", "tf"]


class PythonOp(script_ops.EagerFunc):
    """`tf.py_func` for a function from one array to one array. Keep it for as long as the graph is run.

    TensorFlow calls this class directly, whereas it wraps a plain function in checks that cost as much as a search.
    """

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function
        self._token = script_ops._py_funcs.insert(self)

    def __call__(self, _device: Any, _token: Any, arguments: Any) -> Any:
        return self._function(*arguments)

    def on(self, tensor: Any, dtype: Any, name: str) -> Any:
        return tf.raw_ops.PyFunc(input=[tensor], token=self._token, Tout=[dtype], name=name)[0]
