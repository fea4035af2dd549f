"""The sweeps behind docs/results.md: suite -> the name of each sweep's folder -> its flags."""

from __future__ import annotations

CARTPOLE = "--env CartPole-v1 --steps 20000"
ACROBOT = "--env Acrobot-v1 --steps 30000"
PACMAN = "--env MsPacman --steps 1e5"
OWN_TASKS = {
    "small": "--env nec/Errand-v0,nec/Dials-v0,nec/Lottery-v0 --steps 10000 --set EVAL_EPISODES=100",
    "DoorKey": "--env MiniGrid-DoorKey-5x5-v0 --steps 60000 --set EVAL_INTERVAL=20000",
    "MiniGrid": "--env MiniGrid-Empty-Random-6x6-v0,MiniGrid-LavaGapS5-v0 --steps 30000",
    "Pendulum": "--env Pendulum-v1 --steps 20000 --set EVAL_INTERVAL=2500",
    "continuous": "--env MountainCarContinuous-v0,InvertedPendulumBulletEnv-v0 --steps 20000",
    "Taxi": "--env Taxi-v4 --steps 30000 --set EVAL_INTERVAL=2500 --set ACTION_MASKS=True,False",
    "MountainCar": "--env MountainCar-v0 --steps 10000",
    "FrozenLake": "--env FrozenLake-v1 --steps 20000 --set EVAL_EPISODES=100",
    "LunarLander": "--env LunarLander-v3 --steps 50000",
    "MinAtar": "--env MinAtar/Breakout-v1,MinAtar/SpaceInvaders-v1 --steps 1e5",
}
# Each addition is turned off where it should count, in runs short enough for a slower start to show.
ADDITIONS = {
    "MountainCar-v0 --steps 10000": ["REFRESH_RATE=0", "SEEK_NOVELTY=False"],
    "nec/MazeGoal-v0 --steps 10000 --set EVAL_EPISODES=5": ["SEEK_NOVELTY=False"],
    "MountainCarContinuous-v0 --steps 5000 --set EVAL_EPISODES=3": ["EXPLORATION_HOLD=1"],
    "CartPole-v1 --steps 7500 --set EVAL_EPISODES=10": ["EXPLORATION_HOLD_ENDINGS=None"],
    "Acrobot-v1 --steps 5000 --set EVAL_EPISODES=10 --set WRAPPERS=[benchmarks.wrappers:tiny_rewards]": [
        "REWARD_RANGE=None"
    ],
    "nec/Lottery-v0 --steps 4000 --set EVAL_EPISODES=1000": ["Q_HEAD_SHARE=0"],
    "FrozenLake-v1 --steps 10000 --set EVAL_EPISODES=100": ["DND_OWN_VALUE=False", "DND_REVISIT=blend"],
    "MiniGrid-LavaGapS5-v0 --steps 6000": ["STATE_HISTORY=0"],
    "MiniGrid-DoorKey-5x5-v0 --steps 10000": ["REPEAT_COST=0"],
    "MinAtar/SpaceInvaders-v1 --steps 10000": ["GRID_SURROUNDINGS=False"],
    "Boxing --steps 10000 --set EVAL_EPISODES=3": ["Q_HEAD_SHARE=0"],
    "Breakout --steps 10000 --set EVAL_EPISODES=5": ["LOOP_VISITS=None"],
    "Freeway --steps 10000 --set EVAL_EPISODES=1": ["UNREWARDED_EPSILON=0"],
}
LAST_ONLY = "--set EVAL_INTERVAL=1e6 --set EVAL_EPISODES=20 --seeds 5"
PPO, SAC, RECURRENT = (f"--seeds 3 --agent {agent}" for agent in ("ppo", "sac", "recurrent-sac"))
LONG_PPO = f"{PPO} --envs 8 --set EVAL_INTERVAL=100000"
NO_VELOCITY = f"{RECURRENT} --env nec/PendulumNoVel-v1 --steps 60000 --set EVAL_INTERVAL=10000"
RECALL = f"{RECURRENT} --env nec/Recall-v0 --steps 3000 --set EVAL_EPISODES=100"
BALANCE = "--env dm_control/cartpole-balance-v0 --steps 50000 --set ACTION_REPEAT=2"
# Atari 100k, in alternate halves. Nothing is tuned on the second.
_GAMES = """Alien Amidar Assault Asterix BankHeist BattleZone Boxing Breakout ChopperCommand CrazyClimber DemonAttack
Freeway Frostbite Gopher Hero Jamesbond Kangaroo Krull KungFuMaster MsPacman Pong PrivateEye Qbert RoadRunner Seaquest
UpNDown""".split()  # noqa: SIM905
TUNING_GAMES, UNSEEN_GAMES = _GAMES[::2], _GAMES[1::2]
ATARI_100K = "--steps 1e5 --set EVAL_INTERVAL=1e5 --set CHECKPOINT_INTERVAL=1e5"
# The other three hang on one discovery, and would double the noise.
STEADY_GAMES = [game for game in TUNING_GAMES if game not in ("ChopperCommand", "Frostbite", "Kangaroo")]
IMAGE_CHANGES = """KEY_NETWORK=False DND_KERNEL=inverse Q_HEAD_BASELINE=False Q_HEAD_MIRROR=False Q_HEAD_SLOW=False
Q_HEAD_RENEWAL=None ACTION_KINSHIP=0 ROOT_REWARDS=False LIFE_PENALTY=0 EXPLORATION_HOLD=1
UNREWARDED_EPSILON=0""".split()  # noqa: SIM905
RUNS_PER_GAME = 12


def image_mixes() -> list[list[str]]:
    """The changes in each of Plackett and Burman's 12 runs, and then in their opposites.

    In either half, each change is in six, and each pair in three. So every run counts for every addition.
    """
    squares = {number**2 % 11 for number in range(11)}
    half = [[], *([IMAGE_CHANGES[(square + shift) % 11] for square in sorted(squares)] for shift in range(11))]
    return half + [[change for change in IMAGE_CHANGES if change not in mix] for mix in half]


def _mixed_additions() -> dict[str, str]:
    """Every other game has the opposite mixes, which cancels what two additions do only together."""
    return {
        f"mix{number}": f"--env {','.join(STEADY_GAMES[number // RUNS_PER_GAME :: 2])} "
        f"--steps 5e4 --seed {100 + number}" + "".join(f" --set {change}" for change in mix)
        for number, mix in enumerate(image_mixes())
    }


def _without_additions() -> dict[str, str]:
    return {
        f"{task.split()[0].split('/')[-1]} {change}": f"{LAST_ONLY} --seeds 10 --env {task}"
        + f" --set {change}" * (change != "default")
        for task, changes in ADDITIONS.items()
        for change in ("default", *changes)
    }


SUITES = {
    "vector": {task.split()[1]: f"{task} --seeds 5 --set EVAL_EPISODES=20" for task in (CARTPOLE, ACROBOT)},
    "vector_rivals": {
        f"{task.split()[1]} {flags.split()[1]}": f"{task} --seeds 5 {flags}"
        for flags in ("--agent mfec", "--preset paper")
        for task in (CARTPOLE, ACROBOT)
    },
    "exact_search": {
        "CartPole-v1 DND_SEARCH=exact": f"{CARTPOLE} --seeds 3 --set EVAL_INTERVAL=20000 --set DND_SEARCH=exact"
    },
    "atari": {"games": "--env MsPacman,Qbert,Frostbite --steps 1e5 --seeds 3 --preset screen"},
    "atari100k": {"default": f"--env {','.join(_GAMES)} {ATARI_100K} --seeds 3"},
    "atari100k_sticky": {"default": f"--env {','.join(_GAMES)} {ATARI_100K} --set STICKY_ACTIONS=0.25"},
    "atari100k_tuning": {"default": f"--env {','.join(TUNING_GAMES)} {ATARI_100K} --seed 100"},
    "atari500k": {"default": "--env Pong,Alien,Qbert,Seaquest --steps 5e5 --set EVAL_INTERVAL=1e5"},
    "pong": {"nec": "--env Pong --steps 5e5 --set EVAL_INTERVAL=250000 --preset screen"},
    "pong_mfec": {"mfec": "--env Pong --steps 5e5 --set EVAL_INTERVAL=250000 --agent mfec"},
    "pacman_mfec": {"mfec": f"{PACMAN} --agent mfec"},
    "pacman_paper": {"paper": f"{PACMAN} --preset paper"},
    "atari100k_additions": {
        change: f"--env {','.join(TUNING_GAMES)} {ATARI_100K} --seeds 3 --set {change}"
        for change in ("KEY_NETWORK=False", "Q_HEAD_SHARE=1")
    },
    "image_additions": _mixed_additions(),
    "other_images": {
        "Dot": f"{LAST_ONLY} --env nec/Dot-v0 --steps 10000 --preset default,screen",
        "view": f"{LAST_ONLY} --env MiniGrid-Empty-Random-6x6-v0 --steps 10000 --preset default,screen "
        "--set WRAPPERS=[minigrid.wrappers:RGBImgPartialObsWrapper,minigrid.wrappers:ImgObsWrapper]",
    },
    "own_tasks": {name: f"{LAST_ONLY} {words}" for name, words in OWN_TASKS.items()},
    "own_tasks_ppo": {
        name: f"{LAST_ONLY} {words} --agent ppo"
        for name, words in {**OWN_TASKS, "CartPole": CARTPOLE, "Acrobot": ACROBOT}.items()
    },
    "own_tasks_sac": {name: f"{LAST_ONLY} {OWN_TASKS[name]} --agent sac" for name in ("Pendulum", "continuous")},
    "additions": _without_additions(),
    "ppo": {
        "CartPole": f"{PPO} --env CartPole-v1 --steps 1e5 --set EVAL_INTERVAL=5000",
        "Acrobot": f"{PPO} --envs 8 --env Acrobot-v1 --steps 3e5",
        "InvertedPendulum": f"{LONG_PPO} --env InvertedPendulumBulletEnv-v0 --steps 3e5",
        "CartPoleNoVel": f"{LONG_PPO} --env nec/CartPoleNoVel-v1 --steps 2e5 --set RECURRENT_POLICY=True",
    },
    "sac": {
        "Pendulum": f"{SAC} --env Pendulum-v1 --steps 20000",
        "CartPole": f"{SAC} --env CartPole-v1 --steps 50000",
        "Acrobot": f"{SAC} {ACROBOT}",
    },
    "pong_rivals": {"short": "--env Pong --agent ppo,sac --steps 3000 --set EVAL_EPISODES=1"},
    "recurrent_sac": {
        "whole": f"{RECURRENT} --env Pendulum-v1 --steps 30000 --set EVAL_INTERVAL=1000",
        "parts": f"{RECURRENT} --env nec/PendulumParts-v1 --steps 30000 --set REWARD_FIELD=parts",
        **{f"no velocity {kind}": f"{NO_VELOCITY} --set MODEL_TYPE={kind}" for kind in ("recurrent", "feed_forward")},
        **{
            f"recall {kind}": f"{RECALL} --set MODEL_TYPE={kind}" for kind in ("recurrent", "attention", "feed_forward")
        },
    },
    "dreamer": {
        # Seed 0 led to V2's Gaussian default.
        "balance": f"{BALANCE} --agent dreamer,dreamer-v2 --seed 1 --seeds 2",
        "CartPole": "--agent dreamer-v2 --env CartPole-v1 --steps 30000 --seeds 2 --set EVAL_INTERVAL=5000",
    },
}
