import numpy as np
import pytest

from nec import EnvWrapper
from nec.env import atari
from nec.env.atari import AtariEnv, parse_atari_id


@pytest.mark.parametrize(
    "env_id, sticky",
    [
        ("Pong", 0),
        ("ALE/Pong-v5", 0.25),
        ("PongNoFrameskip-v4", 0),
        ("PongDeterministic-v4", 0),
        ("Pong-v4", 0),
        ("Pong-v0", 0.25),
    ],
)
def test_every_id_is_one_game_with_four_frames_a_step_and_minimal_actions(env_id, sticky):
    env = EnvWrapper(env_id, window=4)
    assert (env.spec.observation_shape, env.spec.dtype, env.spec.actions) == ((4, 84, 84, 1), "uint8", 6)
    assert env.env.sticky_actions == sticky
    env.reset(0)
    before = env.env._emulator.getEpisodeFrameNumber()
    env.step(0)
    assert 1 <= before <= 30
    assert env.env._emulator.getEpisodeFrameNumber() == before + 4


def test_other_ids_are_not_atari():
    assert [parse_atari_id(env_id) for env_id in ("CartPole-v1", "Blackjack-v1", "mine:Pong-v0")] == [None] * 3


def play(env, seed, steps=150):
    env.reset(seed=seed)
    return [env.step(t // 3 % 4)[0].tobytes() for t in range(steps)]


def test_a_game_depends_on_its_seed_alone_and_sticky_actions_change_it():
    used = AtariEnv("Breakout", 0.25)
    assert play(used, 1) != play(used, 2) == play(AtariEnv("Breakout", 0.25), 2) != play(AtariEnv("Breakout"), 2)


def test_a_frame_is_the_maximum_of_the_last_two():
    env, twin = AtariEnv("Pong"), AtariEnv("Pong")
    assert play(env, 0, 40) == play(twin, 0, 40)
    screens = [(twin._emulator.act(0), twin._emulator.getScreenGrayscale().copy())[1] for _ in range(4)]
    assert (screens[2] != screens[3]).any()
    assert (env.step(0)[0] == np.maximum(screens[2], screens[3])).all()


def test_a_lost_life_ends_the_return_but_the_raw_score_is_the_whole_games():
    env, rng, outcomes = EnvWrapper("Qbert", life_ends_return=True), np.random.default_rng(0), []
    env.reset(0)
    while not (outcomes and outcomes[-1].last):
        outcomes.append(env.step(rng.integers(6)))
    assert sum(outcome.terminal for outcome in outcomes) == 4
    assert env.score == sum(outcome.reward for outcome in outcomes)
    assert max(outcome.reward for outcome in outcomes) >= 25


def test_the_frame_limit_is_a_time_limit(monkeypatch):
    monkeypatch.setattr(atari, "MAX_FRAMES", 101)
    env = EnvWrapper("Pong")
    env.reset(0)
    outcome = next(outcome for outcome in iter(lambda: env.step(0), None) if outcome.last)
    assert not outcome.terminal
    assert env.env._emulator.getEpisodeFrameNumber() == 101
