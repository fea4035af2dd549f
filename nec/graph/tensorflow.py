"""The only import of TensorFlow. `tf` is the TensorFlow 1 API on either stack."""

from __future__ import annotations

import contextlib
import logging
import os
import sys
from typing import Iterator

from nec.core.quiet import silenced

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# oneDNN's convolution of a single observation can take 500 times as long, and rounds differently by processor.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")


@contextlib.contextmanager
def _without(module: str) -> Iterator[None]:
    """Importing it fails meanwhile, unless that has been done already."""
    sys.modules.setdefault(module, None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if sys.modules[module] is None:
            del sys.modules[module]


# TensorFlow would load Keras ahead of need, in a third of its own time. `tf.keras` still loads it on first use.
with silenced(), _without("keras.src.optimizers"):
    logging.getLogger("tensorflow").disabled = True  # deprecation notes, some of them during the import
    import tensorflow
    from tensorflow.core.protobuf.config_pb2 import CallableOptions
    from tensorflow.python.client.timeline import Timeline
    from tensorflow.python.ops import script_ops

    tf = tensorflow.compat.v1
    GPU_COUNT = len(tf.config.experimental.list_physical_devices("GPU"))
    logging.getLogger("tensorflow").disabled = False
    tf.logging.set_verbosity(tf.logging.ERROR)

# On a GPU, TF32 keeps 10 bits of each factor, and an exact search would then miss the nearest keys.
if hasattr(tf.config.experimental, "enable_tensor_float_32_execution"):  # 1.15 never uses it
    tf.config.experimental.enable_tensor_float_32_execution(False)

VERSION = tensorflow.__version__

__all__ = ["GPU_COUNT", "VERSION", "CallableOptions", "Timeline", "script_ops", "tf"]
