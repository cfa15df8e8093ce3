"""What the GLM advisor found: where the GLM falls short, and the steps that mend it."""

from typing import Literal

import pandas as pd

from xaireport.evidence.base import Frame, Record, Result
from xaireport.evidence.effects import Profile
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.wording import counted, in_words, percent

Kind = Literal["hinge", "spline", "log", "flag", "band", "cap", "interaction", "merge", "drop", "groups", "zones"]

_COLUMNS = {
    "step": "int64",
    "kind": "str",
    "term": "str",
    "n_coefficients": "int64",
    "validation_pseudo_r2": "float64",
    "test_pseudo_r2": "float64",
    "validation_gain": "float64",
    "cost": "int64",
    "replaces": "str",
    "effect": "float64",
    "weight_share": "float64",
    "description": "str",
    **dict.fromkeys(("lower", "upper", "events", "weight", "returned", "credibility"), "float64"),
}


class Score(Record):
    """One model on the way. Validation is cross-validated on the training rows; test uses all of them."""

    n_coefficients: int
    validation_pseudo_r2: float
    test_pseudo_r2: float | None


class FactorClass(Record):
    """One zone or group of `levels`, with its `effect` against the base class on the link scale."""

    label: str
    levels: tuple[str, ...] = ()
    effect: Estimate
    weight: float
    events: float | None


class ZoneMap(Record):
    """A digit for each cell's zone, in rows from north to south, and a dot where no training row lies."""

    features: tuple[str, ...]
    x_edges: tuple[float, ...]
    y_edges: tuple[float, ...]
    cells: tuple[str, ...]


class Suggestion(Record):
    """One step, and the model after it.

    `term` is what joins the formula, or what leaves it if the step is a drop, and `replaces` what it takes the
    place of. `effect` is the term's coefficient in the final model, on the link scale, with its interval from
    `lower` to `upper`. It acts on training rows of this `weight` and `weight_share`, with these `events`, which are
    None where they may not be shown. `returned` is the share of resamples in which it returned, and `credibility`
    the share of its estimate that it keeps. `before` and `after` show training rows for which `within` holds.
    """

    kind: Kind
    term: str
    replaces: str | None = None
    description: str
    features: tuple[str, ...]
    cost: int
    score: Score
    validation_gain: float
    effect: float | None = None
    weight_share: float | None = None
    within: str = ""
    before: Profile | None = None
    after: Profile | None = None
    lower: float | None = None
    upper: float | None = None
    weight: float | None = None
    events: float | None = None
    returned: float | None = None
    credibility: float | None = None
    classes: tuple[FactorClass, ...] = ()
    map: ZoneMap | None = None


class Advice(Result):
    """The suggestions for the GLM `model`, in order.

    `start` is the GLM with its coefficients estimated on the training rows, and `own_test_pseudo_r2` the GLM as it
    arrived. The search used `fitting_rows` in so many `folds`. Versions without folds held back `validation_rows`,
    on which boosted `trees` gained the pseudo R² `gap`.
    `test_gain` is the final model's advantage over the latter. `snippet` is None if the GLM has terms that
    only its own library can compute, which `foreign` names. `held` names terms that the search did not refit.
    """

    stored_as = "advice"
    csv = "glm_suggestions"
    figure = "advice.path"

    model: str
    verdict: Literal["improved", "good_enough", "nothing_confirmed"]
    link: str
    gap: Estimate = Estimate()
    start: Score
    own_test_pseudo_r2: float | None
    suggestions: tuple[Suggestion, ...] = ()
    test_gain: Estimate = Estimate()
    formula: str | None = None
    snippet: str | None = None
    foreign: tuple[str, ...] = ()
    held: tuple[str, ...] = ()
    closed: tuple[str, ...] = ()
    directions: dict[str, str] = {}
    unit: str
    training_rows: int
    fitting_rows: int
    validation_rows: int = 0
    trees: int = 0
    folds: int = 0
    rejected: tuple[str, ...] = ()
    searched: int
    open_features: int

    @property
    def scores(self) -> list[Score]:
        return [self.start, *(each.score for each in self.suggestions)]

    @property
    def final(self) -> Score:
        return self.scores[-1]

    @property
    def black_box_pseudo_r2(self) -> float:
        return self.start.validation_pseudo_r2 + (self.gap.value or 0.0)

    @property
    def refitting_matters(self) -> bool:
        """Whether estimating the GLM's own terms afresh moves its test pseudo R² visibly."""
        own, refitted = self.own_test_pseudo_r2, self.start.test_pseudo_r2
        return own is not None and refitted is not None and abs(own - refitted) >= 0.0005

    @property
    def table(self) -> pd.DataFrame:
        rows = [{"step": step, **dict(each), **dict(each.score)} for step, each in enumerate(self.suggestions, 1)]
        return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)

    @property
    def classes(self) -> pd.DataFrame:
        """One row for each class of the suggested zones and groups."""
        rows = [
            {"step": step, "factor": " × ".join(each.features), "class": one.label, **dict(one.effect), **dict(one)}
            | {"effect": one.effect.value, "levels": "; ".join(one.levels)}
            for step, each in enumerate(self.suggestions, 1)
            for one in each.classes
        ]
        numbers = ["effect", "lower", "upper", "events", "weight"]
        table = pd.DataFrame(rows, columns=["step", "factor", "class", *numbers, "levels"])
        return table.astype(dict.fromkeys(numbers, float))

    def tables(self) -> dict[str, pd.DataFrame]:
        return super().tables() | ({"glm_classes": self.classes} if len(self.classes) else {})

    def method_notes(self) -> dict[str, str]:
        used, rows = self.fitting_rows + self.validation_rows, counted(self.fitting_rows, "training row")
        parts = [
            f"{rows} in {self.folds} folds by group"
            if self.folds
            else f"{rows} to fit and {self.validation_rows:,} to validate, split by group",
            used < self.training_rows and f"the search used {percent(used / self.training_rows, 0)} of the rows",
            not self.folds and f"{counted(self.trees, 'boosted tree')} on top of the GLM",
            0 < self.searched < self.open_features
            and f"terms sought in the {self.searched} leading features of {self.open_features:,}",
            self.held and f"coefficients of {in_words(self.held, 5)} held fixed until the final fit",
        ]
        return {"GLM advisor": "; ".join(part for part in parts if part)}


class Relativities(Result):
    """A GLM as a rating table. `table` has kind, factor, level, relativity, unit, weight_share and shown.

    The prediction is the "base" row, times one "main" row per factor, times each "interaction" row that applies,
    raised to the number of its units where it has a `unit`. Under the logit link these are odds, and under the
    identity link the rows add up. `shown` marks the rows that the document has room for.
    """

    stored_as = "relativities"
    csv = "glm_relativities"

    model: str
    link: str
    table: Frame

    def tables(self) -> dict[str, pd.DataFrame]:
        return {str(self.csv): self.table.drop(columns="shown")}


class Contrast(Record):
    """A quantity of one feature, or of a pair, in the GLM and in the black box."""

    features: tuple[str, ...]
    glm: float
    black_box: float

    @property
    def excess(self) -> float:
        return self.black_box - self.glm


class Diagnosis(Result):
    """Where the GLM `model` differs from the audit's black box. Each list has the largest difference first.

    `gap` is the black box's advantage in test pseudo R². `importance` holds the relative rise in deviance on
    shuffling, and `interactions` the strength h_abs on the link scale. `effects` holds, by feature, the weighted
    root mean square distance between the two centred partial dependence curves, on the `link` scale.
    """

    stored_as = "glm_diagnosis"
    csv = "glm_diagnosis"
    figure = "advice.diagnosis"

    model: str
    black_box: str
    link: str
    gap: Estimate
    importance: tuple[Contrast, ...] = ()
    effects: dict[str, float] = {}
    interactions: tuple[Contrast, ...] = ()

    @property
    def table(self) -> pd.DataFrame:
        rows: list[tuple[object, ...]] = [("performance", None, None, None, None, self.gap.value)]
        rows += [("main_effect", name, None, None, None, distance) for name, distance in self.effects.items()]
        for kind, contrasts in (("importance", self.importance), ("interaction", self.interactions)):
            rows += [(kind, *(*c.features, None)[:2], c.glm, c.black_box, c.excess) for c in contrasts]
        return pd.DataFrame(rows, columns=["diagnosis", "feature_1", "feature_2", "glm", "black_box", "difference"])
