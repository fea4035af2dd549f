import numpy as np
import pytest

from nec.core.experience import Spec
from nec.graph.dense import Mlp, NoisyDense, Style
from nec.graph.images import Features, ImageDecoder, halving_convs
from nec.graph.parameters import Parameters
from nec.graph.recurrent import Attention, Gru, Lstm
from nec.graph.tensorflow import tf
from tests.helpers import evaluate

RNG = np.random.default_rng(0)
SEQUENCE = RNG.normal(size=(7, 2, 4)).astype(np.float32)
CORES = {"lstm": lambda parameters: Lstm(parameters, "core", 4), "attention": lambda p: Attention(p, "core", 4, 3, 2)}


def outputs_of(kind, *pieces):
    def build(parameters, _):
        core, outputs = CORES[kind](parameters), []
        state = tf.zeros([2, core.state_size])
        for piece in pieces:
            output, state = core(tf.constant(piece), state)
            outputs.append(output)
        return tf.concat(outputs, 0)

    return evaluate(build)


@pytest.mark.parametrize("kind", CORES)
def test_a_core_gives_the_same_step_by_step_as_at_once(kind):
    assert outputs_of(kind, *SEQUENCE[:, None]) == pytest.approx(outputs_of(kind, SEQUENCE), abs=1e-5)


@pytest.mark.parametrize("kind, reached", [("lstm", [2, 3, 4, 5, 6]), ("attention", [2, 3, 4])])
def test_an_input_reaches_only_later_outputs_within_the_window(kind, reached):
    changed = SEQUENCE + (np.arange(7) == 2)[:, None, None]
    assert (
        np.flatnonzero((outputs_of(kind, changed) != outputs_of(kind, SEQUENCE)).any(axis=(1, 2))).tolist() == reached
    )


def test_the_layer_norm_gru_follows_its_equation():
    inputs, state = SEQUENCE[0], SEQUENCE[1]

    def build(parameters, _):
        return Gru(parameters, "gru", 4, 4, layer_norm=True)(inputs, state), parameters.variables["gru/kernel"]

    result, kernel = evaluate(build)
    linear = np.hstack([inputs, state]) @ kernel
    reset, candidate, update = np.split((linear - linear.mean(1, keepdims=True)) / linear.std(1, keepdims=True), 3, 1)
    gate = 1 / (1 + np.exp(1 - update))
    assert result == pytest.approx(gate * np.tanh(candidate / (1 + np.exp(-reset))) + (1 - gate) * state, abs=1e-4)
    assert kernel[4:, :4].T @ kernel[4:, :4] == pytest.approx(np.eye(4), abs=1e-5)


@pytest.mark.parametrize("scheme, variance", [("glorot", 2 / 500), ("he", 2 / 400), ("orthogonal", 2 / 400)])
def test_each_initialization_has_its_variance(scheme, variance):
    assert Parameters(RNG, scheme).kernel((400, 100)).var() == pytest.approx(variance, rel=0.03)


def test_dropout_keeps_the_mean_and_needs_asking_for():
    def build(parameters, noise):
        mlp, rows = Mlp(parameters, "mlp", 4, [4], Style("tanh", residual=True, dropout=0.5)), tf.ones([20_000, 4])
        return mlp(rows, noise, drops=True), mlp(rows, noise)

    dropped, whole = evaluate(build)
    assert np.ptp(whole, axis=0).max() == 0
    assert (dropped == 1).mean() == pytest.approx(0.5, abs=0.01)  # only the skip connection is left
    assert dropped.mean(axis=0) == pytest.approx(whole[0], abs=0.02)


def test_a_noisy_layer_has_the_factorised_deviation():
    def build(parameters, noise):
        layer, rows = NoisyDense(parameters, "noisy", 4, 2), tf.ones([20_000, 4])
        return layer(rows, noise) - layer(rows)

    mean_square = np.sqrt(2 / np.pi)  # of sign(e) sqrt|e|
    assert evaluate(build).std() == pytest.approx(0.25 * np.sqrt(mean_square * (4 * mean_square + 1)), rel=0.03)


@pytest.mark.parametrize("side, width", [(64, 1024), (32, 512), (84, 2304), (9, 288)])
def test_the_decoder_gives_back_the_encoders_image_size(side, width):
    def build(parameters, _):
        features = Features(parameters, "encoder", Spec((side, side, 3), "uint8", 1, 2), halving_convs(side, 32))
        embedding = features(tf.zeros([1, 1, side, side, 3]))
        return embedding, ImageDecoder(parameters, "decoder", features.width, 8, (side, side, 3), 2, "elu")(embedding)

    embedding, image = evaluate(build)
    assert (embedding.shape, image.shape) == ((1, width), (1, side, side, 3))


def test_a_residual_encoder_starts_as_the_plain_one_and_can_leave_it():
    def build(parameters, _):
        spec, images = Spec((8, 8, 1), "uint8", 2, 2), tf.constant(RNG.integers(255, size=(1, 2, 8, 8, 1)), tf.uint8)
        output = Features(parameters, "encoder", spec, [(3, 4, 2)], residual=True)(images)
        last = parameters.variables["encoder/block0/conv1/kernel"]
        return last, tf.gradients(output, last)[0]

    last, gradient = evaluate(build)
    assert not last.any() and gradient.any()
