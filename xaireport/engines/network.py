"""The plain engine for scikit-learn's neural networks, whose layers take less time than a call to the library."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise

import numpy as np
from scipy.special import expit
from threadpoolctl import ThreadpoolController

from xaireport.arrays import FloatArray, Scale
from xaireport.compiled import chunks, on_threads
from xaireport.engines.base import Engine
from xaireport.models.network import Network
from xaireport.threads import single_threaded

_BLOCK_NUMBERS = 65_536
"""A network is quickest while its widest layer fits the processor's cache."""
_PART_BLOCKS = 8
_ACTIVATIONS: dict[str, Callable[[FloatArray], FloatArray]] = {
    "identity": np.asarray,
    "logistic": lambda layer: expit(layer, out=layer),
    "tanh": lambda layer: np.tanh(layer, out=layer),
    "relu": lambda layer: layer.clip(0, np.inf, out=layer),
}


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class NetworkEngine(Engine):
    """Multiplies through the layers itself. Rows with a gap go to the model, which words its own refusal.

    A layer is held as units by rows. Its last unit is 1, so that the product adds the biases too.
    """

    def __init__(self, plain: Engine, network: Network) -> None:
        super().__init__(plain.model, plain.schema, plain.name)
        self._activation, self._columns = network.activation, [plain.schema.index(name) for name in network.inputs]
        self._weights = [np.vstack(each).T.copy() for each in zip(network.weights, network.biases, strict=True)]
        self._block = max(256, _BLOCK_NUMBERS // max(len(each) for each in network.weights))

    def predict(self, X: FloatArray, scale: Scale = "link") -> FloatArray:
        values, parts = np.empty(len(X)), chunks(len(X), _PART_BLOCKS * self._block)
        # The threads of BLAS wait for each other at every product, which is very slow on a busy machine.
        with single_threaded(_blas(), openmp=False):
            complete = all(on_threads(lambda part: self._fill(X[part], values[part]), parts))
        return self.on_scale(values, scale) if complete else super().predict(X, scale)

    def _fill(self, X: FloatArray, out: FloatArray) -> bool:
        """Writes the predictions to `out`. Returns False at the first block of rows with a gap."""
        layers = self._layers(min(len(X), self._block))
        for block in chunks(len(X), self._block):
            if len(rows := X[block]) < layers[0].shape[1]:
                layers = self._layers(len(rows))
            layers[0][:-1] = rows.T[self._columns]
            if not np.isfinite(layers[0]).all():
                return False
            for weights, (layer, following) in zip(self._weights[:-1], pairwise(layers), strict=True):
                _ACTIVATIONS[self._activation](np.matmul(weights, layer, out=following[:-1]))
            out[block] = self._weights[-1][0] @ layers[-1]
        return True

    def _layers(self, rows: int) -> list[FloatArray]:
        """Room for the inputs and each hidden layer."""
        layers = [np.empty((weights.shape[1], rows)) for weights in self._weights]
        for layer in layers:
            layer[-1] = 1.0
        return layers
