"""Plays a saved agent."""

from __future__ import annotations

import contextlib
import statistics
from pathlib import Path
from typing import Any

from nec.core.agent import Agent
from nec.core.errors import UserError
from nec.core.files import check_writable
from nec.core.ram import check_ram, free_earlier_agents
from nec.core.seeds import Stream, derive_seed
from nec.core.stopping import Stop
from nec.env.make import CannotRender
from nec.episodic.explain.recorder import ExplanationRecorder
from nec.run.plan import Plan, new_plan, open_source
from nec.run.request import Request
from nec.run.segment_keeper import SegmentKeeper
from nec.storage import run_folder
from nec.storage.run_folder import RESULTS, under
from nec.trainer.recorder import Recorder
from nec.trainer.viewer import Viewer
from nec.trainer.watcher import Watcher


def load_agent(plan: Plan, gpu: int | None, with_replay: bool = False) -> Agent:
    """The agent in a plan's checkpoint. The replay holds what the agent saw, which only explanations need."""
    assert plan.checkpoint is not None
    state = plan.checkpoint.content["agent"]
    free_earlier_agents()
    check_ram({}, plan.needs.reservations())
    agent = plan.needs.build(plan.seed, gpu, learns=False)
    agent.inherit(state if with_replay and plan.needs.explains else {"weights": state["weights"]})
    return agent


def check_explainable(plan: Plan) -> None:
    if not plan.needs.explains:
        raise UserError(
            f"{plan.agent} has no memories to explain a decision with, or to edit. Only episodic control has."
        )


def demo(request: Request, stop: Stop) -> None:
    """Play EVAL_EPISODES games. Videos and segments are all that is written."""
    with contextlib.ExitStack() as cleanup:
        checkpoint = open_source(request.load, cleanup)
        plan = new_plan(request, checkpoint)
        if not plan.constants.EVAL_EPISODES:
            if "EVAL_EPISODES" in request.overrides.values:
                raise UserError("EVAL_EPISODES is 0, which leaves --demo nothing to play. Raise it.")
            plan.constants["EVAL_EPISODES"] = 10  # the run merely did not evaluate while it trained
        folder = _demo_folder(request, checkpoint.path)
        if request.explain:
            check_explainable(plan)
        films = request.record or request.explain
        if films:
            check_writable(folder, "--outdir")
            if not request.outdir:
                run_folder.check_no_link(folder, "Name a folder with --outdir.")
        watchers: list[Watcher] = [Viewer()] if request.render or request.eval_render else []
        renders = films or bool(watchers)
        options = {"screens": True} if request.segments else {}
        try:
            env = plan.make_env(cleanup, renders, **options)
        except CannotRender:
            if request.record or watchers:
                raise
            env, renders = (
                plan.make_env(cleanup, **options),
                False,
            )  # an explanation is worth having without the game's picture
        keeper = (
            SegmentKeeper(Path(request.segments).expanduser(), plan.spec, plan.constants) if request.segments else None
        )
        watchers += [keeper] if keeper else []
        agent: Any = cleanup.enter_context(
            contextlib.closing(load_agent(plan, request.gpu, with_replay=request.explain))
        )
        if request.record:
            watchers.append(Recorder(folder, plan.constants.RECORD_EPISODES))
        if request.explain:
            watchers.append(ExplanationRecorder(agent, folder, plan.constants.RECORD_EPISODES, renders))
        plan.announce_protocol()
        cleanup.enter_context(stop.on_signals())
        stop.after(request.max_time)
        rewards = []
        seed = derive_seed(plan.seed, Stream.DEMO)  # not evaluation's games, whose luck has picked best.ckpt
        for game in plan.make_evaluator(env, watchers, seed).games(agent, checkpoint.content["step"], stop):
            rewards.append(game.reward)
            print(f"game {len(rewards)}: reward {round(game.reward, 10)} in {game.length} steps", flush=True)
        if keeper:
            print(keeper.write())
        if films:
            print(f"Videos: {folder}")
        if rewards:
            print(f"mean reward: {statistics.mean(rewards)}")


def _demo_folder(request: Request, checkpoint: Path) -> Path:
    if request.outdir:
        return under(RESULTS, request.outdir)
    run = checkpoint.absolute().parent.parent
    return (run if run_folder.is_run(run) else checkpoint.parent) / "demo"
