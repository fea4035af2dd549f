"""Writes each explained game as a video, and as JSON Lines beside it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from nec.core.experience import Decision
from nec.env.wrapper import EnvWrapper
from nec.episodic.explain.explanation import Memory, explain
from nec.episodic.explain.picture import SHOWN_MEMORIES, Names, draw
from nec.log import JsonLogger
from nec.trainer.recorder import VideoWriter, free_paths
from nec.trainer.watcher import Watcher

if TYPE_CHECKING:
    from nec.episodic.agent import EpisodicAgent


class ExplanationRecorder(Watcher):
    def __init__(self, agent: EpisodicAgent, folder: Path, episodes: int, env_renders: bool) -> None:
        self._agent, self._folder, self._episodes, self._env_renders = agent, folder, episodes, env_renders
        self._files: tuple[VideoWriter, JsonLogger] | None = None

    def begin(self, env: EnvWrapper, step: int, game: int) -> None:
        if game < self._episodes:
            video, log = free_paths(self._folder, step, game, ["_explained.mp4", "_explained.jsonl"])
            self._files = VideoWriter(video, env.fps), JsonLogger(log)
            self._names = Names(env.action_names, env.feature_names)

    def see(self, env: EnvWrapper, decision: Decision | None) -> None:
        if self._files is None or decision is None:
            return
        (video, log), explanation = self._files, explain(self._agent, decision)
        frame, scene = env.observation[-1], env.render() if self._env_renders else None
        video.add(draw(scene, frame, explanation, self._names, f"Step {env.steps}, score {env.score:g}"))
        log.plot(
            step=env.steps,
            score=env.score,
            action=explanation.action,
            values=explanation.values,
            rest=explanation.rest,
            head=explanation.head,
            runner_up=explanation.runner_up and explanation.runner_up.action,
            **({"legal": explanation.legal} if env.spec.masked else {}),
            **({"observation": frame} if frame.ndim == 1 else {}),
            memories=[_fields(memory, rank < SHOWN_MEMORIES) for rank, memory in enumerate(explanation.memories)],
        )

    def end(self) -> None:
        files, self._files = self._files, None
        for file in reversed(files or ()):  # the video last, since that may fail
            file.close()


def _fields(memory: Memory, is_shown: bool) -> dict[str, Any]:
    fields = {**vars(memory), "observation_kept": memory.observation is not None}
    if not is_shown or (memory.observation is not None and memory.observation.ndim > 1):
        del fields["observation"]  # pictures are in the video
    return fields
