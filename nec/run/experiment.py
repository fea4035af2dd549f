"""Wires environments, agent, loggers and checkpoints into a training run."""

from __future__ import annotations

import contextlib
import os
import shlex
from pathlib import Path
from typing import Any, Callable, ContextManager

import xxhash

from nec.core.errors import UserError, printable
from nec.core.files import check_writable, write_json
from nec.core.ram import check_ram, free_earlier_agents
from nec.core.state import State
from nec.core.stopping import Stop
from nec.log import RunLogs, TfBoardLogger, dump_constants, event_files, rows_to_keep
from nec.run.demonstrations import read_demonstrations
from nec.run.layout import Layout
from nec.run.plan import Plan, new_plan, open_source, resumed_plan
from nec.run.provenance import first_description, origin
from nec.run.request import Request
from nec.run.trust import flags_to_name
from nec.storage import run_folder
from nec.storage.checkpoints import Checkpoints
from nec.storage.run_folder import LOGS, RESULTS, under
from nec.trainer.recorder import Recorder
from nec.trainer.trainer import Callback, Trainer
from nec.trainer.viewer import Viewer
from nec.trainer.watcher import Watcher

Lock = Callable[[Path], ContextManager[Any]]


def train(request: Request, stop: Stop, lock: Lock = run_folder.locked) -> Path:
    """Start or resume a run, and return its folder. All checks come before the first write.

    A caller that already holds the folder's lock passes a `lock` that does nothing.
    """
    with contextlib.ExitStack() as cleanup:
        folder, plan, earlier = _find_plan(request, lock, cleanup)
        constants, load = plan.constants, request.load or earlier.get("load")
        source = (
            plan.checkpoint if request.load else open_source(load, cleanup) if load and not plan.checkpoint else None
        )
        resumed = plan.checkpoint if request.resume else None
        record = request.record or earlier.get("record", False)
        logdir = _logdir(request, folder, earlier)
        check_writable(logdir or LOGS, "--logdir")
        plan.needs.check_training(plan.envs, is_new=not resumed)
        if (request.record or request.eval_render) and not constants.EVAL_EPISODES:
            raise UserError("EVAL_EPISODES is 0, so there are no evaluation games to record or show. Raise it.")
        if request.stop_at is not None and not constants.EVAL_EPISODES:
            raise UserError("EVAL_EPISODES is 0, so no evaluation could reach --stop-at. Raise it.")
        if not (constants.FINAL_STEP or constants.get("DEMONSTRATIONS")):
            raise UserError("FINAL_STEP is 0, and there are no --demonstrations to take in. Give more --steps.")
        shown = [] if resumed else read_demonstrations(plan)
        ram = plan.needs.footprint(source.content["agent"] if source else None), plan.needs.reservations()
        free_earlier_agents()
        check_ram(*ram)
        viewer = Viewer() if request.render or request.eval_render else None
        evaluation_env = plan.make_env(cleanup, render=record or request.eval_render)
        layout = Layout(plan, request.cluster, request.render, cleanup)
        agent = cleanup.enter_context(contextlib.closing(plan.needs.build(plan.seed, request.gpu, learns=True)))
        estimate = check_ram(*ram)  # now with the libraries' own share
        if source:
            agent.inherit(source.content["agent"])
        if shown:
            agent.take_in(shown)
            shown.clear()
        experience = layout.connect(agent)

        cleanup.enter_context(stop.on_signals())
        if not request.resume:
            folder = _claim(folder, lock, cleanup)
        assert folder is not None
        logdir = logdir or LOGS / run_folder.run_name(folder)
        run = {**plan.describe(), **origin(plan, source, resumed)}
        description = {**first_description(request, source), **earlier, "record": record, "devices": agent.devices()}
        description["label"] = request.label or earlier.get("label")
        logs = cleanup.enter_context(contextlib.closing(_open_folder(folder, logdir, description, run)))
        _announce(plan, folder, logdir, estimate)

        watchers: list[Watcher] = [Recorder(folder, constants.RECORD_EPISODES, overwrite=True)] if record else []
        if viewer and request.eval_render:
            watchers.append(viewer)
        after_step: list[Callable[[Trainer], None]] = []
        if viewer and request.render:
            after_step.append(lambda _: viewer.show(layout.local_envs[0]))
        trainer = Trainer(
            experience,
            agent,
            constants.FINAL_STEP,
            evaluator=plan.make_evaluator(evaluation_env, watchers, plan.seed) if constants.EVAL_EPISODES else None,
            eval_interval=constants.EVAL_INTERVAL,
            logs=logs,
            checkpoints=Checkpoints(folder / "checkpoints", run, resumed.path if resumed else None),
            checkpoint_interval=constants.CHECKPOINT_INTERVAL,
            after_step=after_step,
            callbacks=[*request.callbacks, *([] if request.stop_at is None else [_stopping_at(request.stop_at)])],
        )
        if resumed:
            trainer.set_state(resumed.content)
            print(f"Resuming from step {trainer.counters.step}.")
        else:
            logs.board.set_state({})
        for opened in filter(None, (resumed, source)):
            opened.close()  # or its disk space would outlast its pruning
        if agent.session and not logs.board.get_state():
            logs.board.add_graph(agent.session.graph)
        _run(trainer, request, plan, folder, after_step, stop)
        return folder


def save_as_run(plan: Plan, state: State, request: Request) -> Path:
    """A new run that has made no step yet, and that starts from an agent's `state`."""
    folder = under(RESULTS, str(request.outdir))
    run_folder.check_vacant(folder)
    logdir = LOGS / run_folder.run_name(folder)
    check_writable(logdir, "logs")
    with contextlib.ExitStack() as cleanup:
        agent = cleanup.enter_context(contextlib.closing(plan.needs.build(plan.seed, request.gpu, learns=True)))
        agent.inherit(state)
        envs = [plan.make_env(cleanup) for _ in range(plan.envs)]
        _claim(folder, run_folder.locked, cleanup)
        run = {**plan.describe(), **origin(plan, plan.checkpoint, None)}
        description = {**first_description(request, plan.checkpoint), "record": False, "devices": agent.devices()}
        logs = cleanup.enter_context(contextlib.closing(_open_folder(folder, logdir, description, run)))
        Trainer(envs, agent, 0, plan.seed, logs=logs, checkpoints=Checkpoints(folder / "checkpoints", run)).start()
    return folder


def _stopping_at(score: float) -> Callback:
    return lambda event: event.kind == "evaluation" and event.reward >= score


def _open_folder(folder: Path, logdir: Path, description: State, run: State) -> RunLogs:
    owner = _board_owner(folder, logdir, description["created"])
    place = {"logdir": os.path.relpath(logdir.resolve(), folder.resolve()), "board_owner": owner}
    dump_constants(run["constants"], folder / "constants.json")
    write_json(folder / "run.json", {**description, **place, **run})
    return RunLogs(folder, TfBoardLogger(logdir, owner))


def _find_plan(request: Request, lock: Lock, cleanup: contextlib.ExitStack) -> tuple[Path | None, Plan, State]:
    """The run's folder if it is known yet, its plan, and the run.json of a resumed run."""
    if not request.resume:
        folder = under(RESULTS, request.outdir) if request.outdir else None
        if folder:
            run_folder.check_vacant(folder)
        else:
            check_writable(RESULTS, "--outdir")
        return folder, new_plan(request, open_source(request.load, cleanup) if request.load else None), {}
    folder = run_folder.find_run(request.resume)
    if request.outdir and under(RESULTS, request.outdir).resolve() != folder.resolve():
        raise UserError("--resume goes on in the run's own folder. Leave out --outdir, or branch off with --load.")
    check_writable(folder, "run")
    run_folder.check_contained(folder)
    cleanup.enter_context(lock(folder))
    plan = resumed_plan(request, folder, cleanup)
    reached = plan.checkpoint.content["step"] if plan.checkpoint else 0
    if plan.checkpoint:
        rows_to_keep(folder, plan.checkpoint.content["counters"])  # to refuse a broken log before anything is written
    if reached >= plan.constants.FINAL_STEP + plan.envs:
        raise UserError(f"{folder} is already at step {reached}. Give a larger --steps to extend it.")
    return folder, plan, run_folder.read_description(folder)


def _logdir(request: Request, folder: Path | None, earlier: State) -> Path | None:
    if request.logdir:
        return under(LOGS, request.logdir)
    if folder and earlier:
        logdir = Path(os.path.relpath((folder / earlier["logdir"]).resolve()))
        # The saved path could point anywhere. Only the run's own curves there show that the user chose it.
        if event_files(logdir, _board_owner(folder, logdir, earlier["created"])):
            return logdir
    if folder and earlier and folder.resolve() == Path.cwd().resolve():  # then logs/ came with the run
        for path in (LOGS, LOGS / run_folder.run_name(folder)):
            run_folder.check_no_link(path, "Name a folder with --logdir.")
    return LOGS / run_folder.run_name(folder) if folder else None


def _board_owner(folder: Path, logdir: Path, created: str) -> str:
    """Marks a run's event files. It survives moving results/ and logs/ together, but a copy of a run gets its own."""
    return xxhash.xxh32_hexdigest(os.fsencode(os.path.relpath(folder.resolve(), logdir.resolve()) + created))


def _claim(folder: Path | None, lock: Lock, cleanup: contextlib.ExitStack) -> Path:
    folder = folder or run_folder.new_timestamp_folder()
    run_folder.check_vacant(folder)
    cleanup.enter_context(lock(folder))
    run_folder.check_vacant(folder)  # another process may have come and gone in between
    return folder


def _announce(plan: Plan, folder: Path, logdir: Path, estimate: str) -> None:
    print(printable(f"Training {plan.agent} on {plan.env_name} ({plan.spec.describe()}), seed {plan.seed}."))
    plan.announce_protocol()
    print(f"RAM: {estimate}.")
    print(f"Results: {folder}")
    print(f"Curves: tensorboard --logdir {shlex.quote(str(logdir))}", flush=True)


def _run(trainer: Trainer, request: Request, plan: Plan, folder: Path, after_step: list[Any], stop: Stop) -> None:
    profiler = None
    if request.profile:
        from nec.run.profiler import Profiler

        profiler = Profiler(trainer.agent.session, folder / "timeline.json", plan.needs, trainer)
        after_step.append(profiler)
    stop.after(request.max_time)
    finished = trainer.start(stop)
    if profiler:
        print(profiler.report(trainer.counters))
    run = printable(" ".join([shlex.quote(str(folder)), *flags_to_name(plan.describe(), plan.declared)]))
    if finished:
        print(f"Finished at step {trainer.counters.step}. Film it with: --demo --record --load {run}")
    else:
        print(f"Stopped and saved at step {trainer.counters.step}. Go on with: --resume {run}")
