import numpy as np
import pytest

from nec.parallel.gradients import AsynchronousGradients, SynchronousGradients
from tests.helpers import moved, networks, played
from tests.parallel.inline import gradient_workers


@pytest.mark.parametrize(
    "agent, constants",
    [("ppo", {}), ("ppo", {"RECURRENT_POLICY": True, "SEQUENCE_LENGTH": 7}), ("sac", {}), ("recurrent-sac", {})],
)
def test_the_mean_of_the_workers_gradients_is_the_joined_batchs(agent, constants):
    learner = played("CartPole-v1", agent, 52, envs=2, **constants)  # discrete, so that the losses draw no noise
    batch = learner.sequences(learner.rollout.take()) if agent == "ppo" else learner.sample()
    learner.learn(batch)  # so that the weights are not those that a worker starts with
    batch, workers = learner.completed(batch, np.random.default_rng(0)), gradient_workers(learner, 1, 1, 1)
    whole, outputs = learner.descent.gradient(batch)
    (joined,) = SynchronousGradients(workers, learner)(batch)
    assert len(batch["observation"]) % 3 and [worker.calls for worker in workers] == [1, 1, 1]
    assert joined.vector == pytest.approx(whole, rel=1e-4, abs=1e-6) and np.abs(whole).max() > 0.01
    for name in outputs.keys() & {"total_loss", "critic_loss", "priority"}:
        assert joined.outputs[name] == pytest.approx(outputs[name], rel=1e-4)


def test_workers_move_temperature_and_targets_as_a_single_process_does():
    single, spread = (played("CartPole-v1", "sac", 40) for _ in range(2))
    spread.compute_elsewhere, first = SynchronousGradients(gradient_workers(spread, 1, 5), spread), networks(spread)
    spread.descent.gradient = spread.descent.step = None  # nothing is computed here
    for agent in (single, spread) * 5:
        agent.learn(agent.sample())
    assert moved(first, networks(spread)) == {"actor", "critic0", "critic1", "temperature", "target"}
    assert all(value == pytest.approx(networks(single)[name], abs=1e-5) for name, value in networks(spread).items())
    assert spread.take_metrics()["gradient_lag"] == 0


def test_asynchronous_gradients_are_applied_alone_with_a_positive_and_bounded_lag():
    agent = played("CartPole-v1", "sac", 40)
    workers = gradient_workers(agent, 1, 1000)
    agent.compute_elsewhere, lags = AsynchronousGradients(workers, agent), []
    for _ in range(30):
        agent.learn(agent.sample())
        lags.append(agent.take_metrics().get("gradient_lag", 0))
    assert agent.version == 29 and max(lags) == 4
    assert workers[0].calls > 3 * workers[1].calls > 3
