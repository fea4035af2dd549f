"""Reads recorded games as an agent's own steps, and refuses those that are not of its task."""

from __future__ import annotations

import contextlib
import warnings
from pathlib import Path
from typing import Any, Iterator, List, Mapping

import numpy as np

from nec.core.errors import UserError, missing_extra
from nec.core.experience import LEGAL, SCREEN, VECTOR, Arrays, Transition
from nec.env.actions import actions_of
from nec.env.masks import MASK, legal_actions
from nec.env.members import name_of, paths_of, split
from nec.env.wrapper import MAX_REWARD, EnvWrapper, View
from nec.replay.segment_file import read_games
from nec.run.plan import Plan

Game = List[Transition]


def read_demonstrations(plan: Plan) -> list[Game]:
    source = plan.constants.get("DEMONSTRATIONS")
    if not source:
        return []
    path, games, rows = Path(source).expanduser(), [], 0
    with contextlib.ExitStack() as cleanup:
        env = plan.make_env(cleanup)
        is_file = path.is_file() or path.suffix.lower() == ".npz"
        try:
            left_out, screens = plan.reading.get("left_out", []), plan.needs.wants_screens
            for game in _from_segments(path, env, screens) if is_file else _from_minari(source, path, env, left_out):
                games.append(game)
                rows += len(game) + (not game[-1].terminal.item())
                if rows > plan.constants.REPLAY_BUFFER_SIZE:
                    raise UserError(
                        f"{source} has more steps than REPLAY_BUFFER_SIZE ({plan.constants.REPLAY_BUFFER_SIZE:,}). "
                        "Raise that, or give fewer games."
                    )
        except (ValueError, LookupError, TypeError) as error:
            raise UserError(
                f"game {len(games) + 1} of {source} does not fit {plan.env_name}: {error}. "
                "Give games of this task, with an observation before every action and after the last."
            ) from error
    if not games:
        raise UserError(f"{source} has no games. Give other demonstrations.")
    return games


def _steps(views: list[View], actions: Any, rewards: np.ndarray, terminal: np.ndarray, env: EnvWrapper) -> Game:
    """Raises ValueError."""
    if not len(views) - 1 == len(actions) == len(rewards) == len(terminal) > 0:
        raise ValueError(f"it has {len(views)} observations for {len(actions)} actions and {len(rewards)} rewards")
    if not (np.abs(rewards) <= MAX_REWARD).all():
        raise ValueError("a reward is not finite")
    seen = [(observation[None], {name: each[None] for name, each in aside.items()}) for observation, aside in views]
    actions = np.array(actions)[:, None]
    for time, (action, (_, aside)) in enumerate(zip(actions, seen)):
        if LEGAL in aside and not env.spec.options.allows(action, aside[LEGAL]).all():
            raise ValueError(f"the action at step {time} is illegal by its mask")
    steps = []
    for time, ((now, aside), (later, ahead)) in enumerate(zip(seen, seen[1:])):
        first, ends, last = (np.array([bool(each)]) for each in (not time, terminal[time], time + 1 == len(actions)))
        fields = now, first, actions[time], np.array([float(rewards[time])]), later, ends, last, np.array([False])
        steps.append(Transition(*fields, {}, aside=aside, next_aside=ahead))
    return steps


def _from_segments(path: Path, env: EnvWrapper, screens: bool) -> Iterator[Game]:
    spec, real = env.spec, actions_of(env.env.action_space)
    needed = {VECTOR: bool(spec.vector), SCREEN: screens}
    for game in read_games(path):
        frames, vectors = game["observation"][:, -1], game["action"]
        if frames.shape[1:] != spec.frame_shape:
            raise ValueError(f"its frames have the shape {frames.shape[1:]}, and not {spec.frame_shape}")
        observations = frames[np.maximum(np.arange(len(frames))[:, None] + np.arange(1 - spec.window, 1), 0)]
        if real.continuous and vectors.shape[1] == real.size != spec.actions and np.abs(vectors).max() <= 1:
            actions: Any = [env.to_own.numbered(real(action)) for action in vectors]
        else:
            actions = spec.options.best_of(vectors, None) if vectors.shape[1] == spec.actions else None
            if actions is None or (spec.as_vectors(actions) != vectors).any():
                raise ValueError(f"its actions are not one-hot among {spec.actions}")
        for name in (name for name, is_needed in needed.items() if is_needed and name not in game):
            raise UserError(
                f"{path} lacks each step's {name}, which this run reads. Write it anew with --demo --segments."
            )
        aside: Arrays = {name: game[name] for name in game if needed.get(name) or (name == LEGAL and spec.masked)}
        views = [
            View(observation.astype(spec.dtype), {name: rows[time] for name, rows in aside.items()})
            for time, observation in enumerate(observations)
        ]
        yield _steps(views, actions, game["reward"].sum(axis=1), game["terminal"], env)


def _from_minari(source: str, path: Path, env: EnvWrapper, left_out: list[str]) -> Iterator[Game]:
    data = _open_minari(source, path)
    theirs, own = ({name_of(at): leaf for at, leaf in paths_of(each.observation_space)} for each in (data, env.env))
    for name in (
        name for name in own if name not in left_out and (name not in theirs or theirs[name].shape != own[name].shape)
    ):
        raise UserError(f"{source} has no observation{name} like this task's {own[name]}. Give games of this task.")
    if data.action_space != env.env.action_space:
        raise UserError(
            f"{source} has the actions {data.action_space}, not {env.env.action_space}. Give games of this task."
        )
    for episode in data.iterate_episodes():
        views: list[View] = []
        for time, observation in enumerate(split(episode.observations)):
            view = env.read(observation, is_first=not time)
            for holder in (episode.infos, episode.observations) if env.spec.masked else ():
                if isinstance(holder, Mapping) and MASK in holder and len(holder[MASK]) == len(episode.rewards) + 1:
                    legal = legal_actions(env.to_own, holder[MASK][time], is_over=time == len(episode.rewards))
                    view = View(view.observation, {**view.aside, LEGAL: legal})
            views.append(view)
        actions = list(map(env.to_own.numbered, episode.actions))
        yield _steps(views, actions, episode.rewards, episode.terminations, env)


def _open_minari(source: str, path: Path) -> Any:
    try:
        import minari
    except ImportError as error:
        raise missing_extra(f"{source} is no file, and a Minari data set", "minari", error) from error
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if path.is_dir():
                return minari.MinariDataset(path / "data" if (path / "data").is_dir() else path)
            return minari.load_dataset(source, download=False)
    except Exception as error:
        raise UserError(
            f"{source} is neither a file of segments nor a Minari data set on this machine: {error}. "
            "Correct the name, or fetch the data with `minari download`."
        ) from error
