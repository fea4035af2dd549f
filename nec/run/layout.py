"""Where a run's environments are stepped, and where its gradients are computed."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Callable

import cloudpickle

from nec.core.errors import UserError
from nec.env.group import LocalEnvs
from nec.parallel.envs import HostedEnvs, SpreadEnvs, shares_of
from nec.parallel.process import ProcessWorker
from nec.parallel.rollouts import RolloutHost, Rollouts
from nec.parallel.worker import Worker
from nec.registry import is_importable
from nec.run.plan import Plan
from nec.trainer.collector import Collector, Source


class Layout:
    """Starts the workers, so that they import their libraries while this process imports its own."""

    def __init__(self, plan: Plan, cluster: str | None, renders: bool, cleanup: contextlib.ExitStack) -> None:
        self._plan, self._cleanup, constants = plan, cleanup, plan.constants
        collectors, graders = constants.COL_WORKERS, constants.get("GRAD_WORKERS", 0)
        hosts = collectors or constants.ENV_PROCESSES
        if renders and hosts:
            raise UserError("--render cannot show an environment in another process. Use --eval-render.")
        if cluster and not (collectors or graders):
            raise UserError("--cluster has nothing to run. Add --col-workers N or --grad-workers N.")
        if hosts:
            _check_sendable(plan.env)
        self.local_envs = [
            plan.make_env(cleanup, renders and not number) for number in range(0 if hosts else plan.envs)
        ]
        self._has_copies = bool(collectors) and constants.COL_COMMUNICATION != "lockstep"
        if (self._has_copies or graders) and not is_importable(plan.agent):
            raise UserError(f"workers cannot import the agent {plan.agent}. Move its class to the top of a module.")
        make_host: Callable[..., Worker] = ProcessWorker
        if collectors or graders:
            from nec.parallel import cluster as ray_cluster

            demands = [constants.COL_WORKER_RESOURCES] * collectors + [constants.get("GRAD_WORKER_RESOURCES")] * graders
            ray_cluster.connect(cluster, demands, cleanup)
            if collectors:
                make_host = functools.partial(ray_cluster.RayWorker, resources=constants.COL_WORKER_RESOURCES)
        self._hosts = [
            self._started(make_host, f"collector {number}", self._host_for(share))
            for number, share in enumerate(shares_of(plan.envs, hosts) if hosts else ())
        ]
        self._graders = [
            self._started(
                functools.partial(ray_cluster.RayWorker, resources=constants.GRAD_WORKER_RESOURCES),
                f"gradient worker {number}",
                functools.partial(_gradient_host, plan.spec, constants),
            )
            for number in range(graders)
        ]

    def _host_for(self, share: list[int]) -> Callable[[], Any]:
        plan = self._plan
        if self._has_copies:
            return functools.partial(RolloutHost, plan.env_maker, plan.constants, share, plan.seed)
        return functools.partial(HostedEnvs, plan.env_maker, len(share))

    def _started(self, make: Callable[..., Worker], name: str, build: Callable[[], Any]) -> Worker:
        worker = self._cleanup.enter_context(contextlib.closing(make(name, build, self._plan.constants.WORKER_TIMEOUT)))
        worker.ask("pid")
        return worker

    def connect(self, agent: Any) -> Source:
        plan = self._plan
        for worker in (*self._hosts, *self._graders):
            print(f"Started {worker.name} as process {worker.answer()}.", flush=True)
        if self._graders:
            from nec.parallel.gradients import AsynchronousGradients, SynchronousGradients

            is_synchronous = plan.constants.GRAD_COMMUNICATION == "synchronous"
            agent.compute_elsewhere = (SynchronousGradients if is_synchronous else AsynchronousGradients)(
                self._graders, agent
            )
        if self._has_copies:
            return Rollouts(self._hosts, agent, plan.constants, plan.envs)
        return Collector(
            SpreadEnvs(self._hosts, plan.envs) if self._hosts else LocalEnvs(self.local_envs), agent, plan.seed
        )


def _check_sendable(env: Any) -> None:
    try:
        cloudpickle.dumps(env)
    except Exception as error:
        raise UserError(
            f"this environment cannot be sent to a worker: {error}. Pass a function that makes it."
        ) from error


def _gradient_host(*arguments: Any) -> Any:
    from nec.parallel.gradients import GradientHost  # which imports TensorFlow

    return GradientHost(*arguments)
