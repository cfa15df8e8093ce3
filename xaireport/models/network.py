"""The layers of a scikit-learn neural network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from xaireport.arrays import FloatArray
from xaireport.data.family import IDENTITY, LOG, LOGIT, Link

_LINKS = {"identity": IDENTITY, "exp": LOG, "logistic": LOGIT}


@dataclass(frozen=True, eq=False)
class Network:
    """The first layer reads the features `inputs`, and the last gives the link-scale prediction."""

    inputs: Sequence[str]
    weights: Sequence[FloatArray]
    biases: Sequence[FloatArray]
    activation: str


def network_of(estimator: Any, inputs: Sequence[str], link: Link, complement: bool) -> Network | None:
    """None unless the estimator is a bare network with this link. With `complement`, class 0 is the event."""
    if not type(estimator).__module__.startswith("sklearn.neural_network.") or not hasattr(estimator, "coefs_"):
        return None
    if _LINKS.get(estimator.out_activation_) is not link or len(inputs) != len(estimator.coefs_[0]):
        return None
    signs = [1.0] * (len(estimator.coefs_) - 1) + [-1.0 if complement else 1.0]
    weights, biases = (
        [sign * np.asarray(each, np.float64) for sign, each in zip(signs, layers, strict=True)]
        for layers in (estimator.coefs_, estimator.intercepts_)
    )
    return Network(inputs, weights, biases, estimator.activation)
