"""The learned part of a key: CONVS, FCS and a linear layer."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from nec.config.sizes import convolved, dense
from nec.episodic.keys.part import Keys, shrunk
from nec.episodic.sight import percept

if TYPE_CHECKING:
    from nec.graph.parameters import Parameters


class Layers(Keys):
    takes_bytes = True  # they convolve much faster

    @property
    def reads_features(self) -> bool:
        return self.spec.is_image and self.constants.KEY_PROJECTION == "things" and not self.constants.CONVS

    def check(self) -> None:
        self.size()

    def size(self) -> tuple[int, int]:
        constants = self.constants
        conv_weights, conv_activations, width = convolved(shrunk(self.spec, constants), constants.CONVS)
        if self.reads_features:
            conv_activations = width = percept.size_of(self.spec.frame_shape[2])
        weights, activations = dense(width, *constants.FCS, constants.DND_KEY_SIZE)
        return conv_weights + weights, conv_activations + activations

    def build(self, inputs: Any, parameters: Parameters) -> Any:
        from nec.graph.dense import Dense, Mlp, Style
        from nec.graph.images import Features
        from nec.graph.layers import as_floats

        constants = self.constants
        if not self.reads_features:
            features = Features(parameters, "", shrunk(self.spec, constants), constants.CONVS)
            inputs = features(inputs if constants.CONVS else as_floats(inputs))
        hidden = Mlp(parameters, "", int(inputs.shape[1]), constants.FCS, Style("relu"))
        # Beside a fixed part it starts silent, so the keys start as good as that.
        last = Dense(parameters, "key", hidden.width, constants.DND_KEY_SIZE, 0.0 if constants.KEY_PROJECTION else 1.0)
        return last(hidden(inputs))
