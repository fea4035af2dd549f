"""Works out what a request means, and checks it, before TensorFlow is imported or anything is written."""

from __future__ import annotations

import contextlib
import functools
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Callable, Sequence

import xxhash

from nec import registry
from nec.config import Constants, Kind, Overrides
from nec.config.constant import ADJUSTABLE, FILE, INCIDENTAL, NOT_INHERITED, Declared, tagged
from nec.config.files import read_constants
from nec.config.needs import Needs
from nec.config.resolve import first_change
from nec.core.errors import UserError, printable
from nec.core.experience import Spec
from nec.core.revision import digest_of, revision
from nec.core.state import State
from nec.env.actions import actions_of
from nec.env.atari import AtariEnv, parse_atari_id
from nec.env.description import code_of
from nec.env.frames import spaces_read
from nec.env.images import check_not_stacked
from nec.env.layers import layers_of
from nec.env.make import as_source, is_known, keywords_taken, make_env
from nec.env.original import Original
from nec.env.reading import Wishes
from nec.env.survey import survey
from nec.env.wrapper import EnvWrapper
from nec.run import trust
from nec.run.fit import check_fit, is_same_id, loaded_reading, loaded_wishes, mismatch, other_task
from nec.run.request import Request
from nec.storage.checkpoint import Checkpoint
from nec.storage.checkpoints import checkpoint_files, open_latest, record_of
from nec.storage.run_folder import find_run
from nec.trainer.evaluator import Evaluator
from nec.trainer.watcher import Watcher

DEFAULT_ENV = "CartPole-v1"


@dataclass
class Plan:
    """All that decides a run's results."""

    env: Any  # an id, or a function that makes the environment
    seed: int
    envs: int
    constants: Constants
    spec: Spec
    task: State  # its identity
    reading: State  # how its observations become frames
    atari_protocol: State | None
    reward_threshold: float | None
    checkpoint: Checkpoint | None  # to load or to resume

    @property
    def agent(self) -> str:
        return self.constants.agent

    @property
    def env_name(self) -> str:
        return self.env if isinstance(self.env, str) else self.task["name"]

    @property
    def needs(self) -> Needs:
        return registry.needs_of(self.spec, self.constants)

    @property
    def declared(self) -> Declared:
        return registry.declared_by(self.agent, self.constants)

    @property
    def env_maker(self) -> Callable[..., EnvWrapper]:
        """It can be sent to a worker."""
        options: dict[str, Any] = {"reading": self.reading, "screens": self.needs.wants_screens}
        return functools.partial(EnvWrapper.for_run, self.env, self.constants, **options)

    def make_env(self, cleanup: contextlib.ExitStack, render: bool = False, **options: Any) -> EnvWrapper:
        return cleanup.enter_context(contextlib.closing(self.env_maker(render, **options)))

    def make_evaluator(self, env: EnvWrapper, watchers: Sequence[Watcher], seed: int) -> Evaluator:
        constants = self.constants
        return Evaluator(
            env, constants.EVAL_EPISODES, seed, watchers, constants.EVAL_MAX_STEPS, constants.EVAL_IDLE_STEPS
        )

    def announce_protocol(self) -> None:
        if self.reading.get("left_out"):
            members = ", ".join(f"observation{name}" for name in self.reading["left_out"])
            print(printable(f"Left out of the features: {members}."))
        for name, player in self.reading.get("players", {}).items():
            print(printable(f"observation{name} is also read around its player, in plane {player['plane']}."))
        if self.atari_protocol:
            sticky = self.constants.STICKY_ACTIONS
            print(f"Atari: STICKY_ACTIONS = {sticky:g}, 4 frames a step, up to 30 no-ops, raw scores.")

    def describe(self) -> State:
        """For run.json and for checkpoints."""
        return {
            "agent": self.agent,
            "env": self.env_name,
            "env_is_id": isinstance(self.env, str),
            "seed": self.seed,
            "envs": self.envs,
            "spec": asdict(self.spec),
            "task": self.task,
            "reading": self.reading,
            "atari_protocol": self.atari_protocol,
            "reward_threshold": self.reward_threshold,
            "constants": self.constants,
        }

    def revision(self) -> State:
        """This package's, and a digest of the user's own environment and parts."""
        chosen = [each.rule.find(self.constants[name]) for name, each in self.declared.items() if each.rule.find]
        classes = [each for each in (self.needs.agent, type(self.needs), *chosen) if isinstance(each, type)]
        return {**revision(), "own_code": self.task["code"] + code_of(classes)}

    def inputs(self, source: Checkpoint | None) -> dict[str, str]:
        """A digest of each file that a new run learns from, since another may take its path."""
        paths = {name: Path(self.constants[name] or "").expanduser() for name in tagged(self.declared, FILE)}
        digests = {name: digest_of(path) for name, path in paths.items() if path.is_file()}
        for name, path in paths.items():
            if self.constants[name] and path.is_dir():
                parts = "".join(digest_of(each) for each in sorted(path.rglob("*")) if each.is_file())
                digests[name] = xxhash.xxh3_64_hexdigest(parts.encode())
        return {**digests, "--load": source.checksum} if source else digests


def open_source(name: Any, cleanup: contextlib.ExitStack) -> Checkpoint:
    """The checkpoint that --load names."""
    path = find_run(name, or_file=True)
    checkpoint = Checkpoint(path) if path.is_file() else open_latest(path / "checkpoints")
    cleanup.callback(checkpoint.close)
    return checkpoint


def new_plan(request: Request, checkpoint: Checkpoint | None) -> Plan:
    """For a new run or a demo. What the request leaves open comes from the checkpoint's run, if there is one."""
    seed, overrides = request.seed or 0, request.overrides
    if not checkpoint:
        env = DEFAULT_ENV if request.env is None else as_source(request.env)
        return _checked_plan(request.agent or "nec", env, seed, request.envs, overrides, {}, None)
    saved = checkpoint.content["run"]
    if request.agent not in (None, saved["agent"]):
        raise UserError(f"{checkpoint.path} holds a {saved['agent']} agent, not {request.agent}. Leave out --agent.")
    agent = request.agent or trust.saved_agent(saved)
    env = trust.saved_env(saved) if request.env is None else as_source(request.env)
    own_to_it = tagged(registry.declared_by(agent), NOT_INHERITED)
    inherited = {name: value for name, value in saved["constants"].items() if name not in own_to_it}
    is_its_id = isinstance(env, str) and is_same_id(env, saved["env"])
    if not is_its_id:
        inherited.pop("STICKY_ACTIONS")  # another id has its own meaning
        keywords = inherited.pop("ENV_KWARGS", {})
        if not isinstance(env, (str, Original)) and keywords_taken(env, keywords) == set(keywords):
            inherited["ENV_KWARGS"] = keywords
    if is_its_id or not isinstance(env, str):
        inherited.update(registry.needs_type(agent).continued(inherited, checkpoint.content))
    return _checked_plan(agent, env, seed, request.envs, overrides, inherited, checkpoint)


def resumed_plan(request: Request, folder: Path, cleanup: contextlib.ExitStack) -> Plan:
    """For --resume. With no checkpoint yet, the run was killed as it started, and starts again."""
    checkpoint = None
    has_logs = any(path.stat().st_size for path in folder.glob("*.json") if path.stem in ("train", "metrics"))
    if has_logs or checkpoint_files(folder / "checkpoints"):
        checkpoint = open_latest(folder / "checkpoints")
        cleanup.callback(checkpoint.close)
    saved = checkpoint.content["run"] if checkpoint else record_of(folder)
    for name in ("agent", "env", "seed", "envs"):
        given = getattr(request, name)
        is_same = given == saved[name] or (name == "env" and is_same_id(str(given), saved[name]))
        if isinstance(given, (str, int)) and not is_same:
            raise UserError(f"{folder} runs with --{name} {saved[name]}, which --resume cannot change. Leave it out.")
    agent = request.agent or trust.saved_agent(saved)
    env = trust.saved_env(saved) if request.env is None else as_source(request.env)
    path = folder / "constants.json"
    inherited = {**saved["constants"], **(read_constants(path) if path.exists() else {})}
    plan = _checked_plan(agent, env, saved["seed"], saved["envs"], request.overrides, inherited, checkpoint, True)
    declared = plan.declared
    fixed = [name for name in declared if name not in tagged(declared, ADJUSTABLE, INCIDENTAL)]
    change = first_change(saved["constants"], plan.constants, declared, fixed) or other_task(saved, plan)
    if change:
        raise UserError(
            f"{folder} has trained with {change}, and --resume cannot change that. "
            "Put it back, or start a new run from this one with --load."
        )
    return plan


def _checked_plan(
    agent: str,
    env: Any,
    seed: int,
    envs: int | None,
    overrides: Overrides,
    inherited: State,
    checkpoint: Checkpoint | None,
    is_resumed: bool = False,
) -> Plan:
    early = registry.constants_for(agent, Kind(images=False), overrides, inherited)
    if "ENV_KWARGS" not in overrides.values:
        trust.check_keywords(inherited.get("ENV_KWARGS", {}))
    # To ask for convolutions, or for a size, is to say that it is an image.
    is_picture = bool(early.get("CONVS")) or "IMAGE_SIZE" in overrides.values
    image_apart = registry.needs_type(agent).takes_vector
    wishes = Wishes(early.OBSERVATION_KEYS, early.ACTION_MASKS, not is_picture, image_apart, early.GRID_SURROUNDINGS)
    saved = checkpoint.content["run"] if checkpoint else {}
    make = functools.partial(make_env, env, keywords=early.ENV_KWARGS, wrappers=early.WRAPPERS)
    found = survey(make, is_known(env) and not early.WRAPPERS, loaded_wishes(wishes, saved) if checkpoint else wishes)
    sample = found.env
    if early.PIXELS:
        reading = {"masks": found.reading["masks"]}
    else:
        reading = loaded_reading(found, checkpoint) if checkpoint else found.reading
    image, rest = (sample, None) if early.PIXELS else spaces_read(sample.observation_space, reading)
    is_grid = image is None and bool(reading["grids"])
    kind = Kind(image is not None, actions_of(sample.action_space).continuous, is_grid)
    if not (checkpoint or kind.images or is_grid):
        check_not_stacked(rest)
    if checkpoint and Spec.from_json(saved["spec"]).is_image != kind.images:
        raise mismatch(checkpoint, "images" if kind.images else "vectors")
    constants = (registry.constants_for if is_resumed else registry.new_constants)(agent, kind, overrides, inherited)
    protocol = _atari_protocol(env, sample, constants)
    threshold = getattr(getattr(sample, "spec", None), "reward_threshold", None)
    with contextlib.closing(EnvWrapper.for_run(env, constants, reading=reading)) as wrapped:
        spec = wrapped.spec
    is_plain_atari = protocol and isinstance(env, str) and not constants.WRAPPERS
    usual_envs = registry.needs_of(spec, constants).emulators if is_plain_atari else 1
    envs = envs or max(constants.COL_WORKERS, constants.ENV_PROCESSES) or usual_envs
    threshold = threshold and float(threshold)
    plan = Plan(env, seed, envs, constants, spec, found.identity, reading, protocol, threshold, checkpoint)
    plan.needs.check_task()
    plan.needs.check()
    _check_loop(plan)
    if checkpoint:
        check_fit(plan, checkpoint)
    return plan


def _atari_protocol(env: Any, sample: Any, constants: Constants) -> State | None:
    """Also settles STICKY_ACTIONS."""
    sample = layers_of(sample)[-1] if constants.WRAPPERS else sample
    if not isinstance(sample, AtariEnv):
        if constants.STICKY_ACTIONS:
            raise UserError("STICKY_ACTIONS is for Atari games only. Use --set STICKY_ACTIONS=None.")
        return None
    if constants.ACTION_REPEAT > 1:
        raise UserError("an Atari game already holds each action for 4 frames. Use --set ACTION_REPEAT=1.")
    if constants.STICKY_ACTIONS is None or not (isinstance(env, str) and parse_atari_id(env)):
        constants["STICKY_ACTIONS"] = sample.sticky_actions
    return {**sample.protocol, "sticky_actions": constants.STICKY_ACTIONS}


def _check_loop(plan: Plan) -> None:
    constants = plan.constants
    for name in {*constants.INFO_KEYWORDS} & {"reward", "step", "episode", "length"}:
        raise UserError(f"INFO_KEYWORDS has {name!r}, which train.json already uses. Give that field another name.")
    if constants.COL_WORKERS and constants.ENV_PROCESSES:
        raise UserError("--col-workers and ENV_PROCESSES both spread the environments. Choose one.")
    workers = constants.COL_WORKERS or constants.ENV_PROCESSES
    if workers > plan.envs:
        raise UserError(f"{workers} workers cannot share {plan.envs} environments. Use --envs {workers} or more.")
    if constants.COL_COMMUNICATION != "lockstep" and not plan.needs.has_copies:
        raise UserError(
            f"{constants.COL_COMMUNICATION} collectors would each need a copy of {plan.agent}, which it never makes. "
            "Leave COL_COMMUNICATION at 'lockstep', where it acts for all environments."
        )
