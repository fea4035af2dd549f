"""What the world model predicts from a few observations and then from actions alone, beside the truth."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

CLIPS = 6
LENGTH = 30
CONTEXT = 5
PLOTTED_CLIPS = 3
PLOTTED_FEATURES = 6
SMALLEST_TILE = 96  # pixels


class OpenLoop(NamedTuple):
    """[clips, time, ...], in the model's units: pixels from -0.5 to 0.5, or standardized features."""

    truth: np.ndarray
    prediction: np.ndarray
    is_real: np.ndarray

    def errors(self) -> dict[str, float]:
        """Mean squared errors after the context: the model's, and that of repeating the last frame seen."""
        is_real, truth = self.is_real[:, CONTEXT:], self.truth[:, CONTEXT:]
        guesses = {
            "open_loop_error": self.prediction[:, CONTEXT:],
            "repeat_error": self.truth[:, CONTEXT - 1 : CONTEXT],
        }
        return {
            name: float(np.square(guess - truth)[is_real].mean()) for name, guess in guesses.items() if is_real.any()
        }

    def picture(self) -> np.ndarray:
        return self._video() if self.truth.ndim == 5 else self._plot()

    def _video(self) -> np.ndarray:
        """A clip to each column. From the top: truth, prediction, and their difference around grey."""
        rows = np.stack([self.truth, self.prediction, (self.prediction - self.truth) / 2])
        rows = np.where(self.is_real[..., None, None, None], rows, -0.5)[:, :, : self.is_real.sum(axis=1).max()]
        rows = rows[..., :3] if rows.shape[-1] >= 3 else rows[..., :1].repeat(3, -1)
        tiles = np.pad(255 * (rows.clip(-0.5, 0.5) + 0.5), [(0, 0)] * 3 + [(1, 1), (1, 1), (0, 0)], constant_values=255)
        _, clips, time, side, _, _ = tiles.shape
        frames = tiles.transpose(2, 0, 3, 1, 4, 5).reshape(time, 3 * side, clips * side, 3).astype(np.uint8)
        zoom = -(-SMALLEST_TILE // side)
        return np.array(
            [cv2.resize(frame, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST) for frame in frames]
        )

    def _plot(self) -> np.ndarray:
        from matplotlib.backends.backend_agg import FigureCanvasAgg  # slow to import, and seldom needed
        from matplotlib.figure import Figure

        clips, features = min(len(self.truth), PLOTTED_CLIPS), min(self.truth.shape[2], PLOTTED_FEATURES)
        figure = Figure((3 * clips, 0.8 + 1.2 * features), dpi=90)
        axes = figure.subplots(features, clips, sharex=True, sharey="row", squeeze=False)
        for (feature, clip), axis in np.ndenumerate(axes):
            axis.axvspan(0, CONTEXT - 1, color="0.9", label="seen")
            for values, label in ((self.truth, "truth"), (self.prediction, "prediction")):
                axis.plot(values[clip, self.is_real[clip], feature], label=label)
            axis.set(ylabel="" if clip else f"feature {feature}", xlabel="step" if feature == features - 1 else "")
        figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="upper center", ncol=3, frameon=False)
        margin = 0.45 / figure.get_figheight()
        figure.subplots_adjust(left=0.09, right=0.98, bottom=margin, top=1 - margin)
        canvas = FigureCanvasAgg(figure)
        canvas.draw()
        return np.array(canvas.buffer_rgba())[..., :3]
