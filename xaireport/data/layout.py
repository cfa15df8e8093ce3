"""What each column of a table is for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from xaireport.data.family import Family
from xaireport.data.features import level_label
from xaireport.data.grading import Grading
from xaireport.evidence.inputs import Outcome
from xaireport.spec.columns import ColumnSpec
from xaireport.spec.grades import GradesSpec


@dataclass(frozen=True)
class Layout:
    """The roles of the columns, once nothing is left to infer.

    `outcomes` says whether the target must be filled in, may have gaps, or is not there at all.
    `extra` columns travel with the rows without being features; `scores` are those of them that hold predictions.
    The `premium` and the `coordinates` (longitude and latitude) travel with the rows too.
    Of the scores, `points` hold a scorecard's points, and so have no bounds.
    `grading` names the columns of grades with their scale, and `amount` the exposure at default.
    `keys` are ids and groups, which are never read as numbers or merged by letter case.
    `numeric` features and the `levels` of categorical ones are what fitted models expect.
    In the `gapped` columns, a word such as NA is missing unless it is one of those levels.
    The `verbatim` columns are read by a model that lists no levels for them, so their spellings are never merged.
    `dates` were dates in the audit, so their text or numbers are read as in a file, whatever the source.
    """

    outcome: Outcome
    features: tuple[str, ...]
    outcomes: Literal["required", "optional", "absent"] = "required"
    categorical: frozenset[str] = frozenset()
    numeric: frozenset[str] = frozenset()
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    gapped: frozenset[str] = frozenset()
    verbatim: frozenset[str] = frozenset()
    dates: frozenset[str] = frozenset()
    group: tuple[str, ...] = ()
    id: str | None = None
    extra: tuple[str, ...] = ()
    scores: tuple[str, ...] = ()
    premium: str | None = None
    coordinates: tuple[str, ...] = ()
    grading: Grading | None = None
    amount: str | None = None
    points: frozenset[str] = frozenset()
    rules: Mapping[str, ColumnSpec] = field(default_factory=dict)

    @property
    def family(self) -> Family:
        return Family.named(self.outcome.family, self.outcome.power)

    @property
    def target(self) -> str | None:
        return None if self.outcomes == "absent" else self.outcome.target

    @property
    def keys(self) -> tuple[str, ...]:
        return (*self.group, *filter(None, [self.id]))

    @property
    def carried(self) -> tuple[str, ...]:
        """The columns of `Sample.extra`."""
        return tuple(
            dict.fromkeys((*filter(None, [self.id, self.premium]), *self.extra, *self.scores, *self.coordinates))
        )

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that is read."""
        named = (self.target, self.outcome.weight, *self.features, *self.group, *self.carried, *self.rules)
        return tuple(dict.fromkeys(filter(None, named)))

    def with_grades(self, settings: GradesSpec, grading: Grading | None) -> "Layout":
        """This layout with the columns of [grades] too. Unless they are features, grades and pools are labels."""
        labels, amount = set(settings.grade_columns), settings.amount
        return replace(
            self,
            extra=(*self.extra, *settings.columns),
            categorical=self.categorical | (labels - set(self.features)),
            numeric=self.numeric | set(filter(None, [amount])),
            scores=tuple(name for name in self.scores if not (grading and name in labels)),
            grading=grading,
            amount=amount,
        )

    def listed_levels(self, name: str) -> tuple[str, ...]:
        """The labels that a rule lists for the column, or else those that the fitted models know; often none."""
        rule = self.rules.get(name)
        return tuple(map(level_label, rule.levels)) if rule and rule.levels else self.levels.get(name, ())

    def is_bounded(self, name: str) -> bool:
        """Whether a rule gives the column a minimum or a maximum, so that it must hold numbers."""
        rule = self.rules.get(name)
        return rule is not None and (rule.min is not None or rule.max is not None)
