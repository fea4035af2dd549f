"""Runs many runs, a few at a time. The same requests again skip what is finished and resume the rest."""

from __future__ import annotations

import collections
import contextlib
import functools
import os
import shlex
import sys
import threading
from pathlib import Path
from typing import Any, Callable, NamedTuple, Sequence

from nec.config import Constants
from nec.config.constant import INCIDENTAL, tagged
from nec.config.resolve import first_change
from nec.core.errors import RunError, UserError
from nec.core.files import check_writable
from nec.core.ram import check_ram, machine_bytes
from nec.core.stopping import Stop
from nec.log import read_lines
from nec.run.fit import other_task
from nec.run.plan import Plan, new_plan, open_source
from nec.run.request import Request
from nec.storage import run_folder
from nec.storage.checkpoint import Checkpoint, DamagedCheckpoint
from nec.storage.checkpoints import checkpoint_files, record_of, step_of
from nec.study.runs import code_name
from nec.study.worker import Worker, output_path
from nec.trainer.progress import Progress

POLL_SECONDS = 0.5
LIBRARY_BYTES = 1e9  # TensorFlow and the rest, in each worker


class Job(NamedTuple):
    request: Request
    constants: Constants
    ram: float

    @property
    def folder(self) -> Path:
        return Path(str(self.request.outdir))

    def steps_done(self) -> int:
        return min(_last_step(self.folder / "metrics.json"), self.constants.FINAL_STEP)

    def is_finished(self) -> bool:
        last = next(iter(checkpoint_files(self.folder / "checkpoints")), None)
        saved = step_of(last) if last else 0
        evaluated = _last_step(self.folder / "evaluation.json") if self.constants.EVAL_EPISODES else saved
        if last is None or min(saved, evaluated) < self.constants.FINAL_STEP:
            return False
        return _is_sound(last, last.lstat().st_mtime_ns)


@functools.lru_cache(maxsize=None)
def _is_sound(checkpoint: Path, _modified: int) -> bool:
    try:
        Checkpoint(checkpoint).close()
    except DamagedCheckpoint:
        return False
    return True


def _last_step(log: Path) -> int:
    return max((line["step"] for line in read_lines(log)), default=0)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def sweep(
    study: Path, requests: Sequence[Request], stop: Stop, at_once: int | None = None, cluster: str | None = None
) -> bool:
    """Returns whether no run failed."""
    check_writable(study, "--outdir")
    if run_folder.is_run(study):
        raise UserError(f"{study} holds a single run. Choose another --outdir.")
    jobs, failures = _plan_jobs(requests, bool(cluster))
    with contextlib.ExitStack() as cleanup:
        make_worker: Callable[[], Any] = Worker
        if cluster:
            from nec.parallel import cluster as ray_cluster
            from nec.study.cluster_worker import ClusterWorker

            cpus = ray_cluster.connect(cluster, [{"num_cpus": 1, "num_gpus": 0}], cleanup)
            make_worker, at_once = ClusterWorker, min(at_once or cpus, cpus)
        cleanup.enter_context(stop.on_signals())
        cleanup.enter_context(run_folder.locked(study))
        waiting = [job for job in jobs if not job.is_finished()]
        fitting = len(waiting) if cluster else int(machine_bytes() // max((job.ram for job in waiting), default=1))
        at_once = min(at_once or cores(), max(fitting, 1), len(waiting))
        print(f"{len(requests)} runs in {study}: {len(jobs) - len(waiting)} already finished, {at_once} at a time.")
        if waiting:
            failures.update(_Pool(waiting, stop, make_worker).run(at_once))
    for name, problem in failures.items():
        print(f"failed: {name}: {problem}", file=sys.stderr)
    finished = sum(job.is_finished() for job in jobs)
    print(f"{finished} of {len(requests)} runs are finished, and {len(failures)} failed.")
    if finished < len(requests):
        print("The same command goes on with the rest.")
    print(f"Compare them with: nec compare {shlex.quote(str(study))} --out {shlex.quote(str(study / 'report'))}")
    return not failures


def _plan_jobs(requests: Sequence[Request], on_cluster: bool) -> tuple[list[Job], dict[str, str]]:
    """A mistake in any request is refused before the first run starts."""
    jobs, failures = [], {}
    plans: dict[str, Plan] = {}  # seeds share theirs
    with contextlib.ExitStack() as cleanup:
        source = open_source(requests[0].load, cleanup) if requests[0].load else None
        for request in requests:
            folder, setting = Path(str(request.outdir)), repr((request.env, request.agent, request.overrides))
            try:
                plan = plans[setting] = plans.get(setting) or new_plan(request, source)
            except RunError as error:
                failures[folder.name] = str(error)
                continue
            plan.needs.check_training(plan.envs, is_new=not run_folder.is_run(folder))
            needs = plan.needs.footprint()
            if not on_cluster:
                check_ram(needs, {})
            elif plan.constants.COL_WORKERS or plan.constants.get("GRAD_WORKERS"):
                raise UserError("on a cluster, each of a sweep's runs is one worker. Leave out the worker flags.")
            for path in (folder, output_path(request)):
                run_folder.check_no_link(path, "Put a copy of its content in its place.")
            if run_folder.is_run(folder):
                _check_unchanged(folder, request, plan, source)
            jobs.append(Job(request, plan.constants, LIBRARY_BYTES + sum(needs.values())))
    return jobs, failures


def _check_unchanged(folder: Path, request: Request, plan: Plan, source: Checkpoint | None) -> None:
    """Or its result would pass for one with the new settings, files or code."""
    run_folder.check_contained(folder)
    saved, declared = record_of(folder), plan.declared
    names = [name for name in declared if name != "FINAL_STEP" and name not in tagged(declared, INCIDENTAL)]
    change = first_change(saved["constants"], plan.constants, declared, names) or other_task(saved, plan)
    pairs = {
        "--agent": (saved["agent"], plan.agent),
        "--env": (saved["env"], plan.env),
        "--envs": (saved["envs"], plan.envs),
        "--label": (saved.get("label"), request.label or saved.get("label")),
        "--record": (saved.get("record", False), request.record or saved.get("record", False)),
    }
    if "--load" not in saved.get("inputs", {}):  # otherwise its content says more than its path
        pairs["--load"] = saved["load"], source and str(source.path.absolute())
    inputs = plan.inputs(source)
    pairs.update(
        {f"the content of {name}": (digest, inputs.get(name)) for name, digest in saved.get("inputs", {}).items()}
    )
    for revision in filter(None, saved.get("revisions", [])[-1:]):
        pairs["the code"] = code_name(revision), code_name(plan.revision())
    reached = max(map(step_of, checkpoint_files(folder / "checkpoints")), default=0)
    if reached >= plan.constants.FINAL_STEP + plan.envs:
        pairs["--steps"] = reached, plan.constants.FINAL_STEP
    changes = [f"{name} {before}, not {now}" for name, (before, now) in pairs.items() if before != now]
    if change or changes:
        raise UserError(f"{folder} was run with {change or changes[0]}. Choose another --outdir, or a new --label.")


class _Pool:
    """One thread per worker process hands out the jobs, while the main thread shows the progress."""

    def __init__(self, jobs: list[Job], stop: Stop, make_worker: Callable[[], Worker]) -> None:
        self._jobs, self._stop, self._make_worker = jobs, stop, make_worker
        self._waiting = collections.deque(jobs)
        self._workers: list[Worker] = []
        self._running: dict[str, Job] = {}
        self._ended: collections.deque[tuple[Job, str | None]] = collections.deque()

    def run(self, at_once: int) -> dict[str, str]:
        failures, ended = {}, 0
        done = {job.folder.name: job.steps_done() for job in self._jobs}
        progress = Progress(sum(done.values()), sum(job.constants.FINAL_STEP for job in self._jobs))
        threads = [threading.Thread(target=self._serve, daemon=True) for _ in range(at_once)]
        for thread in threads:
            thread.start()
        while threads or self._ended:
            if threads:
                threads[0].join(POLL_SECONDS)
                threads = [thread for thread in threads if thread.is_alive()]
            if self._stop():
                for worker in self._workers:
                    worker.stop()
            done.update({name: job.steps_done() for name, job in self._running.copy().items()})
            while self._ended:
                job, problem = self._ended.popleft()
                ended, done[job.folder.name] = ended + 1, job.constants.FINAL_STEP
                progress.say(
                    f"{job.folder.name}: {'failed' if problem else 'done' if job.is_finished() else 'stopped'}"
                )
                if problem:
                    failures[job.folder.name] = f"{problem} (see {output_path(job.request)})"
            progress.update(sum(done.values()), f"{ended}/{len(self._jobs)} runs, {len(failures)} failed")
        progress.close()
        return failures

    def _serve(self) -> None:
        while self._waiting and not self._stop():
            with contextlib.closing(self._make_worker()) as worker:
                self._workers.append(worker)
                while worker.is_alive and not self._stop():
                    try:
                        job = self._waiting.popleft()
                    except IndexError:
                        return
                    self._running[job.folder.name] = job
                    problem = worker.train(job.request)
                    if not (problem or job.request.max_time is not None or self._stop() or job.is_finished()):
                        problem = "its logs end before its last checkpoint. Delete its folder to run it anew"
                    del self._running[job.folder.name]
                    if not self._stop():
                        self._ended.append((job, problem))
