"""The command line. Errors become messages and exit codes here."""

from __future__ import annotations

import argparse
import dataclasses
import os
import shlex
import signal
import sys
import traceback
from pathlib import Path
from typing import Any, NoReturn, Sequence

import nec
from nec.config import Overrides
from nec.config.files import parse_value, read_constants, split_assignment
from nec.config.values import checked_value, optional, whole
from nec.core.errors import NotNamed, RunError, UserError, printable
from nec.core.stopping import Stop
from nec.registry import AGENTS
from nec.run.request import SHORTHANDS, Request
from nec.storage.run_folder import LOGS, RESULTS, run_name, under
from nec.study.grid import NO_PRESET, combinations, split_list


def limit_threads() -> None:
    """Idle threads of BLAS and OpenMP spin, and would take the core on which updates run. Call before NumPy loads."""
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, "1")


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}. See --help.")


def _add_training_flags(parser: argparse.ArgumentParser) -> None:
    """Those that `train` and `sweep` share."""
    add = parser.add_argument
    add("--label", metavar="TEXT", help="the run's name in tables and plots; different labels are never pooled")
    add("--steps", metavar="N", help="short for --set FINAL_STEP=N")
    add("--max-time", metavar="SECONDS", type=parse_value, help="stop after this long, with a checkpoint")
    add(
        "--envs",
        metavar="N",
        type=parse_value,
        help="training environments in all (default: 1 a worker, or 1; NEC on Atari: 4)",
    )
    add("--preset", metavar="NAME", help="a named set of constants; paper is the published algorithm")
    add("--constants", metavar="FILE", help="a .py file like box_constants.py, or a run's constants.json")
    add(
        "--gpu",
        metavar="N",
        type=parse_value,
        help="the GPU to use; -1 for none (default: 0 if there is one)",
    )
    add("--logdir", metavar="NAME", help="TensorBoard's folder, logs/NAME (default: the run's name)")
    add("--load", metavar="RUN", help="start from the weights and memories of a run, or of one checkpoint")
    add("--demonstrations", metavar="SOURCE", help="start from a Minari data set, or a file from --demo --segments")
    add("--record", action="store_true", help="write evaluation or demo games as video")
    add("--col-workers", metavar="N", help="spread the environments over this many workers on Ray")
    add("--grad-workers", metavar="N", help="compute gradients on this many workers on Ray")
    add("--cluster", metavar="ADDRESS", help="join a running Ray cluster, in place of starting a local one")
    add("--profile", action="store_true", help="write timeline.json and print the time per stage")


def _add_train(commands: Any) -> None:
    parser = commands.add_parser("train", help="train, resume or demonstrate an agent")
    parser.set_defaults(run=_train)
    add = parser.add_argument
    add("--env", metavar="ID", help="a Gym id, an Atari game or module:ID (default: CartPole-v1)")
    add("--agent", metavar="NAME", help=f"{', '.join(AGENTS)} or module:Name (default: nec)")
    add("--outdir", metavar="NAME", help="the run's folder, results/NAME (default: the date and time)")
    add("--seed", metavar="N", type=parse_value, help="seeds everything (default: 0)")
    add("--set", metavar="NAME=VALUE", action="append", default=[], help="one constant; repeatable")
    _add_training_flags(parser)
    add("--resume", metavar="RUN", help="go on with a run where it stopped; --steps may extend it")
    add("--stop-at", metavar="SCORE", type=parse_value, help="save and stop at the first evaluation that reaches this")
    add("--demo", action="store_true", help="with --load: play EVAL_EPISODES games without learning")
    add("--explain", action="store_true", help="with --demo: film which memories made each decision")
    add("--segments", metavar="FILE", help="with --demo: write the games to an .npz file, to learn from")
    add("--render", action="store_true", help="show training, or a demo, in a window")
    add("--eval-render", action="store_true", help="show evaluation in a window")


def _add_sweep(commands: Any) -> None:
    parser = commands.add_parser("sweep", help="run every combination of environments, agents, seeds and values")
    parser.set_defaults(run=_sweep)
    add = parser.add_argument
    add("--env", metavar="A,B", default="CartPole-v1", help="environments (default: CartPole-v1)")
    add("--agent", metavar="X,Y", default="nec", help="agents (default: nec)")
    add("--outdir", metavar="STUDY", required=True, help="one folder per run goes under results/STUDY")
    add("--seeds", metavar="N", type=parse_value, default=1, help="how many seeds (default: 1)")
    add("--seed", metavar="N", type=parse_value, help="the first of them (default: 0)")
    add("--set", metavar="NAME=V,W", action="append", default=[], help="a constant's values; repeatable")
    add("--jobs", metavar="N", type=parse_value, help="runs at a time (default: one per core)")
    _add_training_flags(parser)


def _add_compare(commands: Any) -> None:
    parser = commands.add_parser("compare", help="a table and curves over run folders")
    parser.set_defaults(run=_compare)
    parser.add_argument("folders", metavar="FOLDER", nargs="+", help="runs, or folders that hold runs")
    parser.add_argument("--out", metavar="DIR", type=Path, help="where to write plots and CSV files")
    parser.add_argument("--target", metavar="SCORE", type=float, help="the score to reach (default: Gym's threshold)")
    parser.add_argument(
        "--scale",
        metavar="TASK=LOW,HIGH",
        action="append",
        default=[],
        help="a task's 0 and 1 in aggregates; repeatable",
    )


def _overrides(flags: argparse.Namespace, assignments: Sequence[tuple[str, Any]]) -> Overrides:
    overrides = Overrides(flags.preset)
    if flags.constants is not None:
        path = Path(flags.constants).expanduser()
        overrides = overrides.plus(read_constants(path), str(path))
    for name, value in assignments:
        overrides = overrides.plus({name: value}, "--set")
    for flag, name in SHORTHANDS.items():
        if getattr(flags, flag) is not None:
            value = flags.demonstrations if flag == "demonstrations" else parse_value(getattr(flags, flag))
            overrides = overrides.plus({name: value}, f"--{flag.replace('_', '-')}")
    return overrides


def _request(flags: argparse.Namespace, **fields: Any) -> Request:
    names = {field.name for field in dataclasses.fields(Request)}
    return Request(**{**{name: value for name, value in vars(flags).items() if name in names}, **fields})


def _train(flags: argparse.Namespace, stop: Stop) -> int:
    assignments = [(name, parse_value(text)) for name, text in map(split_assignment, flags.set)]
    request = _request(flags, overrides=_overrides(flags, assignments))
    # Only now, so that mistakes in flags wait for no library.
    from nec.run import demo, experiment

    (demo.demo if request.demo else experiment.train)(request, stop)
    return 0


def _sweep(flags: argparse.Namespace, stop: Stop) -> int:
    values = {name.upper(): list(map(parse_value, split_list(text))) for name, text in map(split_assignment, flags.set)}
    fixed = [(name, options[0]) for name, options in values.items() if len(options) == 1]
    base = _request(flags, env=None, agent=None, cluster=None, overrides=_overrides(flags, fixed))
    study = under(RESULTS, flags.outdir)
    requests = combinations(
        base,
        study,
        under(LOGS, flags.logdir or run_name(study)),
        split_list(flags.env),
        split_list(flags.agent),
        split_list(flags.preset or NO_PRESET),
        range(base.seed or 0, (base.seed or 0) + checked_value("--seeds", whole(1, 10_000), flags.seeds)),
        {name: options for name, options in values.items() if len(options) > 1},
    )
    at_once = checked_value("--jobs", optional(whole(1, 1024)), flags.jobs)
    from nec.study.sweep import sweep

    return 0 if sweep(study, requests, stop, at_once, flags.cluster) else 1


def _compare(flags: argparse.Namespace, _stop: Stop) -> int:
    from nec.study.compare import compare

    compare(flags.folders, flags.out, flags.target, flags.scale)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="nec", description="Neural Episodic Control")
    parser.add_argument("--version", action="version", version=nec.__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", dest="name", required=True)
    for add_command in (_add_train, _add_sweep, _add_compare):
        add_command(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    limit_threads()
    stop = Stop()
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        flags = _parser().parse_args(arguments, argparse.Namespace(command=_as_typed(arguments)))
        status = flags.run(flags, stop)
    except NotNamed as error:
        advice = f"If you trust that, name it yourself: {_as_typed(arguments)} {error.flag}"
        print(printable(f"error: {error.cause}. {advice}"), file=sys.stderr)
        return 2
    except UserError as error:
        print(printable(f"error: {error}"), file=sys.stderr)
        return 2
    except (RunError, OSError) as error:
        _print_users_traceback(error)
        print(printable(f"error: the run failed: {error}"), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 128 + stop.signal if stop.signal else status


def _as_typed(arguments: Sequence[str]) -> str:
    script = Path(sys.argv[0]).name
    if script == "train.py":
        return " ".join(map(shlex.quote, ["python", sys.argv[0], *arguments[1:]]))
    return " ".join(["python -m nec" if script == "__main__.py" else "nec", *map(shlex.quote, arguments)])


def _print_users_traceback(error: BaseException) -> None:
    """Where the cause arose, if that is in an environment's code and not in ours."""
    while isinstance(error, RunError) and error.__cause__:
        error = error.__cause__
    frames = traceback.extract_tb(error.__traceback__)
    foreign = [frame for frame in frames if Path(__file__).parent not in Path(frame.filename).parents]
    if foreign and foreign[-1] is frames[-1] and not isinstance(error, OSError):
        print("".join(traceback.format_list(foreign)), end="", file=sys.stderr)
