"""Distribution families and link functions.

Other modules ask a family what is true of its outcomes, and never for its name. So a new family is defined here,
and named in `spec.data` and in the tables that translate families for the libraries that fit models.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import boxcox, expit, logit, xlog1py, xlogy

from xaireport.arrays import FloatArray
from xaireport.errors import InputError, suggestion


@dataclass(frozen=True)
class Link:
    """`forward` takes a mean to the scale on which a model's parts add up; `inverse` takes it back."""

    name: str
    forward: Callable[[FloatArray], FloatArray]
    inverse: Callable[[FloatArray], FloatArray]

    @property
    def adds(self) -> bool:
        """Whether a model's parts add up to the mean itself, so that the link scale is in the outcome's unit."""
        return self.name == "identity"

    @property
    def multiplies(self) -> bool:
        """Whether the mean is the product of the exponentials of a model's parts."""
        return self.name == "log"

    @property
    def has_relativities(self) -> bool:
        """Whether the exponential of a coefficient is a factor on the mean or on the odds."""
        return self.name in ("log", "logit")

    def derivative(self, mean: FloatArray) -> FloatArray:
        """The change in the mean per unit on the link scale. Only `LINKS` (those of fitted GLMs) have one."""
        if self.name == "logit":
            return mean * (1 - mean)
        return {"identity": np.broadcast_to(1.0, mean.shape), "log": mean}[self.name]

    def __reduce__(self) -> tuple[Callable[..., "Link"], tuple[object, ...]]:
        """One of `LINKS` arrives in another process as itself, since code asks `link is LOG`."""
        if LINKS.get(self.name) is self:
            return _link_named, (self.name,)
        return Link, (self.name, self.forward, self.inverse)


def _link_named(name: str) -> Link:
    return LINKS[name]


IDENTITY = Link("identity", np.asarray, np.asarray)
LOG = Link("log", np.log, np.exp)
LOGIT = Link("logit", logit, expit)
LINKS = {link.name: link for link in (IDENTITY, LOG, LOGIT)}

_POWERS = {"gaussian": 0.0, "poisson": 1.0, "gamma": 2.0, "fraction": 0.0}
FAMILY_NAMES = (*_POWERS, "tweedie", "binomial")

CorrectionKind = Literal["shift", "factor", "odds"]
"""A change of all predictions' level: a constant added, a factor on the mean, or a factor on the odds."""


@dataclass(frozen=True)
class Family:
    """An exponential dispersion family. `power` is the Tweedie variance power, and None for binomial."""

    name: str
    power: float | None

    @classmethod
    def named(cls, name: str, power: float | None = None) -> "Family":
        if name not in FAMILY_NAMES:
            raise InputError(f'The family "{name}" is unknown. {suggestion(name, FAMILY_NAMES)}')
        if name != "tweedie":
            if power is not None:
                raise InputError(f'"power" belongs to the tweedie family, not to {name}. Remove it.')
            return cls(name, _POWERS.get(name))
        if power is None or not 1 < power < 2:
            raise InputError('The tweedie family needs a "power" between 1 and 2, such as power = 1.5.')
        return cls(name, power)

    @property
    def description(self) -> str:
        """The name, with the power if the name does not imply it."""
        return f"{self.name}, power {self.power:g}" if self.name == "tweedie" else self.name

    @property
    def is_signed(self) -> bool:
        """Whether outcomes can be negative. Errors are then measured as differences, and otherwise as ratios."""
        return self.power == 0

    @property
    def is_bounded(self) -> bool:
        """Whether outcomes and means lie from 0 to 1."""
        return self.power is None

    @property
    def is_fraction(self) -> bool:
        """Whether an outcome is a share of an amount, such as LGD. It may pass beyond 0 and 1, so it is signed."""
        return self.name == "fraction"

    @property
    def is_binary(self) -> bool:
        """Whether an outcome is a yes or a no, or the share of yeses in some trials."""
        return self.name == "binomial"

    @property
    def counts_events(self) -> bool:
        """Whether outcomes count events, so that the dispersion is nominally 1. If not, they are amounts."""
        return self.is_binary or self.power == 1

    @property
    def is_continuous(self) -> bool:
        """Whether outcomes have no mass at 0, so that every row informs a fit, and not only those with an event."""
        return self.power in (0, 2)

    @property
    def allows_zero(self) -> bool:
        """Whether an outcome can be exactly 0."""
        return self.power != 2

    @property
    def link(self) -> Link:
        """The link of the built-in models, and of functions."""
        return IDENTITY if self.is_signed else LOGIT if self.is_bounded else LOG

    @property
    def correction(self) -> CorrectionKind:
        """How to move all predictions by one amount on the scale of `link`."""
        return "shift" if self.is_signed else "odds" if self.is_bounded else "factor"

    def event_count(self, y: FloatArray) -> int:
        """How many of these outcomes inform a fit: all if continuous, else those above 0, or the rarer class."""
        if self.is_continuous:
            return len(y)
        events = np.count_nonzero(y)
        return int(min(events, np.count_nonzero(y < 1)) if self.is_bounded else events)

    def is_canonical(self, link: Link) -> bool:
        """Whether the link's derivative equals the variance. A fitted GLM then reproduces the outcomes' total."""
        return link.name == self.link.name and self.power in (None, 0, 1)

    def canonical(self, mean: FloatArray | float) -> FloatArray:
        """The mean on the scale of the canonical link, up to a constant."""
        if self.power is None:
            return logit(mean)
        return boxcox(mean, 1 - self.power) if self.power else np.asarray(mean)

    def clipped(self, mean: FloatArray, floor: float = 0.0, margin: float = 0.0) -> FloatArray:
        """The means within range: at least `floor` unless signed, and at most 1 - `margin` if bounded."""
        return mean if self.is_signed else np.clip(mean, floor, 1 - margin if self.is_bounded else None)

    def link_values(self, mean: FloatArray) -> FloatArray:
        """The means on the scale of `link`, with those that it cannot take moved just inside its range."""
        floor = max(float(np.max(mean, initial=0)), 1e-100) * 1e-9
        return self.link.forward(self.clipped(mean, floor, 1e-9))

    def variance(self, mean: FloatArray) -> FloatArray:
        """The variance of an outcome of weight 1, up to the dispersion."""
        return mean * (1 - mean) if self.power is None else mean**self.power

    def newton_weights(
        self, link: Link, mean: FloatArray, weight: FloatArray | float
    ) -> tuple[FloatArray, FloatArray]:
        """What Newton's method needs of each row, for a change in its link-scale prediction.

        The first array times the residual is the row's score. The second is its expected information. Neither is
        divided by the dispersion.
        """
        slope = link.derivative(mean)
        if self.is_canonical(link):
            return np.broadcast_to(weight, mean.shape), weight * slope
        factor = weight * slope / np.maximum(self.variance(mean), np.finfo(float).tiny)
        return factor, factor * slope

    def observed_information(self, link: Link, score: FloatArray, expected: FloatArray) -> FloatArray:
        """Each row's curvature of the log likelihood, from its score and its `expected` information.

        The link must be canonical or the log link.
        """
        return expected + (self.power - 1) * score if link.multiplies and self.power is not None else expected

    def unit_deviance(self, y: FloatArray, mean: FloatArray) -> FloatArray:
        """Each row's deviance; infinite where the prediction rules the outcome out or is no valid mean."""
        if self.power == 0:
            return (y - mean) ** 2
        with np.errstate(all="ignore"):
            if self.power is None and ((happened := y == 1) | (y == 0)).all():
                half = 0 - np.where(happened, np.log(mean), np.log1p(-mean))
                half[mean > 1] = np.inf
            elif self.power is None:
                half = xlogy(y, y) - xlogy(y, mean) + xlog1py(1 - y, -y) - xlog1py(1 - y, -mean)
                half[mean > 1] = np.inf
            elif self.power == 1:
                half, events = mean - y, np.flatnonzero(y)
                half[events] += y[events] * np.log(y[events] / mean[events])
            else:
                half = _tweedie_half_deviance(y, mean, self.power)
        half[mean < 0] = np.inf
        return 2 * half

    def deviance(self, y: FloatArray, mean: FloatArray, weight: FloatArray) -> float:
        """The weighted mean deviance."""
        return float(np.sum(weight * self.unit_deviance(y, mean)) / np.sum(weight))


def _tweedie_half_deviance(y: FloatArray, mean: FloatArray, power: float) -> FloatArray:
    if power == 2:
        ratio = y / mean
        half = ratio - np.log(ratio) - 1
    else:
        a, b = 1 - power, 2 - power
        half = y**b / (a * b) + mean**a * (mean / b - y / a)
    at_zero = mean == 0
    half[at_zero] = np.where(y[at_zero] == 0, 0, np.inf)
    return half
