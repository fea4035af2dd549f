import numpy as np
import pytest

from nec.core.devices import CPU
from nec.graph.optimizer import Optimizer, gradients_of
from nec.graph.session import Session
from nec.graph.tensorflow import tf
from nec.graph.variables import variable


@pytest.mark.parametrize("name, momentum, decay", [("adam", 0.9, 0.999), ("rmsprop", 0.0, 0.95)])
def test_steps_match_the_formula(name, momentum, decay):
    with tf.Graph().as_default() as graph:
        weight, gradient = variable("w", tf.constant(1.0)), tf.placeholder(tf.float32, [])
        step, value = Optimizer(name, 0.1, momentum, 0.01).apply([gradient], [weight]), weight.value()
    session = Session(graph, [CPU])
    w, mean, square = 1.0, 0.0, 0.0
    for t, g in enumerate([2.0, -1.0, 0.5], 1):
        session.function([gradient], effects=[step])(g)
        mean, square = momentum * mean + (1 - momentum) * g, decay * square + (1 - decay) * g**2
        correction = np.sqrt(1 - decay**t) / (1 - momentum**t) if name == "adam" else 1
        w -= 0.1 * correction * mean / (np.sqrt(square) + 0.01)
    assert session.function([], [value])()[0] == pytest.approx(w, rel=1e-4)


def test_a_missing_gradient_is_an_error():
    with tf.Graph().as_default(), pytest.raises(ValueError, match="unused"):
        used, unused = variable("used", tf.constant(1.0)), variable("unused", tf.constant(1.0))
        gradients_of(used * 2, [used, unused])
