import numpy as np
import pytest

from nec import Agent, EnvWrapper, NECReplayBuffer, Trainer
from nec.core.experience import Decision
from tests.toy_envs import Counter


class Keeper(Agent):
    """Puts every step into a replay, and keeps a copy to compare with."""

    get_weights = set_weights = get_state = set_state = None

    def __init__(self, replay):
        self.replay, self.seen = replay, {}

    def act(self, observation, first, carry, step, rng, training):
        return Decision(rng.integers(2, size=len(first)), carry, {})

    def observe(self, transition, step):
        for env, step_id in enumerate(self.replay.add(transition)):
            self.seen[step_id] = (transition.observation[env].tolist(), transition.action[env], transition.reward[env])

    def update(self, step):
        pass


@pytest.mark.parametrize("capacity", [17, 1000])
def test_no_step_is_lost_or_crossed_between_games_or_environments(capacity):
    envs = [EnvWrapper(Counter(*game), window=3) for game in [(1, "terminated"), (4, "truncated"), (7, "terminated")]]
    agent = Keeper(NECReplayBuffer(capacity, envs[0].spec))
    Trainer(envs, agent, 90).start()
    replay, ids = agent.replay, np.array(list(agent.seen))
    assert len(ids) == 90
    assert replay.sample(4, np.random.default_rng(0)) is None
    replay.set_returns(ids, ids * 1.0)
    sampled = replay.sample(2000, np.random.default_rng(0))
    assert set(sampled) == set(ids[replay.holds(ids)])
    assert len(set(sampled)) >= (90 if capacity == 1000 else 10)
    for step_id, observation, slot in zip(sampled, replay.observations(sampled), replay.slots(sampled)):
        assert (observation.tolist(), replay.actions[slot], replay.rewards[slot]) == agent.seen[step_id]
        seed, t = observation[-1]
        assert observation.tolist() == [[seed, max(t - back, 0)] for back in (2, 1, 0)]
        assert (replay.rewards[slot], replay.returns[slot]) == (t + 1, step_id)


def test_atari_frames_are_stored_once_as_bytes():
    env = EnvWrapper("Pong", window=4)
    agent = Keeper(NECReplayBuffer(100, env.spec))
    Trainer(env, agent, 20).start()
    assert agent.replay.get_state()["frames"].nbytes == 20 * 84 * 84
