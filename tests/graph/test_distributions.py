import numpy as np
import pytest
from scipy import stats

from nec.graph.distributions import Bernoulli, Categorical, Gaussian, TanhGaussian, TruncatedGaussian
from nec.graph.noise import Noise
from nec.graph.tensorflow import tf
from tests.helpers import evaluate

DRAWS = 40_000


def many(*values):
    return tf.tile(tf.constant([values], tf.float32), [DRAWS, 1])


@pytest.mark.parametrize("kind", [TanhGaussian, TruncatedGaussian])
@pytest.mark.parametrize("mean, std", [(0.0, 0.3), (0.8, 0.9)])
def test_a_bounded_density_integrates_to_one_and_is_that_of_its_draws(kind, mean, std):
    grid = (np.arange(DRAWS) + 0.5) * 2 / DRAWS - 1

    def build(_, noise):
        distribution = kind(many(mean), many(std))
        return distribution.sample(noise), distribution.entropy(), distribution.log_prob(np.float32(grid[:, None]))

    draws, entropy, log_density = evaluate(build)
    mass = np.exp(log_density) * 2 / DRAWS
    assert mass.sum() == pytest.approx(1, abs=1e-3)
    assert stats.kstest(draws[:, 0], lambda x: np.interp(x, grid, mass.cumsum())).statistic < 0.01
    assert entropy.mean() == pytest.approx(-(mass * log_density).sum(), abs=0.02)


def test_the_tanh_correction_is_stable_where_tanh_rounds_to_one():
    def build(_, noise):
        mean = tf.constant([[50.0]])
        distribution = TanhGaussian(mean, tf.constant([[np.exp(-20)]], tf.float32))
        distribution.sample(Noise(tf.constant(0, tf.int64), tf.constant(0.0)))
        return distribution.entropy()[0], tf.gradients(distribution.entropy(), mean)[0][0, 0]

    assert evaluate(build) == pytest.approx((-20 + np.log(2 * np.pi) / 2 + np.log(4) - 100, -2))


def test_a_truncated_draws_gradient_is_that_of_the_true_mean():
    def build(_, noise):
        mean = many(0.7)
        return tf.gradients(tf.reduce_mean(TruncatedGaussian(mean, many(0.8)).sample(noise)), mean)[0]

    low, high = (stats.truncnorm.mean((-1 - m) / 0.8, (1 - m) / 0.8, m, 0.8) for m in (0.69, 0.71))
    assert evaluate(build).sum() == pytest.approx((high - low) / 0.02, rel=0.02)


def test_straight_through_samples_are_one_hot_and_carry_the_probabilities_gradient():
    def build(_, noise):
        logits = many(*np.log([0.2, 0.3, 0.5]))
        sample = Categorical(logits).sample(noise)
        return sample, tf.gradients(sample[:, 0], logits)[0]

    sample, gradient = evaluate(build)
    assert set(sample.ravel()) == {0, 1} and (sample.sum(axis=1) == 1).all()
    assert sample.mean(axis=0) == pytest.approx([0.2, 0.3, 0.5], abs=0.01)
    assert gradient[0] == pytest.approx([0.16, -0.06, -0.1])


def test_bernoulli_actions_are_at_the_bounds():
    def build(_, noise):
        distribution = Bernoulli(many(np.log(3), 0))
        return distribution.sample(noise), distribution.entropy()[0]

    sample, entropy = evaluate(build)
    assert set(sample.ravel()) == {-1, 1}
    assert sample.mean(axis=0) == pytest.approx([0.5, 0], abs=0.02)
    assert entropy == pytest.approx(stats.entropy([1, 3]) + np.log(2))


def test_kl_divergences():
    def build(*_):
        gaussians = Gaussian(many(1, 0), many(2, 1)).kl(Gaussian(many(0, 0), many(1, 1)))
        return gaussians[0], Categorical(many(0, np.log(3))).kl(Categorical(many(0, 0)))[0]

    assert evaluate(build) == pytest.approx((2 - np.log(2), stats.entropy([1, 3], [1, 1])), rel=1e-5)


def test_without_noise_each_gives_its_mode():
    def build(*_):
        still, mean, std = Noise(tf.constant(0, tf.int64), tf.constant(0.0)), many(0.5, -0.2), many(1, 1)
        kinds = [
            Gaussian(mean, std),
            TanhGaussian(mean, std),
            TruncatedGaussian(mean, std),
            Categorical(mean),
            Bernoulli(mean),
        ]
        return [tf.reduce_mean(kind.sample(still), 0) for kind in kinds]

    expected = [[0.5, -0.2], np.tanh([0.5, -0.2]), [0.5, -0.2], [1, 0], [1, -1]]
    assert np.array(evaluate(build)) == pytest.approx(np.array(expected), abs=1e-3)
