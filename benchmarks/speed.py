"""Whole training steps per second, ours against Stable-Baselines3's DQN: `python -m benchmarks.speed`.

Every contestant has its own process, and only one runs at a time. They take turns, so that a machine whose
speed wanders treats them alike. Run it on a quiet machine with 24 GB of RAM; docs/performance.md has the results.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from benchmarks.common import IMAGES, RESULTS, ROOT, provenance, publish

SIZES = {"100k": 100_000, "1M": 1_000_000, "4.5M": 4_500_000}
PINNED_PYTHON = ROOT / ".venv-tf1" / "bin" / "python"
DQN_PYTHON = ROOT / ".venv-dqn" / "bin" / "python"
DQN_PACKAGES = ["torch==2.13.0", "stable-baselines3", "ale-py", "box2d", "opencv-python-headless", "pygame-ce"]


def ours(game: str = "MsPacman", preset: str | None = "paper", **settings: Any) -> dict[str, Any]:
    return {"kind": "nec", "game": game, "preset": preset, **settings}


def dqn(game: str = "MsPacman", threads: int = 2) -> dict[str, Any]:
    return {"kind": "dqn", "game": game, "update_interval": 4, "threads": threads}


def heats() -> dict[str, dict[str, dict[str, Any]]]:
    """As many contestants as fit in RAM together. DQN runs in every heat, and ratios are taken within one."""
    exact: dict[str, Any] = {"DND_SEARCH": "exact", "warm_up": 112}
    pinned: dict[str, Any] = {"python": str(PINNED_PYTHON)}
    cartpole: dict[str, Any] = {"game": "CartPole-v1", "warm_up": 3000}
    return {
        # Alone together: after the others' long start, DQN's first turns are slow, which would flatter us.
        "duel": {"DQN": dqn(), "1M": ours(entries=SIZES["1M"])},
        "index": {
            "DQN": dqn(),
            "no memory": ours(entries=1, floor=True, warm_up=112),
            **{size: ours(entries=entries) for size, entries in SIZES.items()},
            "1M, 8 environments": ours(entries=SIZES["1M"], envs=8),
            "4.5M, exact": ours(entries=SIZES["4.5M"], **exact),
        },
        "exact": {
            "DQN": dqn(),
            "DQN, one thread": dqn(threads=1),
            **{f"{size}, exact": ours(entries=SIZES[size], **exact) for size in ("100k", "1M")},
        },
        "pinned": {
            "DQN": dqn(),
            **{size: ours(entries=entries, **pinned) for size, entries in SIZES.items()},
        },
        "cartpole": {
            "DQN": dqn("CartPole-v1", threads=1),
            "DQN, two threads": dqn("CartPole-v1"),
            "paper": ours(**cartpole),
            "default": ours(preset=None, **cartpole),
            "paper, TensorFlow 1.15": ours(**cartpole, **pinned),
            "default, TensorFlow 1.15": ours(preset=None, **cartpole, **pinned),
        },
    }


def race(contestants: dict[str, dict[str, Any]], rounds: int, seconds: float, rival: str = "DQN") -> dict[str, Any]:
    with contextlib.ExitStack() as stack:
        processes = {name: stack.enter_context(_start(settings)) for name, settings in contestants.items()}
        for process in processes.values():
            _answer(process)
        turns: dict[str, list[dict[str, Any]]] = {name: [] for name in processes}
        for _ in range(rounds):
            for name, process in processes.items():
                print(seconds, file=process.stdin, flush=True)
                turns[name].append(_answer(process))
    figures = {
        name: {**_summary(answers), "versions": provenance(_python_of(contestants[name]))["versions"]}
        for name, answers in turns.items()
    }
    best = max(figure["steps_per_second"] for name, figure in figures.items() if name.startswith(rival))
    ratio = f"times_{rival.lower()}"
    return {name: {ratio: round(each["steps_per_second"] / best, 3), **each} for name, each in figures.items()}


def install_rivals() -> None:
    if not DQN_PYTHON.exists():
        subprocess.run([sys.executable, "-m", "venv", str(DQN_PYTHON.parent.parent)], check=True)
        subprocess.run([str(DQN_PYTHON), "-m", "pip", "install", "--quiet", *DQN_PACKAGES], check=True)


def _python_of(settings: dict[str, Any]) -> str:
    return str(settings.get("python", DQN_PYTHON if settings["kind"] in ("dqn", "sb3") else sys.executable))


def _start(settings: dict[str, Any]) -> subprocess.Popen[str]:
    own = {name: value for name, value in settings.items() if name != "python"}
    words = [_python_of(settings), "benchmarks/contestant.py", json.dumps(own)]
    # Ours limits its own threads; DQN keeps PyTorch's.
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    # The pinned stack has no ROM of MsPacman, so it borrows the current one's.
    environment["ALE_PY_ROM_DIR"] = os.path.join(sysconfig.get_path("platlib"), "ale_py", "roms")
    return subprocess.Popen(
        words,
        cwd=ROOT,
        env={**environment, "PYTHONPATH": str(ROOT)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def _answer(process: subprocess.Popen[str]) -> dict[str, Any]:
    assert process.stdout is not None
    return json.loads(process.stdout.readline())


def _summary(turns: list[dict[str, Any]]) -> dict[str, Any]:
    steps = sum(turn["steps"] for turn in turns)
    summary = {
        "steps_per_second": round(steps / sum(turn["seconds"] for turn in turns), 2),
        "each_turn": [round(turn["steps"] / turn["seconds"], 1) for turn in turns],
    }
    if "stages" in turns[0]:
        summary.update(
            longest_step_seconds=round(max(turn["longest"] for turn in turns), 3),
            peak_gigabytes=round(turns[-1]["peak_bytes"] / 1e9, 2),
            final_entries=turns[-1]["entries"],
            probes=turns[-1]["probes"],
            recalls=[round(turn["recall"], 3) for turn in turns if turn["recall"] is not None],
            milliseconds={
                stage: round(1e3 * sum(turn["stages"][stage] for turn in turns) / steps, 3)
                for stage in turns[0]["stages"]
            },
        )
    return summary


def plot(path: Path) -> None:
    from matplotlib.figure import Figure

    index, exact, pinned = (
        json.loads((RESULTS / f"speed_{heat}.json").read_text()) for heat in ("index", "exact", "pinned")
    )
    figure = Figure(figsize=(8, 4), tight_layout=True)
    panel = figure.add_subplot()
    for label, heat, suffix, style in [
        ("NEC", index, "", "o-"),
        ("NEC on TensorFlow 1.15", pinned, "", "s-"),
        ("NEC with exact search", {**index, **exact}, ", exact", "^-"),
    ]:
        panel.plot(
            list(SIZES.values()), [heat[size + suffix]["steps_per_second"] for size in SIZES], style, label=label
        )
    panel.axhline(index["no memory"]["steps_per_second"], color="grey", linestyle=":", label="NEC with no memory")
    duel = json.loads((RESULTS / "speed_duel.json").read_text())
    panel.axhline(duel["DQN"]["steps_per_second"], color="black", linestyle="--", label="DQN")
    panel.set(xscale="log", xlabel="entries in all memories", ylabel="steps per second")
    panel.set_xticks(list(SIZES.values()), list(SIZES))
    panel.set(title="Training on MsPacman with --preset paper", ylim=(0, None))
    panel.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("heats", nargs="*", default=list(heats()), help=f"any of {', '.join(heats())}")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--seconds", type=float, default=3, help="per turn")
    flags = parser.parse_args()
    install_rivals()
    subprocess.run(["make", "--silent", ".venv-tf1/installed"], cwd=ROOT, check=True)
    if flags.heats != ["cartpole"]:
        subprocess.run([sys.executable, "-m", "benchmarks.real_keys"], cwd=ROOT, check=True)
    for heat in flags.heats:
        publish(f"speed_{heat}", race(heats()[heat], flags.rounds * (2 if heat == "duel" else 1), flags.seconds))
    if all((RESULTS / f"speed_{heat}.json").exists() for heat in heats()):
        plot(IMAGES / "speed.png")


if __name__ == "__main__":
    main()
