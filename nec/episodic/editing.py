"""`policy.memory`: a loaded agent's entries, to list and to change."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable, NamedTuple

import numpy as np

from nec.core.errors import UserError
from nec.core.experience import Arrays, Transition

if TYPE_CHECKING:
    from nec.episodic.agent import EpisodicAgent


class Entries(NamedTuple):
    """One action's memory, by row."""

    keys: np.ndarray
    values: np.ndarray
    steps: np.ndarray  # of the latest visit in training; 0 for what was shown or added
    visits: np.ndarray
    games: np.ndarray  # of that visit, from 1 for the oldest in the replay; 0 once it has left the replay
    observations: np.ndarray  # the newest frame of that visit; zeros once it has left


class Memory:
    """`read` turns the environment's observations into the agent's, and `numbered` one of its actions."""

    def __init__(
        self,
        agent: EpisodicAgent,
        read: Callable[[Any], tuple[np.ndarray, Arrays]],
        numbered: Callable[[Any], Any],
        on_change: Callable[[], None],
    ) -> None:
        self._agent, self._read, self._numbered, self._on_change = agent, read, numbered, on_change

    def __len__(self) -> int:
        return sum(map(len, self._agent.memories))

    @property
    def actions(self) -> range:
        """The numbers of the memories."""
        return range(len(self._agent.memories))

    def _memory(self, action: int) -> Any:
        if not (isinstance(action, (int, np.integer)) and action in self.actions):
            raise UserError(f"there is no memory {action!r}. They are numbered from 0 to {self.actions[-1]}.")
        return self._agent.memories[action]

    def entries(self, action: int) -> Entries:
        """Copies."""
        memory, replay = self._memory(action), self._agent.replay
        rows, ledger = np.arange(len(memory)), memory.ledger
        ids = ledger.sources[rows]
        games = replay.games()[replay.slots(ids)] * (ids >= replay.oldest)
        stored = memory.keys.read(rows), memory.values.read(rows), ledger.steps[rows], ledger.visits[rows]
        return Entries(*stored, games, replay.frames(ids))

    def remove(self, action: int, rows: Any) -> None:
        """By row numbers, or by a flag for each row. Later rows move up. Its steps are no longer replayed."""
        memory, replay, rows = self._memory(action), self._agent.replay, np.atleast_1d(rows)
        if rows.dtype == bool and rows.shape == (len(memory),):
            rows = np.flatnonzero(rows)
        if not rows.size:
            return
        if rows.dtype.kind not in "iu" or rows.ndim > 1 or rows.min() < 0 or rows.max() >= len(memory):
            raise UserError(f"memory {action} has {len(memory):,} rows. Give numbers below that, or a flag for each.")
        held = slice(len(replay))
        took_it = (self._agent.options.taken(replay.actions[held]) == action).any(axis=1)
        replay.returns[held][took_it & np.isin(replay.states[held], memory.ledger.fingerprints[rows])] = np.nan
        memory.remove(rows)
        self._on_change()

    def add(self, observations: Any, actions: Any, values: Any) -> None:
        """Each as a game of one step that paid its value. An entry for the same observation and action is replaced."""
        from nec.episodic.demonstrations import write_stored

        agent, (frames, aside), values = self._agent, self._read(observations), np.asarray(values, float)
        try:
            taken = np.array([self._numbered(action) for action in actions], int)
        except (ValueError, TypeError) as error:
            raise UserError(f"{error}. Give a list of the environment's own actions.") from error
        if not (values.shape == (len(frames),) == taken.shape[:1] and (np.abs(values) <= 1e30).all()):
            raise UserError(f"{len(frames)} observations need as many actions and finite values.")
        if len(frames) > agent.replay.capacity:
            raise UserError(f"that is more than REPLAY_BUFFER_SIZE ({agent.replay.capacity:,}). Add fewer at a time.")
        if not len(frames):
            return
        yes, encoder = np.ones(len(frames), bool), agent.network.encoder
        aside, _ = encoder.perceive(frames, yes, {**encoder.initial_carry(len(frames)), **aside})
        ids = np.array(
            agent.replay.add(Transition(frames, yes, taken, values, frames, yes, yes, ~yes, {}, aside=aside))
        )
        agent.replay.end_games()
        write_stored(agent, ids, values)
        self._on_change()
        rows = agent.memories.rows_of(agent.replay.states[agent.replay.slots(ids)].tolist())
        for memory, own_rows, is_own in zip(agent.memories, rows.T, agent.options.one_hot(taken).T):
            memory.values.write(own_rows[is_own & (own_rows >= 0)], values[is_own & (own_rows >= 0)])
