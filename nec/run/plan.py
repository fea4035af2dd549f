"""Works out what a request means, and checks it, before TensorFlow is imported or anything is written."""

from __future__ import annotations

import contextlib
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Sequence

from nec.config import Constants, Kind, Overrides, resolve_constants
from nec.config.files import read_constants
from nec.config.needs import Needs
from nec.config.presets import SHARED
from nec.config.rules import ADJUSTABLE, NOT_INHERITED, STRUCTURAL
from nec.core.errors import UserError
from nec.core.experience import Spec
from nec.core.state import State
from nec.env.actions import actions_of
from nec.env.atari import AtariEnv, parse_atari_id
from nec.env.frames import is_image
from nec.env.make import make_env, name_of
from nec.env.wrapper import EnvWrapper
from nec.registry import needs_of
from nec.run.request import Request
from nec.storage.checkpoint import Checkpoint
from nec.storage.checkpoints import checkpoint_files, open_latest
from nec.storage.run_folder import find_run, read_description
from nec.trainer.evaluator import Evaluator
from nec.trainer.watcher import Watcher

DEFAULT_ENV = "CartPole-v1"


@dataclass
class Plan:
    """All that decides a run's results."""

    agent: str
    env: Any
    seed: int
    envs: int
    constants: Constants
    spec: Spec
    atari_protocol: State | None
    reward_threshold: float | None
    checkpoint: Checkpoint | None  # to load or to resume

    @property
    def env_name(self) -> str:
        return name_of(self.env)

    @property
    def needs(self) -> Needs:
        return needs_of(self.spec, self.constants)

    def make_env(self, cleanup: contextlib.ExitStack, render: bool = False) -> EnvWrapper:
        return cleanup.enter_context(contextlib.closing(EnvWrapper.for_run(self.env, self.constants, render)))

    def make_evaluator(self, env: EnvWrapper, watchers: Sequence[Watcher]) -> Evaluator:
        constants = self.constants
        return Evaluator(
            env, constants.EVAL_EPISODES, self.seed, watchers, constants.EVAL_MAX_STEPS, constants.EVAL_IDLE_STEPS
        )

    def announce_protocol(self) -> None:
        if self.atari_protocol:
            sticky = self.constants.STICKY_ACTIONS
            print(f"Atari: STICKY_ACTIONS = {sticky:g}, 4 frames a step, up to 30 no-ops, raw scores.")

    def describe(self) -> State:
        """For run.json. Checkpoints store it too, with the constants."""
        return {
            "agent": self.agent,
            "env": self.env_name,
            "env_is_id": isinstance(self.env, str),
            "seed": self.seed,
            "envs": self.envs,
            "spec": asdict(self.spec),
            "atari_protocol": self.atari_protocol,
            "reward_threshold": self.reward_threshold,
        }


def open_source(name: Any, cleanup: contextlib.ExitStack) -> Checkpoint:
    """The checkpoint that --load names."""
    path = find_run(name, or_file=True)
    checkpoint = Checkpoint(path) if path.is_file() else open_latest(path / "checkpoints")
    cleanup.callback(checkpoint.close)
    return checkpoint


def new_plan(request: Request, checkpoint: Checkpoint | None) -> Plan:
    """For a new run or a demo. What the request leaves open comes from the checkpoint's run, if there is one."""
    saved = checkpoint.content["run"] if checkpoint else {}
    if checkpoint and request.agent not in (None, saved["agent"]):
        raise UserError(f"{checkpoint.path} holds a {saved['agent']} agent, not {request.agent}. Leave out --agent.")
    env = request.env if request.env is not None else _saved_env(saved) if saved else DEFAULT_ENV
    inherited = {name: value for name, value in saved.get("constants", {}).items() if name not in NOT_INHERITED}
    if saved and env != saved["env"]:
        inherited.pop("STICKY_ACTIONS")  # another id has its own meaning
        inherited.pop("ENV_KWARGS", None)
    agent = request.agent or saved.get("agent", "nec")
    return _checked_plan(agent, env, request.seed or 0, request.envs, request.overrides, inherited, checkpoint)


def resumed_plan(request: Request, folder: Path, cleanup: contextlib.ExitStack) -> Plan:
    """For --resume. With no checkpoint yet, the run was killed as it started, and starts again."""
    saved, checkpoint = read_description(folder), None
    has_logs = any(path.stat().st_size for path in folder.glob("*.json") if path.stem in ("train", "metrics"))
    if has_logs or checkpoint_files(folder / "checkpoints"):
        checkpoint = open_latest(folder / "checkpoints")
        cleanup.callback(checkpoint.close)
        saved = checkpoint.content["run"]
    path = folder / "constants.json"
    written = read_constants(path) if path.exists() or not checkpoint else {}
    original = {**SHARED, **saved.get("constants", written)}
    for name in ("agent", "env", "seed", "envs"):
        given = getattr(request, name)
        if isinstance(given, (str, int)) and given != saved[name]:
            raise UserError(f"{folder} runs with --{name} {saved[name]}, which --resume cannot change. Leave it out.")
    env = _saved_env(saved) if request.env is None else request.env
    inherited = {**original, **written}
    plan = _checked_plan(saved["agent"], env, saved["seed"], saved["envs"], request.overrides, inherited, checkpoint)
    for name, value in original.items():
        if name not in ADJUSTABLE and plan.constants[name] != value:
            raise UserError(
                f"{folder} has trained with {name} = {value!r}, and --resume cannot make it {plan.constants[name]!r}. "
                "Put it back, or start a new run from this one with --load."
            )
    return plan


def _saved_env(saved: State) -> str:
    if not saved["env_is_id"]:
        raise UserError(f"this run trained on a {saved['env']} object, not on an id. Give its environment again.")
    return saved["env"]


def _checked_plan(
    agent: str,
    env: Any,
    seed: int,
    envs: int | None,
    overrides: Overrides,
    inherited: State,
    checkpoint: Checkpoint | None,
) -> Plan:
    early = resolve_constants(agent, Kind(images=False), overrides, inherited)
    with contextlib.closing(make_env(env, keywords=early.ENV_KWARGS)) as sample:
        kind = Kind(early.PIXELS or is_image(sample.observation_space), actions_of(sample.action_space).continuous)
        if checkpoint and Spec.from_json(checkpoint.content["run"]["spec"]).is_image != kind.images:
            raise _mismatch(checkpoint, "images" if kind.images else "vectors")
        constants = resolve_constants(agent, kind, overrides, inherited)
        protocol = _atari_protocol(env, sample, constants)
        threshold = getattr(getattr(sample, "spec", None), "reward_threshold", None)
    with contextlib.closing(EnvWrapper.for_run(env, constants)) as wrapped:
        spec = wrapped.spec
    envs = envs or max(constants.COL_WORKERS, constants.ENV_PROCESSES, 1)
    plan = Plan(agent, env, seed, envs, constants, spec, protocol, threshold and float(threshold), checkpoint)
    plan.needs.check()
    _check_loop(constants, envs)
    if checkpoint:
        _check_fit(plan, checkpoint)
    return plan


def _atari_protocol(env: Any, sample: Any, constants: Constants) -> State | None:
    """Also settles STICKY_ACTIONS."""
    if not isinstance(sample, AtariEnv):
        if constants.STICKY_ACTIONS:
            raise UserError("STICKY_ACTIONS is for Atari games only. Use --set STICKY_ACTIONS=None.")
        return None
    if constants.ACTION_REPEAT > 1:
        raise UserError("an Atari game already holds each action for 4 frames. Use --set ACTION_REPEAT=1.")
    if constants.STICKY_ACTIONS is None or not (isinstance(env, str) and parse_atari_id(env)):
        constants["STICKY_ACTIONS"] = sample.sticky_actions
    return {**sample.protocol, "sticky_actions": constants.STICKY_ACTIONS}


def _check_loop(constants: Constants, envs: int) -> None:
    for name in {*constants.INFO_KEYWORDS} & {"reward", "step", "episode", "length"}:
        raise UserError(f"INFO_KEYWORDS has {name!r}, which train.json already uses. Give that field another name.")
    if constants.COL_WORKERS and constants.ENV_PROCESSES:
        raise UserError("--col-workers and ENV_PROCESSES both spread the environments. Choose one.")
    workers = constants.COL_WORKERS or constants.ENV_PROCESSES
    if workers > envs:
        raise UserError(f"{workers} workers cannot share {envs} environments. Use --envs {workers} or more.")
    if constants.get("GRAD_WORKERS", 0) > constants.BATCH_SIZE:
        raise UserError(f"{constants.GRAD_WORKERS} gradient workers cannot share a batch. Raise BATCH_SIZE.")


def _mismatch(checkpoint: Checkpoint, found: str) -> UserError:
    saved = checkpoint.content["run"]
    return UserError(
        f"{checkpoint.path} is for {saved['env']}, with {Spec.from_json(saved['spec']).describe()}, "
        f"but this environment has other observations or actions: {found}. Leave out --env, or load another run."
    )


def _check_fit(plan: Plan, checkpoint: Checkpoint) -> None:
    saved = checkpoint.content["run"]
    for name in STRUCTURAL:
        if plan.constants.get(name) != saved["constants"].get(name):
            raise UserError(
                f"{checkpoint.path} was trained with {name} = {saved['constants'][name]!r}, "
                f"so it cannot be loaded with {plan.constants[name]!r}. Leave {name} as it was."
            )
    if plan.spec != replace(Spec.from_json(saved["spec"]), components=plan.spec.components):
        raise _mismatch(checkpoint, plan.spec.describe())
    plan.needs.check_saved(saved, checkpoint.content["agent"])
