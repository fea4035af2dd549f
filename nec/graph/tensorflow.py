"""The only import of TensorFlow. `tf` is the TensorFlow 1 API on either stack."""

from __future__ import annotations

import logging
import os

from nec.quiet import silenced

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

with silenced():
    logging.getLogger("tensorflow").disabled = True  # deprecation notes, some of them during the import
    import tensorflow
    from tensorflow.core.protobuf.config_pb2 import CallableOptions
    from tensorflow.python.client.timeline import Timeline

    tf = tensorflow.compat.v1
    GPU_COUNT = len(tf.config.experimental.list_physical_devices("GPU"))
    logging.getLogger("tensorflow").disabled = False
    tf.logging.set_verbosity(tf.logging.ERROR)

VERSION = tensorflow.__version__

__all__ = ["GPU_COUNT", "VERSION", "CallableOptions", "Timeline", "tf"]
