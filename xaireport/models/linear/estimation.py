"""Maximum likelihood for any terms, with standard errors that allow for dispersion and groups."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from threading import Lock
from typing import Any

import numpy as np
import tabmat
from scipy import sparse
from scipy.linalg import solve_triangular

from xaireport.arrays import BoolArray, FloatArray
from xaireport.data.distinct import distinct_cells, distinct_rows
from xaireport.data.family import Link
from xaireport.data.features import Schema
from xaireport.data.sample import Sample
from xaireport.errors import InputError
from xaireport.models.linear.base import MAX_COEFFICIENTS, Clustering, Inference, Term
from xaireport.models.linear.conditioning import remainders
from xaireport.models.linear.newton import Ascent, DenseBlock
from xaireport.models.linear.sandwich import GroupedRows
from xaireport.threads import loaded_libraries, single_threaded

PRIOR_SD = 2.5
"""Holds a coefficient that would be infinite: per step of an indicator, or per two standard deviations."""

_ALIAS_TOLERANCE = 1e-9
_WIDEST_DENSE = 40
_MOST_BLOCKS = 8
_DIVERGES = "The GLM's fit does not converge. Cap or take the logarithm of features with extreme values."
_hiding_warnings = Lock()
"""The filters of warnings are global, so threads take turns."""


@dataclass(frozen=True, eq=False)
class FittedCoefficients:
    """`values` starts with the intercept. Aliased columns are not `estimated`, and get 0.

    `separated` marks coefficients that have no finite maximum and are held by a weak prior. `ridge` holds what
    that prior or a shrinkage added to the total deviance per squared unit of each coefficient.
    """

    values: FloatArray
    estimated: BoolArray
    separated: BoolArray
    inference: Inference
    deviance: float
    ridge: FloatArray


class Design:
    """The terms' columns on a sample, after a column of ones, without those that earlier columns explain.

    Rows that agree on every feature used are merged, which leaves the likelihood's maximum where it is.
    Dense columns are centred and scaled, so that a date or an amount in cents is as well conditioned as any other.
    `rarer_rows` counts the rows in the smaller class of each column that has two values; it is infinite for others.
    `shrinkage` holds, by label, what is added to the total deviance per squared unit of that coefficient.
    """

    def __init__(
        self, terms: Sequence[Term], sample: Sample, link: Link, shrinkage: Mapping[str, float] = {}
    ) -> None:
        if (count := sum(len(term.labels) for term in terms)) > MAX_COEFFICIENTS:
            raise InputError(
                f"The GLM would have {count:,} coefficients, and the limit is {MAX_COEFFICIENTS:,}. "
                "Use fewer features or interactions, or a lower params.max_levels."
            )
        self.sample, self.link = sample, link
        used = sorted({column for term in terms for column in term.columns(sample.schema)})
        rows, self._row_of = distinct_rows(sample.X, used)
        self._weight = np.bincount(self._row_of, sample.weight).astype(np.float64, copy=False)
        self._y = np.bincount(self._row_of, sample.weight * sample.y) / self._weight
        self._rows, self.rarer_rows = np.bincount(self._row_of), np.full(count + 1, np.inf)
        self._centre, self._scale = np.zeros(count + 1), np.ones(count + 1)
        self._is_indicator = np.zeros(count + 1, dtype=np.bool_)
        self._taken_off: dict[tuple[int, int], float] = {}
        with single_threaded(loaded_libraries()):
            self._matrix = self._assembled(terms, rows)
            self._gram = self._matrix.sandwich(self._weight)
        self.estimated = _independent(self._gram)
        by_column = [0.0, *(shrinkage.get(label, 0.0) for term in terms for label in term.labels)]
        self._shrinkage = np.array(by_column) / self._scale**2

    def _assembled(self, terms: Sequence[Term], rows: FloatArray) -> Any:
        schema = self.sample.schema
        ends = np.cumsum([1, *(len(term.labels) for term in terms)])
        places = {term: np.arange(*ends[i : i + 2]) for i, term in enumerate(terms) if term.labels}
        # Every pair of blocks costs a pass over the rows, so only the widest terms get a block of their own.
        widest = sorted(places, key=lambda term: -len(term.labels))
        coded = [term for term in widest if len(term.labels) > 1 and term.codes(schema, rows[:1]) is not None]
        apart = [term for term in places if term in coded[:_MOST_BLOCKS] or len(term.labels) > _WIDEST_DENSE]
        dense_places = np.concatenate([[0], *(place for term, place in places.items() if term not in apart)])
        dense = np.ones((len(rows), len(dense_places)), order="F")
        for term in (term for term in places if term not in apart):
            distinct, row_of = distinct_cells(rows, term.columns(schema))
            shares = np.bincount(row_of, self._weight) / self._weight.sum()
            counts = np.bincount(row_of, self._rows)
            design, taken_off = remainders(term, places, schema, distinct, shares)
            self._taken_off |= taken_off
            for at, column in zip(places[term], design.T, strict=True):
                dense[:, np.searchsorted(dense_places, at)] = self._standardised(at, column, shares)[row_of]
                if ((high := column == column.max()) != (column == column.min())).all():
                    self.rarer_rows[at] = min(counts[high].sum(), counts[~high].sum())
        for term in (term for term in apart if term in coded):
            counts = np.bincount(np.add(term.codes(schema, rows), 1), self._rows, len(term.labels) + 1)[1:]  # type: ignore[arg-type]
            self.rarer_rows[places[term]] = np.where(counts > 0, counts, np.inf)
            self._is_indicator[places[term]] = True
        blocks = [DenseBlock(dense), *(_own_block(term, schema, rows) for term in apart)]
        return tabmat.SplitMatrix(blocks, [dense_places, *(places[term] for term in apart)])

    def _standardised(self, at: int, column: FloatArray, shares: FloatArray) -> FloatArray:
        """Centred, and divided by two standard deviations unless it is an indicator."""
        self._centre[at] = column[0] if np.ptp(column) == 0 else np.sum(shares * column)
        centred = column - self._centre[at]
        self._is_indicator[at] = np.all((column == 0) | (column == 1))
        if not self._is_indicator[at]:
            self._scale[at] = 2 * np.sqrt(np.sum(shares * centred**2)) or 1
        return centred / self._scale[at]

    @property
    def _back(self) -> FloatArray:
        """Takes the coefficients of the standardised columns to those of the terms' own."""
        back = np.eye(len(self._scale))
        back[0, 1:] = -self._centre[1:]
        for place, multiple in self._taken_off.items():
            back[place] = -multiple
        return back / self._scale

    def fit(self, without: BoolArray | None = None, near: FloatArray | None = None) -> FittedCoefficients:
        """The estimate. `without` marks columns to leave out, and `near` guesses each row's link-scale value."""
        if not self.sample.has_outcomes:
            raise InputError("A GLM cannot be fitted without outcomes. Name the target.")
        with single_threaded(loaded_libraries()), np.errstate(all="ignore"):
            kept = self.estimated
            if without is not None and without.any():
                kept = _independent(self._gram * np.outer(~without, ~without))
            held = self._separating() & kept
            for _ in range(10):
                try:
                    climbed = self._climbed(near, kept, held)
                    values = self._maximum(kept, held) if climbed is None else climbed
                    inverse, step = self._curvature(values, kept, held)
                    # At a finite maximum one more Newton step is nil. Towards an infinite one it stays near 1.
                    running = ~(np.abs(step) < 0.02) & kept
                except InputError:
                    raise
                except ValueError as error:
                    if held[1:][kept[1:]].all():
                        raise InputError(_DIVERGES) from error
                    # The estimates ran off so fast that predictions overflowed.
                    running = kept
                if not (running & ~held)[1:].any():
                    break
                held[1:] |= running[1:]
            else:
                raise InputError(_DIVERGES)
            return self._estimate(values, inverse, kept, held)

    def at(self, estimates: FloatArray) -> FittedCoefficients:
        """The precision and the deviance of coefficients that were fitted elsewhere on these rows."""
        values = solve_triangular(self._back, estimates, check_finite=False)
        held = np.zeros(len(values), dtype=np.bool_)
        with single_threaded(loaded_libraries()):
            return self._estimate(values, self._curvature(values, self.estimated, held)[0], self.estimated, held)

    def _separating(self) -> BoolArray:
        """The indicators that have no finite coefficient because one class has all its outcomes at one limit."""
        found = np.zeros_like(self._is_indicator)
        for limit in () if self.link.adds else (0, 1) if self.sample.family.is_bounded else (0,):
            others = (self._y != limit).astype(np.float64)
            marked = self._matrix.transpose_matvec(others) + self._centre * others.sum()
            found |= (marked < 0.5) | (marked > others.sum() - 0.5)
        return found & self._is_indicator & (self._shrinkage == 0)

    def _climbed(self, near: FloatArray | None, kept: BoolArray, held: BoolArray) -> FloatArray | None:
        """The maximum if it is finite and easy to find, starting from `near` or else from the mean."""
        family, link, prior = self.sample.family, self.link, self._prior_of(held)
        mean = np.array([np.average(self._y, weights=self._weight)])
        values = np.append(link.forward(mean), np.zeros(len(kept) - 1))
        if not np.isfinite(values[0]) or np.ptp(self._y) == 0:
            return None
        if near is not None:
            guess = self._matrix.transpose_matvec(np.bincount(self._row_of, self.sample.weight * near))
            values[kept] = np.linalg.solve(self._gram[np.ix_(kept, kept)], guess[kept])

        def scores(predicted: FloatArray) -> FloatArray:
            means = self._response(predicted)
            return family.newton_weights(link, means, self._weight)[0] * (self._y - means)

        unit = float(np.std(self._y)) if link.adds else None
        ascent = Ascent(self._matrix, kept, prior, scores, lambda at: self._curvature(at, kept, held)[0], unit)
        at_mean = self._gram * family.newton_weights(link, mean, 1.0)[1] + np.diag(prior)
        return ascent.summit(values, _inverse(at_mean[np.ix_(kept, kept)]))

    def _maximum(self, kept: BoolArray, held: BoolArray) -> FloatArray:
        """glum's fit of the `kept` columns, standardised. The `held` ones get the weak prior against separation."""
        from glum import GeneralizedLinearRegressor, TweedieDistribution

        family, total = self.sample.family, self._weight.sum()
        mean = np.sum(self._weight * self._y) / total
        values = np.append(self.link.forward(mean), np.zeros(len(kept) - 1))
        if not np.isfinite(values[0]):
            raise InputError(
                f"A GLM cannot be fitted where every outcome is {mean:g}. Check the target and the split."
            )
        if kept.sum() == 1 or np.ptp(self._y) == 0:
            return values
        # glum's tolerance is absolute, so outcomes are brought to a unit that does not depend on the currency.
        unit = np.std(self._y) if self.link.adds and family.is_signed else 1.0
        unit = mean if self.link.multiplies and not family.is_bounded else unit
        # A column that is left out is pinned at 0 by a penalty, which spares a copy of the matrix.
        penalty = np.where(kept, np.where(held, self._prior / total, 0), 1e14)
        penalty[kept] += self._shrinkage[kept] / total * (unit**2 if self.link.adds else 1)
        penalty[kept] /= unit ** (2 - (family.power or 0))
        fitted = GeneralizedLinearRegressor(
            family="binomial" if family.power is None else TweedieDistribution(family.power),
            link=self.link.name,
            alpha=1.0,
            l1_ratio=0,
            P2=penalty + 1e-14,
            fit_intercept=False,
            solver="irls-ls",
            gradient_tol=1e-10,
            # In a large sample, rounding can stall the line search just short of that gradient.
            step_size_tol=1e-8,
            max_iter=50,
            start_params=np.append(self.link.forward(mean / unit), values[1:]),
            check_input=False,
            copy_X=False,
        )
        dense, *others = self._matrix.matrices
        # glum takes only tabmat's own classes.
        matrix = tabmat.SplitMatrix([tabmat.DenseMatrix(dense.toarray()), *others], self._matrix.indices)
        with _hiding_warnings, warnings.catch_warnings(action="ignore"):
            values = fitted.fit(matrix, self._y / unit, sample_weight=self._weight).coef_ * kept
        if self.link.adds:
            return values * unit
        values[0] += np.log(unit)
        return values

    @property
    def _prior(self) -> float:
        """The prior's precision, times the dispersion of the constant model, as the likelihood here has none."""
        sample = self.sample
        mean = np.array(sample.mean(sample.y))
        return float(np.mean(sample.weight * (sample.y - mean) ** 2) / sample.family.variance(mean)) / PRIOR_SD**2

    def _prior_of(self, held: BoolArray) -> FloatArray:
        return np.where(held, self._prior if held.any() else 0.0, 0.0) + self._shrinkage

    def _mean(self, values: FloatArray) -> FloatArray:
        return self._response(self._matrix.matvec(values))

    def _response(self, predicted: FloatArray) -> FloatArray:
        mean = self.link.inverse(predicted)
        if self.link.adds:
            return mean
        return np.clip(mean, 1e-100, 1 - 1e-15 if self.sample.family.is_bounded else None)

    def _curvature(self, values: FloatArray, kept: BoolArray, held: BoolArray) -> tuple[FloatArray, FloatArray]:
        """The inverse of the information in the kept columns, and the Newton step on the link scale."""
        mean = self._mean(values)
        factor, by_row = self.sample.family.newton_weights(self.link, mean, self._weight)
        prior = self._prior_of(held)
        inverse = _inverse((self._matrix.sandwich(by_row) + np.diag(prior))[np.ix_(kept, kept)])
        step = np.zeros(len(kept))
        if not self.link.adds:
            step[kept] = inverse @ (self._matrix.transpose_matvec(factor * (self._y - mean)) - prior * values)[kept]
        return inverse, step

    def _estimate(
        self, values: FloatArray, inverse: FloatArray, kept: BoolArray, held: BoolArray
    ) -> FittedCoefficients:
        """The result on the terms' own scale, with a covariance that is cluster-robust if rows share groups."""
        sample, mean = self.sample, self._mean(values)[self._row_of]
        residual_df = len(sample) - int(kept.sum())
        pearson = np.sum(sample.weight * (sample.y - mean) ** 2 / sample.family.variance(mean))
        known = sample.family.is_binary and bool(np.all((sample.weight == 1) & (sample.y % 1 == 0)))
        dispersion = 1.0 if known else pearson / residual_df if residual_df > 0 else np.nan
        back = self._back
        restore = sparse.csr_array(back[np.ix_(kept, kept)])

        def restored(standardised: FloatArray) -> FloatArray:
            covariance = np.full((len(kept), len(kept)), np.nan)
            covariance[np.ix_(kept, kept)] = restore @ (restore @ standardised).T
            return covariance

        inference = Inference(restored(dispersion * inverse), float(dispersion), None if known else residual_df)
        if sample.group_count < len(sample) and residual_df > 0:
            rows = self._grouped_rows(mean, kept, held)
            with np.errstate(all="ignore"):
                robust, df = rows.covariance(), rows.degrees_of_freedom()
            # Outcomes that a term separates leave no residuals to show how little is known of it.
            robust += np.diag(held[kept] * np.maximum(0, np.diag(dispersion * inverse - robust)))
            clustering = Clustering(rows.count, df, inference.covariance, rows.jackknifed)
            inference = replace(inference, covariance=restored(robust), clustering=clustering)
        ridge = self._prior_of(held) * self._scale**2
        return FittedCoefficients(back @ values, kept, held, inference, sample.deviance(mean), ridge)

    def _grouped_rows(self, mean: FloatArray, kept: BoolArray, held: BoolArray) -> GroupedRows:
        sample, family = self.sample, self.sample.family
        factor, information = family.newton_weights(self.link, mean, sample.weight)
        score = factor * (sample.y - mean)
        curvature = family.observed_information(self.link, score, information)
        prior = self._prior_of(held)
        return GroupedRows(
            self._matrix, self._row_of, sample.group_codes, score, curvature, information, prior, kept
        )


def _own_block(term: Term, schema: Schema, rows: FloatArray) -> Any:
    """A wide term's columns as a categorical or a sparse matrix."""
    if (codes := term.codes(schema, rows)) is not None:
        categories = np.arange(len(term.labels) + 1)
        return tabmat.CategoricalMatrix((codes + 1).astype(np.int32), categories, drop_first=True)
    distinct, row_of = distinct_cells(rows, term.columns(schema))
    design = sparse.vstack([sparse.csr_matrix(batch) for batch in term.batches(schema, distinct)])
    return tabmat.SparseMatrix(design.tocsr()[row_of].tocsc())


def _inverse(information: FloatArray) -> FloatArray:
    size = np.sqrt(np.diag(information))
    balanced = information / np.outer(size, size) + 1e-14 * np.eye(len(size))
    return np.linalg.inv(np.asarray_chkfinite(balanced)) / np.outer(size, size)


def _independent(gram: FloatArray) -> BoolArray:
    """The columns that those before them do not explain, by a Cholesky factorisation that skips the others."""
    lower, kept = np.zeros_like(gram), np.zeros(len(gram), dtype=np.bool_)
    for j in range(len(gram)):
        rest = gram[j:, j] - lower[j:, :j] @ lower[j, :j]
        if rest[0] > _ALIAS_TOLERANCE * gram[j, j]:
            kept[j], lower[j:, j] = True, rest / np.sqrt(rest[0])
    return kept
