"""Works out what a request means, and checks it, before TensorFlow is imported or anything is written."""

from __future__ import annotations

import contextlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Sequence

from nec.checkpoint import Checkpoint
from nec.checkpoints import checkpoint_files, open_latest
from nec.config import Constants, Overrides, resolve_constants
from nec.config.files import read_constants
from nec.config.rules import ADJUSTABLE, STRUCTURAL
from nec.env.atari import AtariEnv, parse_atari_id
from nec.env.frames import is_image
from nec.env.make import CannotRender, make_env
from nec.env.wrapper import EnvWrapper, action_numbers
from nec.errors import UserError
from nec.experience import Spec
from nec.request import Request
from nec.run_folder import find_run, read_description
from nec.state import State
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
        return self.env if isinstance(self.env, str) else getattr(self.env, "__name__", type(self.env).__name__)

    def make_env(self, cleanup: contextlib.ExitStack, render: bool = False) -> EnvWrapper:
        env = _wrapped(make_env(self.env, self.constants.STICKY_ACTIONS, render), self.constants)
        cleanup.callback(env.close)
        modes = getattr(env.env, "metadata", {}).get("render_modes") or ["rgb_array"]
        if render and not ("rgb_array" in modes and getattr(env.env, "render_mode", None) == "rgb_array"):
            raise CannotRender(self.env_name)
        return env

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

    @property
    def loaded_sizes(self) -> list[int]:
        """The entries in each of the checkpoint's memories."""
        memories = self.checkpoint.content["agent"]["weights"]["memories"] if self.checkpoint else []
        return [len(memory["values"]) for memory in memories]


def _wrapped(env: Any, constants: Constants) -> EnvWrapper:
    return EnvWrapper(env, constants.STATE_WINDOW, constants.IMAGE_SIZE, constants.LIFE_ENDS_RETURN)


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
    inherited = dict(saved.get("constants", {}))
    if saved and env != saved["env"]:
        inherited.pop("STICKY_ACTIONS")  # another id has its own meaning
    agent = request.agent or saved.get("agent", "nec")
    return _checked_plan(agent, env, request.seed or 0, request.envs or 1, request.overrides, inherited, checkpoint)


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
    original = saved.get("constants", written)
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
    envs: int,
    overrides: Overrides,
    inherited: State,
    checkpoint: Checkpoint | None,
) -> Plan:
    with contextlib.closing(make_env(env)) as sample:
        action_numbers(sample.action_space)
        for_images = is_image(sample.observation_space)
        if checkpoint and Spec.from_json(checkpoint.content["run"]["spec"]).is_image != for_images:
            raise _mismatch(checkpoint, "images" if for_images else "vectors")
        constants = resolve_constants(agent, for_images, overrides, inherited)
        spec, protocol = _wrapped(sample, constants).spec, None
        if isinstance(sample, AtariEnv):
            atari_id = parse_atari_id(env) if isinstance(env, str) else None
            if constants.STICKY_ACTIONS is None or atari_id is None:
                constants["STICKY_ACTIONS"] = sample.sticky_actions
            protocol = {**sample.protocol, "sticky_actions": constants.STICKY_ACTIONS}
        elif constants.STICKY_ACTIONS:
            raise UserError("STICKY_ACTIONS is for Atari games only. Use --set STICKY_ACTIONS=None.")
        threshold = getattr(getattr(sample, "spec", None), "reward_threshold", None)
    plan = Plan(agent, env, seed, envs, constants, spec, protocol, threshold and float(threshold), checkpoint)
    if checkpoint:
        _check_fit(plan, checkpoint)
    return plan


def _mismatch(checkpoint: Checkpoint, found: str) -> UserError:
    saved = checkpoint.content["run"]
    return UserError(
        f"{checkpoint.path} is for {saved['env']}, with {Spec.from_json(saved['spec']).describe()}, "
        f"but this environment has other observations or actions: {found}. Leave out --env, or load another run."
    )


def _check_fit(plan: Plan, checkpoint: Checkpoint) -> None:
    saved = checkpoint.content["run"]
    for name in STRUCTURAL:
        if plan.constants[name] != saved["constants"][name]:
            raise UserError(
                f"{checkpoint.path} was trained with {name} = {saved['constants'][name]!r}, "
                f"so it cannot be loaded with {plan.constants[name]!r}. Leave {name} as it was."
            )
    if plan.spec != Spec.from_json(saved["spec"]):
        raise _mismatch(checkpoint, plan.spec.describe())
    if max(plan.loaded_sizes) > plan.constants.DND_CAPACITY:
        raise UserError(
            f"{checkpoint.path} has a memory of {max(plan.loaded_sizes):,} entries. Raise DND_CAPACITY to that."
        )
