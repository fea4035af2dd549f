import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nec.core.devices import CPU
from nec.graph.dense import NORM_EPSILON, LayerNorm, _standardized
from nec.graph.layers import convolve, convolve_frames
from nec.graph.parameters import Parameters
from nec.graph.session import Session
from nec.graph.tensorflow import tf


@pytest.mark.parametrize("side, size, stride", [(20, 8, 4), (21, 4, 2), (9, 3, 1), (10, 2, 3), (4, 4, 2)])
def test_the_faster_gradient_of_a_convolution_is_tensorflows_own(side, size, stride):
    rng = np.random.default_rng(0)
    with tf.Graph().as_default() as graph:
        images = tf.constant(rng.normal(size=(2, side, side, 3)), tf.float32)
        kernel = tf.constant(rng.normal(0, 0.1, (size, size, 3, 5)), tf.float32)
        ours = convolve(images, kernel, stride)
        stock = tf.nn.conv2d(images, kernel, [1, stride, stride, 1], "VALID")
        gradients = [tf.gradients(tf.sin(outputs), [images, kernel]) for outputs in (ours, stock)]
    session = Session(graph, [CPU])
    for found, expected in zip(*(session.function([], each)() for each in gradients)):
        assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("size, stride, channels", [(8, 4, 1), (4, 2, 3), (4, 4, 3), (3, 1, 1)])
def test_a_convolution_by_blocks_is_the_plain_one_on_stacked_frames(size, stride, channels):
    rng = np.random.default_rng(0)
    frames = rng.integers(256, size=(20, 3, 12, 12, channels), dtype=np.uint8)
    stacked = np.concatenate(list(frames.swapaxes(0, 1)), axis=-1) / np.float32(255)
    with tf.Graph().as_default() as graph:
        kernel = tf.constant(rng.normal(0, 0.1, (size, size, 3 * channels, 5)), tf.float32)
        ours = convolve_frames(tf.constant(frames), kernel, stride)
        plain = tf.nn.conv2d(stacked, kernel, [1, stride, stride, 1], "VALID")
    assert_allclose(*Session(graph, [CPU]).function([], [ours, plain])(), atol=1e-5)


def test_the_written_gradient_of_a_layer_norm_is_the_one_that_tensorflow_derives():
    with tf.Graph().as_default() as graph:
        rows = tf.constant(np.random.default_rng(0).normal(2, 3, (5, 7)), tf.float32)
        mean, variance = tf.nn.moments(rows, [1], keep_dims=True)
        outputs = _standardized(rows), (rows - mean) / tf.sqrt(variance + NORM_EPSILON)
        gradients = [tf.gradients(tf.sin(each), rows)[0] for each in outputs]
    ours, derived = Session(graph, [CPU]).function([], gradients)()
    assert_allclose(ours, derived, atol=1e-5)
    assert np.abs(derived).max() > 0.01


def test_a_graph_with_a_layer_norm_is_freed():
    graph = tf.Graph()
    with graph.as_default():
        LayerNorm(Parameters(np.random.default_rng(0), "normal"), "norm", 2)(tf.ones([1, 2]))
    graph = weakref.ref(graph)
    gc.collect()
    assert graph() is None
