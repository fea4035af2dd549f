"""One side of the speed benchmark, in a process of its own: `python benchmarks/contestant.py SETTINGS`.

It warms up, prints a line, and then trains for as many seconds as each line of its input asks.
"""

from __future__ import annotations

import json
import resource
import sys
import time
from typing import Any, Callable

WARM_UP = {"ppo": 2048, "sac": 150, "dqn": 2048}
TURN = {"ppo": 2048, "sac": 50, "dqn": 256}  # whole rounds of learning


def serve(advance: Callable[[], int], details: Callable[[], dict[str, Any]] = dict) -> None:
    """`advance` trains a little, and returns the steps that it made."""
    print(json.dumps({}), flush=True)
    for line in sys.stdin:
        steps, longest = 0, 0.0
        start = now = time.perf_counter()
        while now - start < float(line):
            steps += advance()
            longest, now = max(longest, time.perf_counter() - now), time.perf_counter()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        answer = {"steps": steps, "seconds": now - start, "longest": longest, "peak_bytes": peak, **details()}
        print(json.dumps(answer), flush=True)


def dqn(game: str, update_interval: int, threads: int) -> None:
    """Stable-Baselines3's defaults, with its own Atari wrappers and the same batch and update rate as ours."""
    import ale_py  # noqa: F401
    import torch
    from stable_baselines3 import DQN
    from stable_baselines3.common.env_util import make_atari_env
    from stable_baselines3.common.vec_env import VecFrameStack

    torch.set_num_threads(threads)
    is_atari = game != "CartPole-v1"
    env = VecFrameStack(make_atari_env(f"{game}NoFrameskip-v4", seed=0), 4) if is_atari else game
    model = DQN(
        "CnnPolicy" if is_atari else "MlpPolicy",
        env,
        buffer_size=20_000,
        batch_size=32,
        train_freq=update_interval,
        exploration_initial_eps=0.001,
        exploration_final_eps=0.001,
        seed=0,
        device="cpu",
    )
    model.learn(200)
    steps = 64 if is_atari else 512

    def advance() -> int:
        model.learn(steps, reset_num_timesteps=False)
        return steps

    serve(advance)


def sb3(agent: str, game: str, threads: int, **settings: Any) -> None:
    import stable_baselines3
    import torch

    torch.set_num_threads(threads)
    model = getattr(stable_baselines3, agent.upper())("MlpPolicy", game, seed=0, device="cpu", **settings)
    model.learn(WARM_UP[agent])

    def advance() -> int:
        model.learn(TURN[agent], reset_num_timesteps=False)
        return TURN[agent]

    serve(advance)


def ours(agent: str, game: str, preset: str | None = "paper", **constants: Any) -> None:
    from nec.cli import limit_threads

    limit_threads()
    import nec

    env = nec.EnvWrapper(game)
    trainer = nec.Trainer(env, nec.make_agent(env.spec, nec.default_constants(env.spec, agent, preset, **constants)), 1)

    def advance(steps: int = TURN[agent]) -> int:
        for _ in range(steps):
            trainer.step()
        return steps

    advance(WARM_UP[agent])
    serve(advance)


if __name__ == "__main__":
    settings = json.loads(sys.argv[1])
    kinds: dict[str, Callable[..., None]] = {"dqn": dqn, "sb3": sb3, "ours": ours}
    kind = settings.pop("kind")
    if kind in kinds:
        kinds[kind](**settings)
    else:
        from benchmarks.filled_agent import warmed_up

        serve(*warmed_up(**settings))
