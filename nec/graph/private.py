"""Every use of TensorFlow's private names. tests/graph/test_private.py says which one a new version has broken."""

from __future__ import annotations

import functools
from typing import Any, Callable, Sequence

from nec.core.errors import RunError
from nec.graph.tensorflow import GPU_COUNT, VERSION, CallableOptions, script_ops, tf

# 1.15 copies all that it hands to Python except eager tensors, and making one of those would claim every GPU's RAM.
_SHARES_ONLY_EAGERLY = VERSION.startswith("1.")
CAN_SHARE = not (_SHARES_ONLY_EAGERLY and GPU_COUNT)


def compiled_call(
    session: tf.Session, inputs: Sequence[tf.Tensor], outputs: Sequence[tf.Tensor], effects: Sequence[tf.Operation]
) -> Callable[..., Any]:
    """Keras ran on this, and Session.run costs 20 times as much."""
    feed, fetch, target = ([each.name for each in group] for group in (inputs, outputs, effects))
    return session._make_callable_from_options(CallableOptions(feed=feed, fetch=fetch, target=target))


def keep_first_buffer(variable: tf.Variable) -> None:
    """Lets a variable take over the buffer of its first value, where it would otherwise copy it."""
    variable.initializer._set_attr("_grappler_relax_allocator_constraints", tf.AttrValue(b=True))


def buffers_of(session: tf.Session, variables: Sequence[tf.Variable]) -> Sequence[Any]:
    """Arrays that share the RAM of variables on a CPU, if `CAN_SHARE`. Session.run would copy it."""
    values = [each.value() for each in variables]
    eagerly = functools.partial(_fetch_eagerly, session, values)
    fetch = eagerly if _SHARES_ONLY_EAGERLY else compiled_call(session, [], values, [])
    buffers = fetch()
    if any(one.ctypes.data != other.ctypes.data for one, other in zip(buffers, fetch())):
        raise RunError(f"TensorFlow {VERSION} does not share a variable's RAM. Install the newest version.")
    return buffers


def _fetch_eagerly(session: tf.Session, outputs: Sequence[tf.Tensor]) -> Sequence[Any]:
    """It adds an op to the graph. `tf.py_function` would do, but it keeps its last arguments for ever."""
    arrays: list[Any] = []
    receiver = PythonOp(lambda *tensors: arrays.extend(each._numpy() for each in tensors))
    with session.graph.as_default():
        session.run(tf.raw_ops.EagerPyFunc(input=outputs, token=receiver._token, Tout=[]))
    return arrays


def reference_to(variable: tf.Variable) -> tf.Tensor:
    """For reading it without an op of its own."""
    return variable._ref()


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
