"""What `init` can tell from a lender's table: its samples, scores, grades and fractions."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from xaireport import limits
from xaireport.arrays import as_floats
from xaireport.data.features import is_quantity, level_label
from xaireport.data.parsing import words_of

_TRAINING = {"train", "training", "dev", "development", "build", "fit", "estimation"}
_TESTING = ("test", "testing", "holdout", "oos", "outofsample", "validation", "valid", "val", "oot", "outoftime")
_MOST_SAMPLES = 8
_SCORES = {"score", "points", "pd", "prob", "probability", "proba", "pred", "predicted", "prediction"}
_ESTIMATES = {"pred", "predicted", "prediction", "estimated", "estimate", "est", "expected", "model"}
_EARLIER = {"previous", "prev", "prior", "last", "old", "incumbent"}
_OF_THE_MODEL = {"model", "scorecard", "card", "final", "total", "raw", "new", "current", "challenger", "champion"}
_OF_THE_MODEL |= {"application", "app", "behaviour", "behavioural", "behavior", "behavioral", "default", "of", "m"}
_OF_A_GRADE = _OF_THE_MODEL | _EARLIER | {"risk", "internal", "obligor", "class", "year", "grade", "rating"}
_FRACTIONS = {"lgd", "ccf", "recovery", "fraction", "share", "proportion"}

Keys = dict[str, object]


@dataclass
class CreditRoles:
    """The proposed keys of each [models.NAME] and of [grades], and the `columns` that they use.

    Without a "scale" among `grades`, the user still has to supply one.
    """

    models: dict[str, Keys] = field(default_factory=dict)
    grades: Keys = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)

    @property
    def incumbent(self) -> str | None:
        """The one model that is named as an earlier one, beside others."""
        earlier = [name for name in self.models if _EARLIER.intersection(words_of(name))]
        return earlier[0] if len(earlier) == 1 < len(self.models) else None


def samples_in(column: pd.Series) -> Keys | None:
    """The labels for train, test and further, if the column names samples. Labels such as "OOT 2024" count too."""
    if is_quantity(column) or column.hasnans or len(distinct := column.unique()) > _MOST_SAMPLES:
        return None
    words = {label: "".join(words_of(label)) for label in sorted(map(level_label, distinct))}
    train = [label for label, word in words.items() if word in _TRAINING]
    held_out = [label for wanted in _TESTING for label, word in words.items() if word == wanted]
    if not (train and held_out):
        return None
    further = [*held_out[1:], *(label for label in words if label not in (*train, *held_out))]
    return {"train": train if train[1:] else train[0], "test": held_out[0]} | (
        {"further": further} if further else {}
    )


def is_fraction(name: str, target: pd.Series) -> bool:
    """Whether the target is a share such as a loss given default: by its name, or by piling up at 0 and at 1."""
    if not is_quantity(target) or target.nunique() <= 2:
        return False
    values = as_floats(target.dropna())
    inside, near = (np.mean((values >= -margin) & (values <= 1 + margin)) for margin in (0, 0.5))
    if _FRACTIONS.intersection(words_of(name)):
        return bool(inside >= 0.7 and near >= 0.95)
    return bool(inside >= 0.9 and near == 1 and min(np.mean(values == 0), np.mean(values == 1)) >= 0.02)


def propose_credit(
    frame: pd.DataFrame, names: list[str], target: str, outcomes: pd.Series, binary: bool
) -> CreditRoles:
    """The roles among the columns `names`, for a `binary` target or else a fraction. `outcomes` are its numbers.

    A score that is named after something else, such as bureau_score, is an input, and stays a feature.
    """
    roles, own = CreditRoles(), _OF_THE_MODEL | _EARLIER | _SCORES | _ESTIMATES | set(words_of(target))
    for name in sorted(names, key=lambda name: bool(_EARLIER.intersection(words_of(name)))):
        words, column = set(words_of(name)), frame[name]
        named = words & (_SCORES if binary else _ESTIMATES) and words <= own | (set() if binary else _FRACTIONS)
        if not (named and is_quantity(column) and not column.hasnans and column.nunique() > 2):
            continue
        keys: Keys = {"predictions": name}
        if binary and not column.between(0, 1).all():
            riskier = outcomes.nunique() > 1 and column.corr(outcomes) > 0
            keys["points"] = {"higher": "riskier" if riskier else "safer"}
        roles.models[name] = keys
    roles.columns += roles.models
    grades = [name for name in names if name not in roles.models and _is_grade(name, frame[name], binary)]
    if current := [name for name in grades if not _EARLIER.intersection(words_of(name))]:
        final = min(current, key=lambda name: "model" in words_of(name))
        earlier = [name for name in grades if name not in current]
        before_overrides = [name for name in current if name != final and "model" in words_of(name)]
        amounts = [name for name in names if words_of(name) == ["ead"] and is_quantity(frame[name])]
        found = {"previous": earlier * binary, "model": before_overrides * binary, "amount": amounts}
        roles.grades = {"column": final} | {key: each[0] for key, each in found.items() if each}
        roles.columns += map(str, roles.grades.values())
        if binary:
            _add_scale(roles, frame, final)
    return roles


def _is_grade(name: str, column: pd.Series, binary: bool) -> bool:
    words = set(words_of(name))
    named = words & ({"grade", "rating"} if binary else {"pool"}) and words <= _OF_A_GRADE | {"pool"} | _FRACTIONS
    return bool(named) and 1 < column.nunique() < limits.GRADES


def _add_scale(roles: CreditRoles, frame: pd.DataFrame, grade: str) -> None:
    """Reads the master scale off a column of probabilities that has one value for each grade."""
    for name in (name for name, keys in roles.models.items() if "points" not in keys):
        pds = frame.groupby(grade, observed=True)[name].agg(["min", "max"]).sort_values("min")
        if (pds["min"] == pds["max"]).all() and pds["min"].is_unique and pds["min"].between(0, 1, "neither").all():
            roles.grades["scale"] = [
                {"grade": level_label(label), "pd": value} for label, value in pds["min"].items()
            ]
            return
