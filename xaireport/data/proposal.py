"""Looks at a table, and proposes a role for each of its columns."""

from dataclasses import dataclass, field

import pandas as pd
from pandas.api import types

from xaireport import limits
from xaireport.data.columns import narrowed
from xaireport.data.conversion import convert
from xaireport.data.credit_roles import CreditRoles, Keys, is_fraction, propose_credit, samples_in
from xaireport.data.features import is_quantity, level_label
from xaireport.data.layout import Layout
from xaireport.data.outcomes import Proposal, events, propose_family, settle_outcome
from xaireport.data.parsing import ANSWERS, folded, words_of
from xaireport.data.preparation import check_rows, encode
from xaireport.data.screening import giveaways, looks_like_id, named_like_id
from xaireport.data.source import Source
from xaireport.data.source_search import plain_sources
from xaireport.data.splitting import SAMPLE_LABELS
from xaireport.data.value_labels import labelled
from xaireport.data.weighting import Measures
from xaireport.errors import InputError, refuse_if_any
from xaireport.spec.columns import ColumnSpec, Coordinates
from xaireport.spec.data import DataSpec

_CODES = {"code", "zip", "zipcode", "postcode", "region", "site", "type", "category", "district", "zone"}
_DEGREES = {"longitude": ({"longitude", "long", "lon", "lng"}, 180), "latitude": ({"latitude", "lat"}, 90)}
_PREMIUMS = {"premium", "premiums", "prem", "gep", "nep"}
_PROTECTED = {"sex", "gender", "female", "male", "race", "ethnicity", "religion", "nationality"}


@dataclass
class Roles:
    """The proposed settings. `reasons` explains a key, and `left_out` says why a column is no feature.

    `notes` say what was inferred in reading the table.
    """

    data: DataSpec
    group: str | None = None
    split_column: str | None = None
    split_labels: Keys = field(default_factory=dict)
    credit: CreditRoles = field(default_factory=CreditRoles)
    reasons: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def set(self, key: str, value: object, reason: str = "") -> None:
        self.data = self.data.model_copy(update={key: value})
        self.reasons[key] = reason


def propose_roles(source: Source, given: DataSpec, group: str | None) -> Roles:
    """Fills in what `given` leaves open. The result passes validation, or the table is refused."""
    roles = Roles(given, group)
    named = [*filter(None, (given.target, given.weight, given.exposure, given.id, group))]
    others = [name for name in source.header if name and folded(name) not in map(folded, named)]
    source.positions(named)
    declared = [source.header[position] for position in source.positions(given.categorical).values()]
    converted = convert(labelled(source.load([*named, *others]), source, given), source, categorical=declared)
    refuse_if_any(converted.problems)
    frame = converted.frame
    roles.notes = converted.notes
    measures = Measures(frame, given, others)
    weighting = measures.weighting()
    is_open = given.family is None and given.power is None and given.positive is None and not given.exposure
    if is_open and is_fraction(given.target, frame[given.target]):
        roles.set("family", "fraction", "the target is a share, such as a loss given default")
    if weighting.key and roles.data.family != "fraction":
        roles.set(weighting.key, weighting.column, weighting.reason)
    if weighting.is_severity and roles.data.family is None and given.power is None:
        roles.set("family", "gamma", "the target holds the sizes of claims")
    if (weight := roles.data.weight or roles.data.exposure) and (frame[weight] != 0).any():
        frame = frame[(frame[weight] != 0).fillna(True)]
    _propose_outcome(roles, frame)
    if roles.data.family in ("binomial", "fraction"):
        outcome, target = settle_outcome(roles.data, frame)[0], frame[given.target]
        outcomes = (events(target, outcome) if outcome.is_binary else target).astype(float)
        free = [name for name in others if name != weight]
        roles.credit = propose_credit(frame, free, given.target, outcomes, outcome.is_binary)
        others = [name for name in others if name not in roles.credit.columns]
    of_outcomes = measures.outcomes(weighting).items()
    roles.left_out = {name: reason for name, reason in of_outcomes if name not in (weight, *roles.credit.columns)}
    candidates = [name for name in others if name != weight and name not in roles.left_out]
    if roles.data.family == "tweedie" and (premium := _premium(frame, candidates, roles.data)):
        roles.set("premium", premium, "for loss ratios; it must be what each row earned, not an annual rate")
        candidates.remove(premium)
    features = _propose_keys(roles, frame, candidates)
    if not features:
        raise InputError(f"{source.name} has no column that could be a feature. Add the model's inputs to it.")
    if codes := tuple(name for name in features if name in declared or _holds_codes(name, frame[name])):
        roles.set("categorical", codes, "" if declared else "numbers, but named like codes")

    outcome, _ = settle_outcome(roles.data, frame)
    layout = Layout(outcome, tuple(features), categorical=frozenset(codes))
    sample = encode(check_rows(source, layout).frame, layout, "all")
    for name in giveaways(sample):
        roles.left_out[name] = "by itself it gives the target away"
    if not (kept := tuple(name for name in features if name not in roles.left_out)):
        raise InputError(f"Every possible feature in {source.name} gives the target away. Add the model's inputs.")
    roles.set("features", kept, "remove any that is not known when a prediction is made")
    roles.set("categorical", tuple(name for name in codes if name in kept), roles.reasons.get("categorical", ""))
    rules = {
        name: ColumnSpec.model_validate({"from": each})
        for name, each in plain_sources(narrowed(sample, kept)).items()
    }
    roles.set("columns", rules)
    roles.set("coordinates", _coordinates(frame), "in degrees, for maps")
    return roles


def _premium(frame: pd.DataFrame, candidates: list[str], data: DataSpec) -> str | None:
    """The one column that is named like a premium, rises with the exposure and is of the losses' size."""
    named = [name for name in candidates if _PREMIUMS & set(words_of(name)) and frame[name].dtype.kind in "iuf"]
    if len(named) != 1 or (premium := frame[named[0]]).hasnans or premium.min() < 0 or premium.nunique() < 3:
        return None
    years = data.exposure or data.weight
    losses = (frame[data.target] * frame[data.weight] if data.weight else frame[data.target]).sum()
    if years and frame[years].nunique() > 1:
        # An annual rate is as high on short policies as on long ones.
        short = frame[years] < frame[years].mean()
        if premium[short].mean() / premium.mean() > (frame[years][short].mean() / frame[years].mean()) ** 0.5:
            return None
    return named[0] if 0.1 * losses < premium.sum() < 20 * losses else None


def _coordinates(frame: pd.DataFrame) -> Coordinates | None:
    """The one pair of columns that are named like a longitude and a latitude, and lie in their ranges."""
    found = {
        key: [
            name
            for name, column in frame.items()
            if words & set(words_of(str(name))) and column.dtype.kind == "f" and not (column.abs() > most).any()
        ]
        for key, (words, most) in _DEGREES.items()
    }
    is_plain = all(len(names) == 1 for names in found.values())
    return Coordinates(**{key: str(names[0]) for key, names in found.items()}) if is_plain else None


def _propose_outcome(roles: Roles, frame: pd.DataFrame) -> None:
    data, target = roles.data, frame[roles.data.target]
    weight = data.exposure or data.weight
    proposal = propose_family(target, frame[weight] if weight else None, bool(data.exposure))
    if data.positive is not None or (target.nunique() == 2 and not data.exposure):
        proposal = Proposal("binomial", "has two values")
    if data.family is None:
        doubt = "" if proposal.certain else "; other families could fit too"
        roles.set("family", proposal.family, f"the target {proposal.reason}{doubt}")
    if roles.data.family == "tweedie" and data.power is None:
        roles.set("power", 1.5, "between 1 (like Poisson) and 2 (like Gamma)")
    labels = [level_label(value) for value in target.value_counts().index]
    plain = all(folded(label) in ANSWERS for label in labels) or set(labels) == {"-1", "1"}
    if roles.data.family == "binomial" and data.positive is None and len(labels) == 2 and not plain:
        roles.set("positive", labels[-1], f'the rarer label is taken as the event; the other is "{labels[0]}"')


def _propose_keys(roles: Roles, frame: pd.DataFrame, candidates: list[str]) -> list[str]:
    """Finds the id, the group, the split and the protected attributes, and returns the columns that remain."""
    features, protected = [], []
    for name in candidates:
        column = frame[name]
        distinct = column.dropna().unique()
        if len(distinct) <= 5 and {SAMPLE_LABELS.get(folded(each)) for each in distinct} == {True, False}:
            roles.split_column, roles.split_labels = name, {}
        elif roles.split_column is None and (labels := samples_in(column)):
            roles.split_column, roles.split_labels = name, labels
        elif looks_like_id(name, column):
            repeats = len(distinct) < column.count()
            if not repeats and roles.data.id is None:
                roles.set("id", name, "different in every row")
            elif repeats and roles.group is None and named_like_id(name) and not column.hasnans:
                roles.group = name
                roles.reasons["group"] = "an id that repeats: its rows stay on one side of the split"
            else:
                roles.left_out[name] = "it looks like an identifier"
        elif len(distinct) + column.hasnans < 2:
            roles.left_out[name] = "it is the same in every row"
        elif len(distinct) > limits.LEVELS and not types.is_numeric_dtype(column):
            roles.left_out[name] = "it has too many levels"
        elif _PROTECTED & set(words_of(name)) and len(distinct) <= 20:
            protected.append(name)
        else:
            features.append(name)
    if roles.credit.columns and roles.data.family == "binomial":
        protected += [name for name in features if words_of(name) == ["age"] and is_quantity(frame[name])]
    if protected:
        roles.set("protected", tuple(protected), "checked for fairness; a feature only if listed there too")
    return features


def _holds_codes(name: str, column: pd.Series) -> bool:
    named = bool(_CODES & set(words_of(name)))
    return named and column.dtype.kind in "iuf" and not (column.dropna() % 1).any() and column.nunique() > 2
