import collections
import copy

import nec
from nec.config import Overrides
from nec.parallel.envs import shares_of
from nec.parallel.gradients import GradientHost
from nec.parallel.rollouts import RolloutHost, Rollouts
from nec.parallel.worker import Host, Lost, Worker
from nec.run.plan import new_plan
from nec.run.request import Request
from tests.helpers import tiny


class InlineWorker(Worker):
    """Runs in this process, on a clock of its own: each call takes it `slowness`. It dies at the calls in `deaths`."""

    now = 0

    def __init__(self, build, slowness=1, deaths=()):
        self.slowness, self.deaths, self.calls, self._free_at = slowness, deaths, 0, 0
        super().__init__("a worker", build, timeout=60)

    def _start(self):
        self.host, self._replies = Host(self._build), collections.deque()

    def _send(self, call):
        self.calls += 1
        self._free_at = max(self._free_at, InlineWorker.now) + self.slowness
        reply = None if self.calls in self.deaths else copy.deepcopy(self.host.call(*copy.deepcopy(call)))
        self._replies.append((self._free_at, reply))

    def _receive(self, timeout):
        done_at, reply = self._replies.popleft()
        InlineWorker.now = max(InlineWorker.now, done_at)
        if reply is None:
            raise Lost("died")
        return reply

    @classmethod
    def _ready(cls, workers, timeout):
        return [min(workers, key=lambda worker: worker._replies[0][0])]

    def close(self):
        pass


def with_collectors(env, agent, envs, workers, **constants):
    """A trainer, and its workers. Each item of `workers` is the options of one."""
    plan = new_plan(Request(env, agent, envs=envs, overrides=Overrides(None, tiny(agent, **constants))), None)
    learner = nec.make_agent(plan.spec, plan.constants)
    started = [
        InlineWorker(lambda share=share: RolloutHost(plan.env_maker, plan.constants, share, 0), **options)
        for share, options in zip(shares_of(envs, len(workers)), workers)
    ]
    return nec.Trainer(Rollouts(started, learner, plan.constants, envs), learner, 10**6), started


def gradient_workers(agent, *slownesses):
    return [InlineWorker(lambda: GradientHost(agent.spec, agent.constants), slowness) for slowness in slownesses]
