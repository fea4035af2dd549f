import numpy as np
import pytest

from nec.core.experience import LEGAL
from tests.helpers import TOY, constant_outputs, differentiate, played


def test_a_jump_sums_rewards_to_its_games_end_and_bootstraps_only_at_a_time_limit():
    for ending, at_the_end in (("terminated", 0), ("truncated", 1)):
        agent = played((TOY + "Counter-v0", {"length": 4, "ending": ending}), "dqn", 40, N_STEP=3, GAMMA=0.5)
        batch = agent.sample(200)
        times, later = batch["observation"][:, -1, 1], batch["later_observation"][:, -1, 1]
        assert set(zip(times, batch["reward"], batch["discount"], later)) == {
            (0, 1 + 1 + 0.75, 0.125, 3),
            (1, 2 + 1.5 + 1, 0.125 * at_the_end, 4),
            (2, 3 + 2, 0.25 * at_the_end, 4),
            (3, 4, 0.5 * at_the_end, 4),
        }


@pytest.mark.parametrize(
    "is_double, legal, later_value", [(True, [1, 1, 1, 1], 2), (False, [1, 1, 1, 1], 9), (True, [1, 0, 1, 0], 5)]
)
def test_the_target_is_the_slow_networks_value_of_the_best_legal_action(is_double, legal, later_value):
    agent = played(TOY + "Doors-v0", "dqn", 20, DOUBLE_Q=is_double, DUELING=False, HUBER_LIMIT=1)
    constant_outputs(agent, {"q": [0, 3, 1, 0], "target/q": [9, 2, 5, 0]})
    batch = {**agent.sample(1), "action": np.eye(1, 4), "reward": [1.0], "discount": [0.5], LEGAL: [legal]}
    outputs = differentiate(agent, batch)[1]
    assert outputs["target"] == pytest.approx([1 + 0.5 * later_value])
    assert outputs["q_loss"] == pytest.approx(1 + 0.5 * later_value - 0.5)  # Huber's, beyond 1


def test_dueling_centres_the_advantages():
    agent = played(TOY + "Counter-v0", "dqn", 5)
    constant_outputs(agent, {"q": [10, 1, 5]})
    decision = agent.act(
        np.zeros((1, 1, 2)), np.ones(1, bool), agent.initial_carry(1), 0, np.random.default_rng(0), False
    )
    assert decision.extras["q"].tolist() == [[8, 12]]
