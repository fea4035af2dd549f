"""The learned part of a key: CONVS, FCS and a linear layer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from nec.config.sizes import convolved, dense
from nec.episodic.keys.part import Keys, shrunk

if TYPE_CHECKING:
    from nec.graph.parameters import Parameters


class Layers(Keys):
    takes_bytes = True  # they convolve much faster

    def check(self) -> None:
        self.size()

    def size(self) -> tuple[int, int]:
        constants = self.constants
        conv_weights, conv_activations, width = convolved(shrunk(self.spec, constants), constants.CONVS)
        weights, activations = dense(width, *constants.FCS, constants.DND_KEY_SIZE)
        return conv_weights + weights, conv_activations + activations

    def build(self, inputs: Any, parameters: Parameters) -> Any:
        from nec.graph.dense import Dense, Mlp, Style
        from nec.graph.images import Features
        from nec.graph.layers import as_floats

        constants = self.constants
        features = Features(parameters, "", shrunk(self.spec, constants), constants.CONVS)
        hidden = Mlp(parameters, "", features.width, constants.FCS, Style("relu"))
        # Beside a fixed part it starts silent, so the keys start as good as that.
        last = Dense(parameters, "key", hidden.width, constants.DND_KEY_SIZE, 0.0 if constants.KEY_PROJECTION else 1.0)
        return last(hidden(features(inputs if constants.CONVS else as_floats(inputs))))
