"""Something that looks on while games are played."""

from __future__ import annotations

from nec.core.experience import Decision
from nec.env.wrapper import EnvWrapper, Outcome


class Watcher:
    def begin(self, env: EnvWrapper, step: int, game: int) -> None:
        """Game number `game` of the evaluation at `step` has been reset."""

    def see(self, env: EnvWrapper, decision: Decision | None) -> None:
        """The agent is about to act on what `env` shows; `decision` is None once the game is over."""

    def after_step(self, env: EnvWrapper, outcome: Outcome) -> None:
        """The decision has been carried out."""

    def end(self) -> None:
        """The game is over, or was broken off."""
