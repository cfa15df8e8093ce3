"""The plain engine for scikit-learn's neural networks, whose layers take less time than a call to the library."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from xaireport.arrays import FloatArray, Scale
from xaireport.engines.base import Engine
from xaireport.models.network import Network

_BLOCK_NUMBERS = 65_536
"""A network is quickest while its widest layer fits the processor's cache."""
_ACTIVATIONS: dict[str, Callable[[FloatArray], FloatArray]] = {
    "identity": np.asarray,
    "logistic": lambda layer: expit(layer, out=layer),
    "tanh": lambda layer: np.tanh(layer, out=layer),
    "relu": lambda layer: np.maximum(layer, 0, out=layer),
}


class NetworkEngine(Engine):
    """Multiplies through the layers itself. Rows with a gap go to the model, which words its own refusal."""

    def __init__(self, plain: Engine, network: Network) -> None:
        super().__init__(plain.model, plain.schema, plain.name)
        self._network, self._columns = network, np.array([plain.schema.index(name) for name in network.inputs])
        self._block = max(256, _BLOCK_NUMBERS // max(len(each) for each in network.weights))

    def predict(self, X: FloatArray, scale: Scale = "link") -> FloatArray:
        network, values = self._network, np.empty(len(X))
        for start in range(0, len(X), self._block):
            layer = X[start : start + self._block].take(self._columns, axis=1)
            if not np.isfinite(layer).all():
                return super().predict(X, scale)
            for depth, (weights, biases) in enumerate(zip(network.weights, network.biases, strict=True)):
                layer = (_ACTIVATIONS[network.activation](layer) if depth else layer) @ weights
                layer += biases
            values[start : start + self._block] = layer[:, 0]
        return self.on_scale(values, scale)
