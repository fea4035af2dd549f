import json
import os
import sys
from pathlib import Path

import pytest

from nec.core import ram
from tests.helpers import ROOT, TOY, run_python, snapshot, train

PARTS = "--agent recurrent-sac --env nec/PendulumParts-v1 --set REWARD_FIELD=parts"
MISTAKES = [
    ("--env Cartpole-v1", "Did you mean CartPole-v1"),
    ("--env Pongg", "Did you mean Pong"),
    ("--env no_such_module:Env-v0", "cannot import 'no_such_module'"),
    ("--env nec/Dials-v0 --agent sac --set ENV_KWARGS={'sizes':[9,9,9]}", "--agent nec"),
    ("--env LunarLander-v2" if sys.version_info < (3, 8) else "--env phys2d/CartPole-v1", "not installed"),
    *([("--env MsPacman", "ale-import-roms")] if sys.version_info < (3, 8) else [("--env Joust", "one player")]),
    ("--agent mfce", "Did you mean mfec"),
    ("--agent no_such_module:Agent", "cannot import 'no_such_module'"),
    ("--agent json:JSONDecoder", "is not a nec.Agent"),
    ("--set DND_KERNEL=json:Missing", "has no 'Missing'"),
    ("--set DND_KERNEL=bell", "a module:Name or a subclass of nec.Kernel"),
    ("--set KEY_NETWORK=1", "True, False, a module:Name"),
    ("--preset papers", "Did you mean paper"),
    ("--set GAMA=1", "Did you mean GAMMA"),
    ("--set GAMMA", "NAME=VALUE"),
    ("--set GAMMA=1.5", "from 0 to 1"),
    ("--set GAMMA=nan", "from 0 to 1"),
    ("--set BATCH_SIZE=True", "whole number"),
    ("--set OPTIMIZER=sgd", "'adam' or 'rmsprop'"),
    ("--set DEVICES=tpu", "'/cpu:0'"),
    ("--steps 1.5", "whole number"),
    ("--steps 0", "--demonstrations"),
    ("--steps -1", "whole number"),
    ("--seed -1", "--seed"),
    ("--envs 0", "--envs"),
    ("--max-time soon", "--max-time"),
    ("--stepz 5", "--stepz"),
    ("--set DND_P=50 --set DND_CAPACITY=10", "raise DND_CAPACITY"),
    ("--set REPLAY_BUFFER_SIZE=50 --set N_STEP=60", "before their returns"),
    ("--set CONVS=[(8,3,1)]", "not images"),
    ("--set STICKY_ACTIONS=0.25", "Atari games only"),
    ("--env Pong --set CONVS=[(8,8,8),(8,11,1)]", "layer 2 has a kernel of 11"),
    ("--constants missing.json", "no constants file"),
    ("--demo", "--load"),
    ("--explain", "--demo"),
    ("--load missing", "unknown run"),
    ("--resume missing", "unknown run"),
    ("--record --set EVAL_EPISODES=0", "EVAL_EPISODES is 0"),
    (f"--record --env {TOY}Counter-v0", "rgb_array"),
    ("--outdir /dev/null/run", "cannot write"),
    ("--agent ppo --set DND_P=3", "constant of nec, mfec, not of ppo"),
    ("--set CLIP_PARAM=0.1", "constant of ppo, not of nec"),
    ("--agent ppo --set CLIP_PARAM=linear(1,0)", "or a schedule"),
    ("--agent ppo --set BATCH_SIZE=5000", "raise ROLLOUT_STEPS"),
    ("--agent sac --preset myo-walk", "--agent recurrent-sac"),
    ("--agent sac --env Pong --set ACTION_REPEAT=2", "already holds each action"),
    ("--agent dreamer --set GRAD_HEADS=[image]", "'observation', 'reward' and 'discount'"),
    ("--agent dreamer --set KL_BALANCE=linear(0,2,10)", "from 0 to 1"),
    ("--agent dreamer --set ACTOR_DISTRIBUTION=bernoulli", "'tanh_normal' or 'truncated_normal'"),
    ("--agent recurrent-sac --set REWARD_FIELD=parts", "info has no field 'parts'"),
    ("--agent recurrent-sac --set Q_WEIGHTS=[1,2]", "the reward is 1 component"),
    (f"{PARTS} --set Q_WEIGHTS=[1,2]", "2 weights, but info['parts'] has 3 components"),
    (f"{PARTS} --set Q_WEIGHTS={{'tilt':1}}", "names 'tilt', but the components of info['parts'] are angle, speed"),
    (f"{PARTS} --set SEGMENT_FILE=missing.npz", "cannot be read as segments"),
    ("--set ENV_KWARGS={'gravity':1}", "'gravity', which CartPole-v1 does not take"),
    ("--set INFO_KEYWORDS=reward", "train.json already uses"),
    (f"--set PIXELS=True --env {TOY}Counter-v0", "rgb_array"),
    ("--grad-workers 2", "copy of the memories"),
    ("--col-workers 2 --set COL_COMMUNICATION=asynchronous", "copy of nec"),
    ("--col-workers 3 --envs 2", "--envs 3"),
    ("--cluster 127.0.0.1:6379", "--col-workers"),
    ("--segments games.npz", "--demo"),
    ("--env Pong --steps 1e9 --set REPLAY_BUFFER_SIZE=1e9", "Lower REPLAY_BUFFER_SIZE"),
    ("--steps 1e12 --set DND_CAPACITY=1e9 --set DND_KEY_SIZE=1024", "Lower DND_CAPACITY"),
]
NEEDING_TENSORFLOW = [("--gpu 63", "no GPU 63"), ("--set DEVICES=/gpu:63", "no GPU 63")]


def refusal(capsys, arguments):
    capsys.readouterr()
    before = snapshot("."), os.listdir()
    assert train(*arguments.split()) == 2
    assert (snapshot("."), os.listdir()) == before
    (message,) = capsys.readouterr().err.splitlines()
    return message


@pytest.mark.parametrize("arguments, expected", MISTAKES + NEEDING_TENSORFLOW)
def test_a_mistake_gets_one_message_and_writes_nothing(arguments, expected, capsys):
    assert expected in refusal(capsys, arguments)


def test_help_and_mistakes_do_not_wait_for_tensorflow():
    code = f"""
import contextlib, sys
from nec.cli import main
with contextlib.suppress(SystemExit):
    main(["train", "--help"])
assert "numpy" not in sys.modules
for arguments, _ in {MISTAKES!r}:
    assert main(["train", *arguments.split()]) == 2
    assert "tensorflow" not in sys.modules, arguments
"""
    result = run_python(code)
    assert result.returncode == 0, result.stderr
    assert "--resume RUN" in result.stdout


def test_mistakes_about_an_existing_run(capsys):
    assert train("--steps", 200, "--outdir", "run", EVAL_EPISODES=1) == 0
    Path("results/mine").mkdir()
    Path("results/mine/constants.json").write_text("{}")
    for arguments, expected in [
        ("--outdir run", "--resume"),
        ("--outdir mine", "would overwrite constants.json"),
        ("--load rum", "Did you mean run"),
        ("--load results/run/train.json", "does not start like a checkpoint"),
        ("--load run --env Acrobot-v1", "6 features and 3 actions"),
        ("--load run --env Pong --demo", "images"),
        ("--load run --agent mfec", "holds a nec agent"),
        ("--load run --set DND_KEY_SIZE=3", "DND_KEY_SIZE = 16, not 3"),
        ("--load run --set DND_CAPACITY=20", "Raise DND_CAPACITY"),
        ("--resume run --load run", "Choose one"),
        ("--resume run --seed 4", "--seed 0"),
        ("--resume run --set GAMMA=0.5", "GAMMA"),
        ("--resume run --steps 50", "already at step 200"),
        ("--resume run --outdir elsewhere", "own folder"),
    ]:
        assert expected in refusal(capsys, arguments)


def test_the_estimate_of_ram_follows_the_steps_not_the_capacity(monkeypatch, capsys):
    monkeypatch.setattr(ram, "machine_bytes", lambda: 5e9)
    assert "Lower DND_CAPACITY" in refusal(capsys, "--env Pong --preset paper --steps 1e7")
    assert train("--env", "Pong", "--preset", "paper", "--steps", 2, EVAL_EPISODES=0) == 0


def test_train_py_runs_a_users_own_module_quietly():
    Path("my_envs.py").write_text("import tests.toy_envs")
    arguments = [
        "train.py",
        "--env",
        "my_envs:Counter-v0",
        "--steps",
        "20",
        "--outdir",
        str(Path("elsewhere").absolute()),
    ]
    code = f"import runpy, sys; sys.path.remove(''); sys.argv = {arguments!r}; runpy.run_path({str(ROOT / 'train.py')!r}, run_name='__main__')"  # noqa: E501
    result = run_python(code)
    assert (result.returncode, result.stderr) == (0, "")
    assert json.loads(Path("elsewhere/run.json").read_text())["env"] == "my_envs:Counter-v0"
    assert os.listdir("logs") == ["elsewhere"]


@pytest.mark.parametrize(
    "arguments, sticky", [("ALE/Pong-v5", 0.25), ("Pong", 0), ("Pong-v0 --set STICKY_ACTIONS=0", 0)]
)
def test_sticky_actions_are_printed_and_recorded(arguments, sticky, capsys):
    assert train("--env", *arguments.split(), "--steps", 1, "--outdir", "run", EVAL_EPISODES=0) == 0
    assert f"STICKY_ACTIONS = {sticky}," in capsys.readouterr().out
    assert json.loads(Path("results/run/run.json").read_text())["atari_protocol"]["sticky_actions"] == sticky


@pytest.mark.parametrize(
    "flags, envs",
    [
        ("--env Pong", 4),
        ("--env Pong --envs 1", 1),
        ("--env Pong --preset paper", 1),
        ("--env Pong --set WRAPPERS=[benchmarks.wrappers:tiny_rewards]", 1),
        ("--env nec/Dot-v0", 1),
    ],
)
def test_only_a_plain_atari_game_is_played_several_times_at_once(flags, envs):
    assert train(*flags.split(), "--steps", 1, "--outdir", "run", EVAL_EPISODES=0) == 0
    assert json.loads(Path("results/run/run.json").read_text())["envs"] == envs
