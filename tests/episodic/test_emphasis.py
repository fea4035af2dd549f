import numpy as np
import pytest

import nec
from nec.episodic.additions import watching
from nec.episodic.keys.part import PERCEPT
from nec.episodic.sight import percept
from tests.episodic.test_sight import EARLY, Catch

EMPHASIS, PENDING = "encoder/sight/emphasis", "encoder/sight/pending"
_, USUAL = percept.weights_of(1, is_flat=True)


@pytest.fixture(autouse=True)
def settles_early(monkeypatch):
    monkeypatch.setattr(watching, "WATCHED_STEPS", 600)


def trained(steps, **constants):
    env = nec.EnvWrapper(Catch(), image_size=EARLY["IMAGE_SIZE"])
    agent = nec.make_agent(env.spec, nec.default_constants(env.spec, **EARLY, **constants), 0, gpu=-1)
    trainer = nec.Trainer(env, agent, 0)
    for _ in range(steps):
        trainer.step()
    return agent


def stale_share(agent):
    memory, replay = agent.memories[0], agent.replay
    rows = np.flatnonzero(memory.ledger.sources[: len(memory)] >= replay.oldest)
    fresh = agent.network.encode_stored(replay, memory.ledger.sources[rows])
    return np.mean(np.abs(memory.keys.read(rows) - fresh).max(axis=1) > 1e-4)


def test_it_is_all_that_the_default_keys_learn_and_stored_keys_follow_it():
    agent = trained(1300, REFRESH_RATE=0)
    encoder = agent.network.encoder
    assert [each.op.name for each in encoder.trained] == [PENDING]
    assert np.log(encoder.weights.get()[EMPHASIS] / USUAL).std() > 0.02
    assert stale_share(agent) < 0.1  # those that were still waiting for their return


def test_the_loss_sees_the_distances_that_an_adoption_would_give():
    agent = trained(700, UPDATE_INTERVAL=32, REFRESH_RATE=0, KEY_NETWORK=True, DND_P=2000, DND_SEARCH="exact")
    network, refresh, weights = agent.network, agent.additions[-1], agent.network.encoder.weights
    ids = np.arange(agent.replay.count)
    refresh.refresh(ids)
    batch = agent._learner._sample()
    before = network.compute_update(batch).loss
    weights.set({**weights.get(), PENDING: np.random.default_rng(0).normal(0, 0.005, len(USUAL))})
    foreseen = network.compute_update(batch).loss
    weights.set(network.encoder.parts["fixed"].adopt(weights.get()))
    refresh.refresh(ids)
    assert network.compute_update(batch).loss == pytest.approx(foreseen, rel=1e-3)
    assert before != pytest.approx(foreseen, rel=0.01)


def test_it_stops_before_the_replay_drops_a_step():
    agent = trained(1500, REPLAY_BUFFER_SIZE=1000, REFRESH_RATE=0)
    assert agent.network.encoder.parts["fixed"].version == 1
    assert agent.replay.oldest > 0 and stale_share(agent) < 0.1


def test_it_stays_put_in_memories_that_came_without_their_steps():
    first = trained(900)
    env = nec.EnvWrapper(Catch(), image_size=EARLY["IMAGE_SIZE"])
    agent = nec.make_agent(env.spec, first.constants, 0, gpu=-1)
    agent.set_weights(first.get_weights())
    trainer = nec.Trainer(env, agent, 0)
    for _ in range(900):
        trainer.step()
    assert (agent.network.encoder.weights.get()[EMPHASIS] == first.network.encoder.weights.get()[EMPHASIS]).all()


def test_without_a_learned_part_nothing_learns():
    agent = trained(0, KEY_NETWORK=False)
    assert not agent.network.learns and PERCEPT in agent.network.encoder.aside_layout()
