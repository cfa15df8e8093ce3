"""The built-in GLM, and the GAM that is a GLM of splines."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeVar

import numpy as np
from pydantic import Field, ValidationError

from xaireport.arrays import FloatArray
from xaireport.data.binning import distinct_values, extent_of, weighted_quantiles
from xaireport.data.family import LINKS, Link
from xaireport.data.features import level_label
from xaireport.data.sample import Sample
from xaireport.errors import InputError
from xaireport.evidence.base import MIN_CELL_ROWS, Record
from xaireport.evidence.wording import OTHER, in_words, number
from xaireport.models.base import StoredModel
from xaireport.models.linear.base import Inference, LinearModel, Term
from xaireport.models.linear.expressions import quoted
from xaireport.models.linear.factors import Classes, Factor, Groups, Levels
from xaireport.models.linear.formula import FormulaTerm, Pooling, terms_of

ALIASED = "not estimated: constant, or explained by earlier terms"
SCARCE = "not estimated: it would rest on too few rows"
NOT_ESTIMATED = (ALIASED, SCARCE)
SEPARATED = "no finite estimate (separation): held by a weak prior"
SHRUNK = "shrunk towards no effect by its credibility"

_COEFFICIENT_BUDGET = 600
_S = TypeVar("_S", bound=Pooling)


class GamSettings(Pooling):
    """`df` is the most coefficients that one feature's spline has. Left out, it follows the size of the data."""

    df: int | None = Field(None, ge=1, le=50)


class _StoredTerm(Record):
    source: str
    factors: tuple[Factor, ...] = Field(min_length=1)


class _Facts(Record):
    """All of a fitted GLM but its terms."""

    description: str
    link: Literal["identity", "log", "logit"]
    estimates: tuple[float, ...]
    remarks: dict[str, str]
    levels: dict[str, tuple[str, ...]]
    ranges: dict[str, tuple[float, float]]
    parameters: dict[str, str]


class _Stored(Record):
    xaireport_glm: Literal[1]
    facts: _Facts
    terms: tuple[_StoredTerm, ...]


class Glm(LinearModel):
    """A GLM that was fitted here. `ridge` holds the fit's penalties by label, and is not stored."""

    fitted_elsewhere = False

    def __init__(
        self,
        terms: Sequence[Term],
        facts: _Facts,
        inference: Inference | None = None,
        ridge: Mapping[str, float] = {},
    ) -> None:
        self._facts, self.inference, self.terms, self.ridge = facts, inference, tuple(terms), ridge
        self.description, self.link, self.remarks = facts.description, LINKS[facts.link], facts.remarks
        self.features = tuple(dict.fromkeys(name for term in terms for name in term.features))
        self.intercept = facts.estimates[0]
        ends = np.cumsum([len(term.labels) for term in terms], dtype=np.int64)
        self.coefficients = tuple(np.split(np.array(facts.estimates[1:]), ends)[:-1])
        self._own = [term for term in terms if isinstance(term, FormulaTerm)]
        if len(self._own) == len(terms):
            self.formula = " + ".join(term.source for term in self._own) or "1"

    @classmethod
    def from_json(cls, content: bytes) -> "Glm":
        stored = _Stored.model_validate_json(content)
        model = cls([FormulaTerm(term.source, term.factors) for term in stored.terms], stored.facts)
        if len(model.labels) != len(stored.facts.estimates):
            raise ValueError("its terms and coefficients do not match")
        return model

    def glum_formula(self, first: Sequence[Term] = ()) -> str:
        """The right-hand side of our own terms, spelled out for glum with `drop_first=True`.

        It has the estimated columns and no others, those of the `first` terms in front. Dates must be given to glum
        as days since 1970.
        """
        left_out = {label for label, remark in self.remarks.items() if remark in NOT_ESTIMATED}
        ordered = sorted(self._own, key=lambda term: term not in first)
        parts = (text for term in ordered for text in term.for_glum(left_out))
        return " + ".join(parts) or "1"

    def training_levels(self) -> Mapping[str, tuple[str, ...]]:
        return self._facts.levels

    def training_ranges(self) -> Mapping[str, tuple[float, float]]:
        return self._facts.ranges

    def unseen_policy(self) -> str:
        return "with the pooled rare levels if the feature has any, and otherwise as its base level"

    def parameters(self) -> Mapping[str, str]:
        return ({"formula": self.formula} if self.formula else {}) | self._facts.parameters

    def base_levels(self) -> Mapping[str, str]:
        classes = (each for term in self._own for each in term.factors if isinstance(each, Classes))
        return {each.name: each.classes()[each.base][0] for each in classes if each.base is not None}

    def stored(self) -> StoredModel | None:
        if self.formula is None:
            return None
        terms = tuple(_StoredTerm(source=term.source, factors=term.factors) for term in self._own)
        stored = _Stored(xaireport_glm=1, facts=self._facts, terms=terms)
        return StoredModel(".json", stored.model_dump_json(indent=1).encode())


def fit_glm(sample: Sample, formula: str | None = None, params: Mapping[str, Any] | None = None) -> Glm:
    """The GLM of the formula, by default every feature's main effect."""
    pooling = _settings(Pooling, params, sample)
    terms = terms_of(formula or map(quoted, sample.schema.names), sample, pooling)
    return fit_terms(sample, terms, min_rows=pooling.min_level_rows)


def fit_gam(sample: Sample, formula: str | None = None, params: Mapping[str, Any] | None = None) -> Glm:
    """A GLM with an unpenalised natural cubic spline of each numeric feature, knotted at weighted quantiles."""
    settings = _settings(GamSettings, params, sample)
    df = settings.df or _affordable_df(sample)
    parts = (
        quoted(each.name) if each.categorical else f"cr({_capped(each.name, sample)}, df={df})"
        for each in sample.schema
    )
    terms = terms_of(formula or parts, sample, settings)
    return fit_terms(sample, terms, min_rows=settings.min_level_rows, kind="GAM (spline GLM)")


def _capped(name: str, sample: Sample) -> str:
    """The feature, capped at its 1% and 99% points if it has a long tail, across which a cubic would swing."""
    lowest, floor, low, high, cap, highest = weighted_quantiles(
        sample.column(name), sample.weight, [0, 0.01, 0.05, 0.95, 0.99, 1]
    ).tolist()
    long_tail = max(low - lowest, highest - high) > 2 * (high - low) > 0
    return f"clip({quoted(name)}, {floor!r}, {cap!r})" if long_tail else quoted(name)


def _settings(kind: type[_S], params: Mapping[str, Any] | None, sample: Sample) -> _S:
    # Many categorical features share the budget, so that the cost does not grow with their square.
    levels = max(5, _COEFFICIENT_BUDGET // max(1, sum(feature.categorical for feature in sample.schema)))
    try:
        return kind.model_validate({"max_levels": min(Pooling().max_levels, levels), **(params or {})})
    except ValidationError as error:
        problems = (" ".join([*map(str, each["loc"]), each["msg"]]) for each in error.errors())
        raise InputError(*(f"params: {each.removeprefix('Value error, ')}" for each in problems)) from error


def _affordable_df(sample: Sample) -> int:
    """Up to 7 coefficients a spline, with about 40 informative outcomes to each, and within the budget."""
    informative = sample.family.event_count(sample.y)
    numeric = max(1, sum(not feature.categorical for feature in sample.schema))
    return int(np.clip(min(informative // 40, _COEFFICIENT_BUDGET) // numeric, 2, 7))


def fit_terms(
    sample: Sample,
    terms: Sequence[Term],
    link: Link | None = None,
    min_rows: int = MIN_CELL_ROWS,
    kind: str = "GLM",
    shrinkage: Mapping[str, float] = {},
    near: FloatArray | None = None,
) -> Glm:
    """The GLM of these terms, which may be another GLM's, estimated afresh in `link` or else the family's.

    `shrinkage` holds a ridge penalty by label, and `near` link-scale predictions from which the fit starts.
    """
    # glum takes a second to import, and opening a stored model does not need it.
    from xaireport.models.linear.estimation import Design

    family, link = sample.family, link or sample.family.link
    design = Design(terms, sample, link, shrinkage)
    # The coefficient of a flag or a level on a handful of rows would disclose those rows' outcomes.
    scarce = design.rarer_rows < min_rows
    estimate = design.fit(scarce, near)
    labels = np.array([label for term in terms for label in term.labels], dtype=object)
    remarks = dict.fromkeys(shrinkage, SHRUNK) | dict.fromkeys(labels[estimate.separated[1:]], SEPARATED)
    remarks |= dict.fromkeys(labels[~estimate.estimated[1:]], ALIASED)
    remarks |= dict.fromkeys(labels[scarce[1:]], SCARCE)
    factors = [factor for term in terms if isinstance(term, FormulaTerm) for factor in term.factors]
    as_levels = {factor.subject for factor in factors if isinstance(factor, Levels | Groups)}
    levels, ranges = {}, {}
    for name in dict.fromkeys(name for term in terms for name in term.features):
        feature, column = sample.schema[name], sample.column(name)
        if feature.categorical or name in as_levels:
            present = distinct_values(column, sample.weight)[0]
            levels[name] = tuple(map(feature.label if feature.categorical else level_label, present))
        elif extent := extent_of(column):
            ranges[name] = extent
    parameters = {
        "family": family.description,
        "coefficients": f"{estimate.estimated.sum():,}",
        "dispersion": number(estimate.inference.dispersion, 4),
        f"rare levels pooled as {OTHER}": in_words(
            dict.fromkeys(each.name for each in factors if isinstance(each, Levels) and each.pooled), 8
        ),
        "missing numbers": "the training median, with a flag where training rows had any",
        "not estimated": in_words(labels[~estimate.estimated[1:]], 8),
        "held by a weak prior (separation)": in_words(labels[estimate.separated[1:]], 8),
    }
    facts = _Facts(
        description=kind,
        link=link.name,  # type: ignore[arg-type]
        estimates=tuple(estimate.values.tolist()),
        remarks=remarks,
        levels=levels,
        ranges=ranges,
        parameters={key: value for key, value in parameters.items() if value},
    )
    ridge = {label: each for label, each in zip(labels, estimate.ridge[1:].tolist(), strict=True) if each}
    return Glm(terms, facts, estimate.inference, ridge)
