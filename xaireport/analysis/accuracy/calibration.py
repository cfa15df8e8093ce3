"""Calibration: outcomes against predictions by band, the calibration slope, and the isotonic decomposition."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.optimize import isotonic_regression
from scipy.special import betainc

from xaireport.analysis.accuracy.ranking import Ranks
from xaireport.analysis.privacy.ledger import Ledger
from xaireport.analysis.uncertainty.buckets import allowing_for, from_influence
from xaireport.analysis.uncertainty.cells import CellSummer, CellSums
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.binning import bin_feature, make_bins
from xaireport.data.family import Family
from xaireport.data.features import Feature
from xaireport.data.sample import Scored
from xaireport.evidence.bins import Bins
from xaireport.evidence.calibration import Calibration, Reliability
from xaireport.evidence.estimates import Estimate

FINE_BINS, BANDS = 100, 10
_PREDICTION = Feature("prediction")
_NEWTON_STEPS = 50


def fine_bins(scored: Scored) -> Bins:
    """About a hundred ascending bins of the prediction, of equal weight."""
    return make_bins(_PREDICTION, scored.predicted, scored.sample.weight, FINE_BINS)


def fine_sums(scored: Scored, bins: Bins) -> CellSums:
    """The sums of the prediction's bins. Predictions are never missing, so that bin is left off."""
    return CellSummer(scored)(bins.assign(scored.predicted), len(bins) - 1)


def bands_of(fine: CellSums) -> IntArray:
    """The band of each fine bin: about ten of equal weight.

    Bands are unions of fine bins, so that no difference between two stored tables isolates a few rows.
    """
    weight = fine.totals[0]
    middle = (np.cumsum(weight) - weight / 2) / weight.sum()
    return np.unique(np.minimum(middle * BANDS, BANDS - 1).astype(np.int64), return_inverse=True)[1]


def by_prediction(model: str, sample: str, bands: CellSums, ledger: Ledger | None = None) -> Calibration:
    """Calibration in ascending bands of the prediction, with the Jeffreys test for a binary target."""
    cells = (ledger or Ledger()).shown_cells(bands, [str(band + 1) for band in range(len(bands))])
    if bands.family.is_binary:
        cells["jeffreys_p"] = jeffreys(cells)
    return Calibration(model=model, sample=sample, by="prediction", relative=bands.relative, cells=cells)


def jeffreys(cells: pd.DataFrame) -> FloatArray:
    """The Beta(D + 1/2, N - D + 1/2) distribution function at the predicted probability.

    It is small where the probability is too low. N counts the rows and D is N times the weighted event rate, so
    that the weights' unit does not matter. As supervisors define it, it takes the rows to be independent.
    """
    events = cells["rows"] * cells["observed"]
    return betainc(events + 0.5, cells["rows"] - events + 0.5, cells["predicted"].clip(0, 1)).to_numpy()


def by_features(
    scored: Scored, ledger: Ledger | None = None, names: Sequence[str] = (), own: Mapping[str, Bins] | None = None
) -> list[Calibration]:
    """Calibration in the bins of each of the named features; by default, of all. A model's `own` bins go first."""
    summer, sample, results = CellSummer(scored), scored.sample, []
    for name in names or sample.schema.names:
        bins, codes = bin_feature(sample, name, given=(own or {}).get(name))
        results.append(by_bins(scored.model, sample.name, bins, summer(codes, len(bins)), ledger))
    return results


def by_exposure(scored: Scored, column: str, ledger: Ledger | None = None) -> Calibration | None:
    """Calibration in bands of the rows' weight, unless it hardly varies or follows from the outcome.

    Bands hold equal numbers of rows: by weight, the shortest exposures would vanish in the first.
    """
    sample = scored.sample
    bins = make_bins(Feature(column), sample.weight, np.ones(len(sample)), BANDS)
    # Weights that undo the undersampling of one class sort the rows by outcome, which no model could match.
    by_class = sample.family.is_binary and all(
        len(np.unique(sample.weight[sample.y == outcome])) == 1 for outcome in (0, 1)
    )
    if len(bins) <= 2 or (by_class and np.isin(sample.y, (0, 1)).all()):
        return None
    sums = CellSummer(scored)(bins.assign(sample.weight), len(bins))
    return by_bins(scored.model, sample.name, bins, sums, ledger).model_copy(update={"by": "exposure"})


def by_bins(model: str, sample: str, bins: Bins, sums: CellSums, ledger: Ledger | None = None) -> Calibration:
    """Calibration in one column's bins."""
    ordered = bins.kind != "categorical"
    cells = (ledger or Ledger()).shown_cells(sums, bins.labels, ordered)
    # Ordered bins pool with their neighbours, so a cell starts in the bin that holds its first row.
    first_bins = np.cumsum(sums.rows).searchsorted(cells.rows.cumsum() - cells.rows, side="right")
    return Calibration(
        model=model,
        sample=sample,
        by="feature",
        feature=bins.feature,
        relative=sums.relative,
        ordered=ordered,
        cells=cells,
        ticks=tuple(bins.ticks[index] for index in first_bins) if bins.ticks else (),
    )


def calibration_slope(fine: CellSums) -> Estimate:
    """The slope of a GLM of the outcomes on the link-scale predictions, fitted to the fine bins' means.

    It is 1 for a calibrated model. It is undefined for a constant prediction, and if the fit does not converge.
    """
    family, used = fine.family, fine.totals[0] > 0
    weight, actual, expected = fine.totals[:, used]
    score = family.link_values(expected / weight)
    centre = np.average(score, weights=weight)
    if np.ptp(score) <= 1e-9 * np.abs(score).max():
        return Estimate()
    spread = np.sqrt(np.average((score - centre) ** 2, weights=weight))
    design = np.column_stack([np.ones(len(score)), (score - centre) / spread])
    coefficients = np.array([family.link_values(np.array([actual.sum() / weight.sum()]))[0], 0.0])
    unit = spread if family.link.adds else 1.0
    for _ in range(_NEWTON_STEPS):
        mean = family.link.inverse(design @ coefficients)
        with np.errstate(all="ignore"):
            factor, curvature = family.newton_weights(family.link, mean, 1.0)
            pull = design * factor[:, None]
            information = design.T @ (design * (weight * curvature)[:, None])
        if not np.isfinite(information).all() or np.linalg.cond(information) > 1e12:
            break
        step = np.linalg.solve(information, pull.T @ (actual - weight * mean))
        if np.abs(step).max() < 1e-9 * unit:
            weight, actual, _ = fine.by_bucket[:, used]
            scores, occupied = pull.T @ (actual - weight * mean[:, None]), int(weight.any(axis=0).sum())
            influence = np.linalg.solve(information, scores)[1]
            slope = from_influence(coefficients[1] / spread, influence / spread, occupied)
            if family.link.multiplies:
                influence = _left_out(design, pull, actual, scores, influence)
                wider = from_influence(coefficients[1] / spread, influence / spread, occupied)
                return wider.model_copy(update={"std_error": slope.std_error})
            # On the identity link, outcomes that are all too low by a factor flatten the slope by as much.
            return allowing_for(slope, fine.unseen_share) if family.link.adds else slope
        coefficients += step if family.link.adds else step / max(1.0, np.abs(step).max())
    return Estimate()


def _left_out(
    design: FloatArray, pull: FloatArray, actual: FloatArray, scores: FloatArray, influence: FloatArray
) -> FloatArray:
    """Each bucket's effect on a log-linear slope, estimated by one Newton step with that bucket left out.

    A large amount pulls the fit towards itself, so its first-order `influence` is too small. That is used only
    where the other buckets' outcomes all lie in one bin, and the step cannot be solved.
    """
    own = np.einsum("ci,cj,cb->ijb", pull, design, actual, optimize=True)
    (level, cross), (_, tilt) = own.sum(axis=2, keepdims=True) - own
    determinant = level * tilt - cross**2
    solvable = determinant > 1e-9 * np.prod(np.diag(own.sum(axis=2)))
    return np.divide(level * scores[1] - cross * scores[0], determinant, influence.copy(), where=solvable)


def reliability(scored: Scored, fine: CellSums, ledger: Ledger | None = None) -> Reliability:
    """Murphy's decomposition by isotonic regression on the exact scores, and that regression's curve.

    The curve is fitted to the fine bins as they may be shown, since an exact step can rest on a single outcome.
    """
    sample = scored.sample
    ranks = Ranks.of_rows(scored)
    recalibrated = _isotonic(*ranks.totals(), sample.family)[ranks.rank]
    best, own = sample.deviance(recalibrated), sample.deviance(scored.predicted)
    uncertainty = sample.constant_deviance(sample.mean(sample.y))
    weight, actual, expected = fine.merged((ledger or Ledger()).pool(fine)).totals
    fitted = _isotonic(weight, actual, sample.family)
    return Reliability(
        model=scored.model,
        sample=sample.name,
        miscalibration=own - best if np.isfinite(own) else None,
        discrimination=uncertainty - best,
        uncertainty=uncertainty,
        slope=calibration_slope(fine),
        curve=pd.DataFrame({"predicted": expected / weight, "recalibrated": fitted, "weight": weight}),
    )


def _isotonic(weight: FloatArray, actual: FloatArray, family: Family) -> FloatArray:
    """The best ascending means of the ranks. Under a log link 0 is no mean, so such a block joins the next."""
    fitted = isotonic_regression(actual / weight, weights=weight).x
    if family.link.multiplies and fitted[0] == 0 < fitted[-1]:
        lowest = fitted <= fitted[fitted > 0][0]
        fitted[lowest] = actual[lowest].sum() / weight[lowest].sum()
    return fitted
