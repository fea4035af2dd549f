from pathlib import Path

import numpy as np
import pytest

import nec
from nec.env.libraries import gym
from nec.replay.segment_file import read_games
from tests.env.test_protocol import needs
from tests.helpers import TOY, lines, outcome, train


class Swing(nec.Agent):
    """Solves MountainCar in about 120 steps, and never leaves the engine off."""

    def __init__(self, spec, constants, seed, gpu):
        pass

    def act(self, observation, first, carry, step, rng, training):
        return nec.Decision(2 * (observation[:, -1, 1] >= 0), carry, {})

    def observe(self, transition, step):
        pass

    def get_weights(self):
        return {}

    def set_weights(self, weights):
        pass


@pytest.fixture
def swings():
    nec.train("MountainCar-v0", agent=Swing, steps=1, outdir="teacher", EVAL_EPISODES=5)
    assert train("--demo", "--load", "teacher", "--agent", f"{__name__}:Swing", "--segments", "shown.npz") == 0
    return "shown.npz"


def scores(run):
    return [(line["step"], line["reward"]) for line in lines(Path(run) / "evaluation.json")]


def test_five_games_are_enough_and_the_run_goes_on_from_them(swings):
    assert train("--env", "MountainCar-v0", "--demonstrations", swings, "--steps", 0, "--outdir", "run") == 0
    assert [(step, score > -130) for step, score in scores("results/run")] == [(0, True)]
    policy = nec.load("run")
    visits = sum(policy.memory.entries(action).visits.sum() for action in policy.memory.actions)
    assert visits == sum(len(game["action"]) for game in read_games(Path(swings)))
    assert 1 not in policy.act_many([policy.env.observation_space.sample() for _ in range(50)])
    Path(swings).unlink()
    assert train("--resume", "run", "--steps", 2000, EVAL_INTERVAL=1000) == 0
    assert [(step, score > -130) for step, score in scores("results/run")] == [(0, True), (1000, True), (2000, True)]


def test_overlapping_segments_are_joined_into_the_games_that_were_played(swings):
    games = list(read_games(Path(swings)))
    assert len(games) == 5
    for game in games:
        places, speeds = game["observation"][:, -1].T
        assert (np.abs(np.diff(places) - speeds[1:])[places[1:] > -1.19] < 1e-6).all()
        assert game["terminal"].tolist() == [False] * (len(places) - 2) + [True]


def test_a_run_with_demonstrations_resumes_exactly(swings):
    options = {"demonstrations": swings, "EVAL_EPISODES": 0}
    nec.train("MountainCar-v0", steps=600, outdir="whole", **options)
    nec.train(resume=nec.train("MountainCar-v0", steps=250, outdir="parts", **options), steps=600)
    assert outcome("parts")["agent"]["weights"] == outcome("whole")["agent"]["weights"]


@pytest.mark.parametrize(
    "env, change, message",
    [
        ("CartPole-v1", {}, "frames have the shape"),
        ("MountainCar-v0", {"observation": lambda each: each[:, :-1]}, "lacks observations"),
        ("MountainCar-v0", {"observation": lambda each: each * np.nan}, "finite"),
        ("MountainCar-v0", {"action": lambda each: each[..., :2]}, "not one-hot"),
    ],
)
def test_data_that_does_not_fit_is_refused_before_anything_is_written(swings, env, change, message, capsys):
    with np.load(swings) as file:
        np.savez("other.npz", **{name: change.get(name, np.asarray)(file[name]) for name in file})
    assert train("--env", env, "--demonstrations", "other.npz", "--outdir", "run") == 2
    assert message in capsys.readouterr().err
    assert not Path("results/run").exists()


def test_a_missing_source_and_no_steps_without_one_are_refused():
    assert (
        train("--demonstrations", "nothing.npz") == train("--demonstrations", "no/such-v0") == train("--steps", 0) == 2
    )


@pytest.mark.parametrize("env", ["nec/Errand-v0", TOY + "Doors-v0"])
def test_screens_vectors_and_masks_travel_in_the_file(env):
    nec.train(env, steps=50, outdir="teacher", EVAL_EPISODES=3)
    assert train("--demo", "--load", "teacher", "--env", env, "--segments", "shown.npz") == 0
    policy = nec.load(nec.train(env, demonstrations="shown.npz", steps=0, EVAL_EPISODES=1), env)
    game, replay = next(read_games(Path("shown.npz"))), policy.agent.replay
    (name,) = {"vector", "legal"} & set(game)
    steps = np.arange(len(game["action"]))
    assert (replay.aside(steps)[name] == game[name][:-1]).all()


@needs("minari")
@pytest.mark.filterwarnings("ignore")
def test_a_minari_data_set_is_taken_by_id_and_by_folder(monkeypatch, tmp_path, capsys):
    import minari
    from minari.data_collector import EpisodeBuffer

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "sets"))
    env, games = gym.make("MountainCar-v0"), []
    for seed in range(5):
        seen, actions, endings = [env.reset(seed=seed)[0]], [], [False]
        while not endings[-1]:
            actions.append(2 * int(seen[-1][1] >= 0))
            observation, _, is_over, _, _ = env.step(actions[-1])
            seen.append(observation)
            endings.append(is_over)
        steps = {"rewards": [-1.0] * len(actions), "terminations": endings[1:], "truncations": [False] * len(actions)}
        games.append(EpisodeBuffer(seed, observations=np.array(seen), actions=np.array(actions), **steps))
    minari.create_dataset_from_buffers("car/swing-v0", games, env)
    for source in ("car/swing-v0", tmp_path / "sets/car/swing-v0"):
        assert scores(nec.train("MountainCar-v0", demonstrations=source, steps=0))[0][1] > -130
    assert train("--env", "Acrobot-v1", "--demonstrations", "car/swing-v0") == 2
    assert "has no observation like" in capsys.readouterr().err
