"""Friedman and Popescu's H statistics, from centred partial dependence at the rows themselves."""

from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np

from xaireport import budgets
from xaireport.arrays import FloatArray, Scale
from xaireport.data.binning import heaviest
from xaireport.data.distinct import distinct_rows
from xaireport.data.sample import Sample
from xaireport.engines.base import Columns, Engine
from xaireport.errors import NotRun
from xaireport.evidence.effects import Units
from xaireport.evidence.interactions import Interactions, Strength

PAIRED, TRIPLED, SCREENED = 10, 4, 20
"""How many leading features enter the pairs, the triples and the overall statistics by default."""

_BATCH_CELLS = 20_000_000


class _Dependence:
    """The centred partial dependence of sets of features, each computed once."""

    def __init__(self, engine: Engine, sample: Sample, scale: Scale) -> None:
        self.engine, self.sample = engine, sample
        self.scale: Scale = "link" if engine.model.link.adds else scale
        predicted = engine.predict(sample.X, self.scale)
        if not np.isfinite(predicted).all():
            raise NotRun("Some predictions lie at the very end of their range, where the link scale is infinite.")
        self.everything: Columns = tuple(range(len(sample.schema)))
        self.known = {(): np.zeros(len(sample)), self.everything: predicted - sample.mean(predicted)}
        self.variance = sample.mean(self.known[self.everything] ** 2)
        self.rounding = max(1e-14 * self.variance, (1e-12 * np.abs(predicted).max()) ** 2)

    def __getitem__(self, columns: Columns) -> FloatArray:
        return self.known[columns]

    def without(self, column: int) -> Columns:
        return tuple(j for j in self.everything if j != column)

    def compute(self, subsets: Iterable[Columns]) -> None:
        new = [columns for columns in dict.fromkeys(subsets) if columns not in self.known]
        self.known.update(zip(new, self.centred(new), strict=True))

    def centred(self, subsets: Sequence[Columns]) -> list[FloatArray]:
        if self.scale == "link":
            values = list(self.engine.dependence_at_rows(self.sample, subsets)) if subsets else []
        else:
            values = [self._on_response_scale(columns) for columns in subsets]
        if not all(np.isfinite(each).all() for each in values):
            raise NotRun("The model's link-scale prediction is infinite for some combinations of features.")
        return [each - self.sample.mean(each) for each in values]

    def _on_response_scale(self, columns: Columns) -> FloatArray:
        points, point_of = distinct_rows(self.sample.X, columns)
        return self.engine.partial_dependence(self.sample, columns, points[:, columns], "response")[point_of]

    def main_effects(self) -> FloatArray:
        """The sum of all features' own dependence, without holding them all at once."""
        singles: list[Columns] = [(j,) for j in self.everything]
        total = sum((self.known[each] for each in singles if each in self.known), self.known[()])
        rest, step = [each for each in singles if each not in self.known], max(1, _BATCH_CELLS // len(self.sample))
        for start in range(0, len(rest), step):
            total = total + sum(self.centred(rest[start : start + step]))
        return total

    def strength(self, columns: Columns, residual: FloatArray, joint: FloatArray) -> Strength:
        variances = [self.sample.mean(values**2) for values in (residual, joint)]
        residual_variance, joint_variance = (value if value > self.rounding else 0.0 for value in variances)
        names = tuple(self.sample.schema.names[j] for j in columns)
        return Strength(features=names, residual_variance=residual_variance, joint_variance=joint_variance)

    def pure_interactions(self, columns: Sequence[int], order: int) -> tuple[Strength, ...]:
        """For each set of `order` features, what is left of its dependence once its subsets' are taken out."""
        sets = list(combinations(sorted(columns), order))
        parts = {each: [part for size in range(order) for part in combinations(each, size + 1)] for each in sets}
        self.compute(part for each in sets for part in parts[each])
        return _strongest_first(
            self.strength(
                each, sum(((-1) ** (order - len(p)) * self[p] for p in parts[each]), self[()]), self[each]
            )
            for each in sets
        )


def interactions(
    engine: Engine,
    sample: Sample,
    units: Units,
    rng: np.random.Generator,
    features: Sequence[str] | None = None,
    paired: int = PAIRED,
    tripled: int = TRIPLED,
) -> Interactions:
    """Total, overall, pairwise and three-way H², with the sample as both the points and the background.

    Overall H² covers `features`: by default all of them, or with many, those that move the predictions most.
    Pairs are formed among the `paired` of them with the largest overall H², and triples among the `tripled`.
    The total needs every feature's dependence, so a wide model that can only be asked row by row has none.
    """
    F = _Dependence(engine, sample, units.scale)
    schema, whole, limit = sample.schema, F[F.everything], max(SCREENED, paired)
    if features is not None:
        columns = sorted({schema.index(name) for name in features})
    else:
        columns = list(F.everything) if len(schema) <= limit else _most_influential(engine, sample, rng, limit)
    F.compute(subset for j in columns for subset in ((j,), F.without(j)))
    overall = _strongest_first(F.strength((j,), whole - F[j,] - F[F.without(j)], whole) for j in columns)
    leading = [schema.index(each.features[0]) for each in overall]
    has_total = (engine.method != "plain" and F.scale == "link") or len(schema) - len(columns) <= SCREENED
    return Interactions(
        model=engine.name,
        sample=sample.name,
        units=units,
        rows=len(sample),
        feature_count=len(schema),
        paired=len(leading[:paired]),
        total=F.strength((), whole - F.main_effects(), whole) if has_total else None,
        overall=overall,
        pairs=F.pure_interactions(leading[:paired], 2),
        triples=F.pure_interactions(leading[:tripled], 3),
        dependence=_strongest_first(F.strength((j,), whole - F[F.without(j)], whole) for j in columns),
    )


def _most_influential(engine: Engine, sample: Sample, rng: np.random.Generator, count: int) -> list[int]:
    """The features whose shuffling changes the predictions most, through main effects and interactions alike."""
    rows = sample.at_most(budgets.PAIR_SCREENING_ROWS, rng)
    order, before = rng.permutation(len(rows)), engine.predict(rows.X)
    shuffled = engine.permuted(rows.X, (((j,), order) for j in range(len(rows.schema))))
    changes = np.array([rows.mean((after - before) ** 2) for after in shuffled])
    return heaviest(changes, count).tolist()


def _strongest_first(strengths: Iterable[Strength]) -> tuple[Strength, ...]:
    return tuple(sorted(strengths, key=lambda each: -each.residual_variance))
