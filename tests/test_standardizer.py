import numpy as np
from numpy.testing import assert_allclose

from nec.experience import Spec
from nec.standardizer import Standardizer

SPEC = Spec((4,), "float64", 1, 2, one_hot=((3, 4),))


def test_features_lose_their_units_but_one_hots_pass():
    rng = np.random.default_rng(0)
    frames = np.column_stack(
        [1e9 + rng.normal(size=161), 1e-9 * rng.normal(size=161), [0.1] * 161, np.arange(161) == 5]
    )
    standardizer = Standardizer(SPEC, None)
    for frame in frames:
        standardizer.observe(frame[None])
    standard = standardizer(frames)
    assert_allclose(standard[:, :2], ((frames - frames.mean(axis=0))[:, :2] / frames.std(axis=0)[:2]), atol=1e-4)
    assert not standard[:, 2].any()
    assert (standard[:, 3] == frames[:, 3]).all()


def test_a_feature_is_frozen_only_after_it_has_varied():
    rng, standardizer, probe = np.random.default_rng(0), Standardizer(SPEC, 50), np.ones((1, 4))
    standardizer.observe(rng.normal(size=(64, 4)) * [1, 0, 0, 0])
    before = standardizer(probe)[0]
    standardizer.observe(rng.normal(size=(64, 4)) * [5, 1, 0, 0])
    assert (standardizer(probe)[0] != before).tolist() == [False, True, False, False]
