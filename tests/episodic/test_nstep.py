import numpy as np
import pytest

from nec.episodic.nstep import NStepQueue


@pytest.mark.parametrize("final_value", [0.0, 100.0])
@pytest.mark.parametrize("length", [1, 2, 3, 4, 9])
@pytest.mark.parametrize("n", [1, 3, None])
def test_every_step_gets_its_return(n, length, final_value):
    rng, queue = np.random.default_rng(0), NStepQueue(n, 0.9)
    for _episode in range(2):
        rewards, values = rng.normal(size=length), np.append(rng.normal(size=length), final_value)
        returns = [ready for t in range(length) for ready in queue.push(t, values[t], rewards[t])]
        returns += queue.finish(final_value)
        ends = [min(t + (n or length), length) for t in range(length)]
        expected = [
            sum(0.9 ** (j - t) * rewards[j] for j in range(t, end)) + 0.9 ** (end - t) * values[end]
            for t, end in enumerate(ends)
        ]
        assert [t for t, _ in returns] == list(range(length))
        assert [value for _, value in returns] == pytest.approx(expected)


def test_an_abandoned_episode_bootstraps_from_its_last_known_state():
    queue = NStepQueue(5, 0.5)
    queue.push("a", 3.0, 1.0)
    queue.push("b", 8.0, 100.0)
    assert queue.abandon() == [("a", 1 + 0.5 * 8)]
    assert queue.abandon() == []
