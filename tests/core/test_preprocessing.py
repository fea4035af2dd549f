import numpy as np
from numpy.testing import assert_allclose

from nec.core.experience import Spec
from nec.core.preprocessing import Preprocessor, Standardizer

ONE_HOT = ((3, 4),)


def test_features_lose_their_units_but_one_hots_pass():
    rng = np.random.default_rng(0)
    frames = np.column_stack(
        [1e9 + rng.normal(size=161), 1e-9 * rng.normal(size=161), [0.1] * 161, np.arange(161) == 5]
    )
    standardizer = Standardizer((4,), None, ONE_HOT)
    for frame in frames:
        standardizer.observe(frame[None])
    standard = standardizer(frames)
    assert_allclose(standard[:, :2], ((frames - frames.mean(axis=0))[:, :2] / frames.std(axis=0)[:2]), atol=1e-4)
    assert not standard[:, 2].any()
    assert (standard[:, 3] == frames[:, 3]).all()


def test_a_feature_is_frozen_only_after_it_has_varied():
    rng, standardizer, probe = np.random.default_rng(0), Standardizer((4,), 50, ONE_HOT), np.ones((1, 4))
    standardizer.observe(rng.normal(size=(64, 4)) * [1, 0, 0, 0])
    before = standardizer(probe)[0]
    standardizer.observe(rng.normal(size=(64, 4)) * [5, 1, 0, 0])
    assert (standardizer(probe)[0] != before).tolist() == [False, True, False, False]


def test_pixels_are_shrunk_then_divided_by_their_deviation_plus_half_the_typical_one():
    preprocessor = Preprocessor(Spec((4, 4, 1), "uint8", 1, 2), 2, True, None)
    images = np.zeros((2, 1, 4, 4, 1), np.uint8)
    images[1, 0, 0, 0] = 160  # 40 once shrunk: a mean and a deviation of 20 there, and a typical deviation of 10
    preprocessor.observe(images)
    images[1, 0, 2:, 2:] = 5
    assert_allclose(preprocessor(images)[1].ravel(), [20 / 25, 0, 0, 5 / 5], rtol=1e-6)
