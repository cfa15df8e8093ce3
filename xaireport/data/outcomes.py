"""Settles what is predicted: the family, and which label of a binary target is the event."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray, as_floats
from xaireport.data.family import Family
from xaireport.data.features import is_quantity, level_label
from xaireport.data.parsing import ANSWERS, folded, label_meaning
from xaireport.errors import InputError, listing
from xaireport.evidence.inputs import Outcome
from xaireport.spec.data import DataSpec


@dataclass(frozen=True)
class Proposal:
    """A family, and the `reason`, which completes "the target ...". It is `certain` if no other would fit."""

    family: str
    reason: str
    certain: bool = True


def _are_two_labels(y: FloatArray) -> bool:
    """Whether the numbers are two whole ones, such as -1 and 1, or 1 and 2."""
    return len(distinct := pd.unique(y[np.isfinite(y)])) == 2 and not (distinct % 1).any()


def propose_family(target: pd.Series, weight: pd.Series | None = None, is_exposure: bool = False) -> Proposal:
    """The family that the target's values suggest. `weight` is the exposure if `is_exposure`, else a weight."""
    if not is_quantity(target):
        return Proposal("binomial", "holds labels")
    y = as_floats(target)
    w = as_floats(weight) if weight is not None and is_quantity(weight) else y * 0 + 1
    used = np.isfinite(y) & (w > 0)
    y, w = y[used], w[used]
    if not is_exposure and np.isin(y, (0, 1)).all():
        return Proposal("binomial", "holds only 0 and 1")
    if not is_exposure and _are_two_labels(y):
        low, high = map(level_label, np.unique(y))
        return Proposal("binomial", f"holds only {low} and {high}", certain=(low, high) == ("-1", "1"))
    if (y < 0).any():
        return Proposal("gaussian", "has negative values", certain=not (y == 0).mean() > 0.2 > (y < 0).mean())
    positive, zeros = y[y > 0], (y == 0).any()
    few = not len(positive) or np.median(positive) <= 50
    if (positive % 1 == 0).all() and (is_exposure or zeros) and few:
        return Proposal("poisson", "holds counts")
    counts = (y * w)[y > 0]
    if weight is not None and zeros and not is_exposure and np.median(counts) <= 50:
        whole = np.mean(np.abs(counts - np.maximum(np.rint(counts), 1)) < 0.02) > 0.9
        if whole and y.max() <= 1 and (w % 1 == 0).all():
            return Proposal("binomial", "holds shares of whole numbers", certain=False)
        if whole:
            return Proposal("poisson", "is a count per unit of weight")
    if (y == 0).mean() > 0.02:
        return Proposal("tweedie", "holds zeros and positive amounts", certain=False)
    if not zeros and np.mean((y - y.mean()) ** 3) > 0.75 * y.std() ** 3:
        return Proposal("gamma", "is positive, with a long right tail", certain=False)
    certain = not zeros and len(np.unique(y)) > 10
    return Proposal("gaussian", "is continuous, with no long right tail", certain)


def settle_outcome(data: DataSpec, frame: pd.DataFrame) -> tuple[Outcome, list[str]]:
    """The outcome, and a sentence if its family was inferred. `frame` holds the typed target and weight."""
    weight = data.exposure or data.weight
    family, inferred = data.family or ("binomial" if data.positive is not None else None), []
    if family is None and data.power is not None:
        family = "tweedie"
    if family is None:
        proposal = propose_family(frame[data.target], frame[weight] if weight else None, bool(data.exposure))
        if not proposal.certain and proposal.family == "binomial" and frame[data.target].nunique() == 2:
            raise InputError(
                f'The target "{data.target}" {proposal.reason}. If these are labels, name the event as '
                "data.positive; if they are counts or amounts, set data.family."
            )
        if not proposal.certain:
            power = ", with a power such as 1.5" if proposal.family == "tweedie" else ""
            raise InputError(
                f'The target "{data.target}" {proposal.reason}, which more than one family could describe. '
                f'Set data.family; "{proposal.family}" is the usual choice{power}.'
            )
        family = proposal.family  # type: ignore[assignment]
        inferred.append(f'The family is {family}, as the target "{data.target}" {proposal.reason}.')
    Family.named(str(family), data.power)
    if family == "binomial" and data.exposure:
        raise InputError(f'The target "{data.target}" holds labels, which take no exposure. Use "weight" instead.')
    positive = _event_label(frame[data.target], data) if family == "binomial" else None
    return Outcome(
        target=data.target,
        weight=weight,
        is_exposure=bool(data.exposure),
        family=str(family),
        power=data.power,
        positive=positive,
        cap=data.large_loss,
    ), inferred


def _event_label(target: pd.Series, data: DataSpec) -> str | None:
    if data.positive is not None:
        return level_label(data.positive)
    if is_quantity(target):
        y = as_floats(target)
        if not _are_two_labels(y) or (ends := (np.nanmin(y), np.nanmax(y))) == (0, 1):
            return None
        if ends != (-1, 1):
            raise InputError(
                f'The target "{data.target}" holds {listing(map(level_label, ends))}. '
                "Name the event as data.positive."
            )
        return "1"
    labels = [level_label(value) for value in target.value_counts().index]
    return next((label for label in labels if ANSWERS.get(folded(label)) == 1), None)


def events(target: pd.Series, outcome: Outcome) -> pd.Series:
    """A binary target as 1 for the event and 0 for the other label. Shares between 0 and 1 stay as they are."""
    if is_quantity(target) and outcome.positive is None:
        return target
    codes, distinct = pd.factorize(target)
    labels = [level_label(value) for value in distinct]

    meanings = list(map(label_meaning, labels))
    classes = set(meanings)
    if len(classes) > 2:
        raise InputError(
            f'The target "{outcome.target}" has {len(classes):,} different values ({listing(labels, 5)}), and a '
            "binary target has two. Correct the stray ones, or recode it: several classes are not supported."
        )
    event = 1.0 if outcome.positive is None else label_meaning(outcome.positive)
    if outcome.positive is None and not classes <= {0.0, 1.0}:
        raise InputError(
            f'The target "{outcome.target}" holds {listing(labels)}. Name the event as data.positive = "...".'
        )
    if len(classes) == 2 and event not in classes:
        raise InputError(
            f'data.positive is "{outcome.positive}", but the target "{outcome.target}" holds {listing(labels)}. '
            "Name one of those."
        )
    return pd.Series(np.array([*(float(each == event) for each in meanings), np.nan])[codes], target.index)
