"""Draws one explained decision."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import cv2
import numpy as np

from nec.episodic.explain.explanation import Explanation, Memory

SHOWN_MEMORIES = 4
SHOWN_FEATURES = 8
WIDTH, HEIGHT, MARGIN = 1200, 640, 20
PANEL = 500  # where the explanation starts, right of the game
CARD = (WIDTH - PANEL) // SHOWN_MEMORIES
THUMBNAIL = CARD - MARGIN
LINE = 20
MEMORIES_TOP = 330
RUNNER_UP = (190, 85, 0)
BARS_PER_COLUMN = 9
PAPER, INK, FAINT, BAR, CHOSEN = (250, 250, 248), (30, 30, 30), (110, 110, 110), (185, 192, 200), (0, 114, 178)


class Names(NamedTuple):
    actions: Sequence[str]
    features: Sequence[str]


def draw(
    scene: np.ndarray | None, frame: np.ndarray, explanation: Explanation, names: Names, caption: str
) -> np.ndarray:
    """`scene` is the game's own picture, if it has one, and `frame` is what the agent sees of it."""
    canvas = np.full((1, WIDTH, 3), PAPER, np.uint8).repeat(HEIGHT, 0)  # far quicker than pixel by pixel
    _text(canvas, caption, MARGIN, 32, size=0.62)
    is_vector, other = frame.ndim == 1, explanation.runner_up
    if scene is not None or not is_vector:
        height = MEMORIES_TOP - 50 if is_vector else HEIGHT - 50 - MARGIN
        _paste(canvas, frame if scene is None else scene, MARGIN, 50, PANEL - 2 * MARGIN, height)
    if is_vector:
        _text(canvas, "what the agent sees now", PANEL - CARD - 50, MEMORIES_TOP + 4 * LINE + 12, FAINT)
        _features(canvas, frame, names.features, PANEL - CARD - 50, MEMORIES_TOP + 5 * LINE + 16)
    _action_values(canvas, explanation, names.actions)
    reason = explanation.why_not(_short(names.actions[other.action]) if other else "")
    _text(canvas, reason, PANEL, MEMORIES_TOP - 36, RUNNER_UP)
    _memories(canvas, explanation, names)
    return canvas


def _short(name: str, letters: int = 14) -> str:
    """OpenCV draws only ASCII."""
    name = name.encode("ascii", "replace").decode()
    return name if len(name) <= letters else f"{name[: letters // 2 - 1]}..{name[-(letters - letters // 2 - 1) :]}"


def _text(canvas: np.ndarray, text: str, x: int, y: int, colour: tuple = INK, size: float = 0.5) -> None:
    cv2.putText(canvas, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, size, colour, 1, cv2.LINE_AA)


def _paste(canvas: np.ndarray, image: np.ndarray, x: int, y: int, width: int, height: int) -> None:
    zoom = min(width / image.shape[1], height / image.shape[0])
    width, height = max(1, int(image.shape[1] * zoom)), max(1, int(image.shape[0] * zoom))
    colours = image[..., :3] if image.shape[2] >= 3 else image[..., [0, 0, 0]]
    method = cv2.INTER_NEAREST if zoom >= 1 else cv2.INTER_AREA
    canvas[y : y + height, x : x + width] = cv2.resize(
        np.ascontiguousarray(colours), (width, height), interpolation=method
    )
    cv2.rectangle(canvas, (x, y), (x + width, y + height), BAR)


def _features(canvas: np.ndarray, frame: np.ndarray, names: Sequence[str], x: int, y: int) -> None:
    numbers = np.arange(len(frame)) if len(frame) <= SHOWN_FEATURES else np.flatnonzero(frame)
    lines = [f"{_short(names[number], 12)}  {frame[number]:+.3g}" for number in numbers[:SHOWN_FEATURES]]
    if len(frame) > len(lines):
        lines.append(f"and {len(frame) - len(lines)} more" if len(numbers) > len(lines) else "the rest are 0")
    for number, line in enumerate(lines):
        _text(canvas, line, x, y + number * LINE, size=0.45)


def _action_values(canvas: np.ndarray, explanation: Explanation, names: Sequence[str]) -> None:
    values = np.where(explanation.legal, explanation.values, min(explanation.values))
    marks = {explanation.action: CHOSEN, **({explanation.runner_up.action: RUNNER_UP} if explanation.runner_up else {})}
    best = np.argsort(-values - np.where(np.arange(len(values)) == explanation.action, np.inf, 0), kind="stable")
    shown = sorted(best[: 2 * BARS_PER_COLUMN])
    scope = "each action" if len(shown) == len(values) else f"the best {len(shown)} of {len(values)} actions"
    _text(canvas, f"Expected return of {scope} (blue: chosen, orange: runner-up)", PANEL, 32, size=0.56)
    low, high = min(values.min(), 0), max(values.max(), 0)
    column_width = (WIDTH - PANEL) // (1 if len(shown) <= BARS_PER_COLUMN else 2)
    bar_width = column_width - 230
    for place, action in enumerate(shown):
        x, y = PANEL + place // BARS_PER_COLUMN * column_width, 62 + place % BARS_PER_COLUMN * 25
        colour = marks.get(action, INK if explanation.legal[action] else BAR)
        _text(canvas, _short(names[action]), x, y, colour)
        if not explanation.legal[action]:
            _text(canvas, "illegal", x + 140, y, colour)
            continue
        zero, end = (x + 140 + int(bar_width * (value - low) / (high - low or 1)) for value in (0, values[action]))
        cv2.rectangle(canvas, (zero, y - 14), (end, y + 3), marks.get(action, BAR), -1)
        _text(canvas, f"{values[action]:.4g}", x + 148 + bar_width, y, colour)


def _memories(canvas: np.ndarray, explanation: Explanation, names: Names) -> None:
    name = _short(names.actions[explanation.action])
    games, count, share = explanation.by_game(), len(explanation.memories), explanation.memory_share
    if not games:
        _text(canvas, f"The agent has no memory of {name} yet", PANEL, MEMORIES_TOP, size=0.62)
        return
    _text(canvas, f"The games that weigh most for {name}, and one memory of each", PANEL, MEMORIES_TOP, size=0.56)
    sources = f"{count} stored value{'s' * (count > 1)} from {len(games)} game{'s' * (len(games) > 1)}"
    summary = f"{sources}: {share:.0%} of its value."
    if share < 0.999:
        summary += f" The head, {1 - share:.0%}, adds {explanation.head:.3g}."
    _text(canvas, summary, PANEL, MEMORIES_TOP + LINE + 2, FAINT)
    for number, (memory, weight) in enumerate(games[:SHOWN_MEMORIES]):
        x, y = PANEL + number * CARD, MEMORIES_TOP + 2 * LINE + 12
        _card(canvas, memory, weight, names.features, x, y)
        if memory.action != explanation.action:
            _text(canvas, f"with {_short(names.actions[memory.action])}", x, y + 3 * LINE + THUMBNAIL + 12, FAINT)


def _card(canvas: np.ndarray, memory: Memory, weight: float, features: Sequence[str], x: int, y: int) -> None:
    _text(canvas, f"game {memory.game or '?'}: {weight:.0%}", x, y, CHOSEN)
    _text(canvas, f"value {memory.value:.4g}", x, y + LINE)
    _text(canvas, f"at step {memory.step:,}" if memory.step else "shown, or added", x, y + 2 * LINE, FAINT)
    if memory.observation is None:
        _text(canvas, "observation", x, y + 4 * LINE, FAINT)
        _text(canvas, "no longer kept", x, y + 5 * LINE, FAINT)
    elif memory.observation.ndim == 1:
        _features(canvas, memory.observation, features, x, y + 3 * LINE + 4)
    else:
        _paste(canvas, memory.observation, x, y + 3 * LINE - 6, THUMBNAIL, THUMBNAIL)
