"""A GLM's coefficients with their precision, and the importance of its features that they imply."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from xaireport import budgets
from xaireport.arrays import BoolArray, FloatArray
from xaireport.data.binning import weighted_quantiles
from xaireport.data.sample import Sample
from xaireport.errors import NotRun
from xaireport.evidence.coefficients import Coefficients
from xaireport.evidence.importance import Importance
from xaireport.evidence.wording import counted, number
from xaireport.models.linear.base import MAX_COEFFICIENTS, Clustering, Inference, LinearModel
from xaireport.models.linear.glm import NOT_ESTIMATED, SCARCE, Glm

FEW_GROUPS = "no standard error: it rests on too few groups"

# A cluster-robust Wald test of several coefficients needs each to rest on this many groups per coefficient.
_GROUPS_PER_COEFFICIENT = 30


def coefficients(
    model: LinearModel, train: Sample | None, name: str, after_selection: bool = False
) -> Coefficients:
    """The estimates with two-sided Wald tests.

    `train` serves a model that carries no standard errors, or none that allow for the groups of these rows.
    """
    inference, errors = inference_of(model, train)
    remarks = [model.remarks.get(label, "") for label in model.labels]
    estimate = np.where(np.isin(remarks, NOT_ESTIMATED), np.nan, model.estimates)
    with np.errstate(all="ignore"):
        error = np.sqrt(np.diag(inference.covariance)) if inference else np.full(len(estimate), np.nan)
        df: FloatArray | float | None = inference.residual_df if inference else None
        if inference and inference.clustering:
            df = inference.clustering.df
            unsupported = np.isnan(df) & np.isfinite(estimate)
            remarks = [
                _joined(each, FEW_GROUPS * bool(few)) for each, few in zip(remarks, unsupported, strict=True)
            ]
            error[unsupported] = np.nan
        p_value = _tail((estimate / error) ** 2, 1, df)
        relativity = np.exp(estimate) if model.link.has_relativities else np.nan
    notes = [_joined(remark, "p-value after selection" * after_selection) for remark in remarks]
    columns = {"estimate": estimate, "std_error": error, "p_value": p_value, "relativity": relativity}
    table = pd.DataFrame({"model": name, "term": model.labels, **columns, "note": notes})
    curves = (term for term in model.terms if re.search(r"\b(bs|cr|cc|cs|te)\(", term.name))
    return Coefficients(
        model=name,
        link=model.link.name,
        table=table.replace(np.inf, np.nan),
        errors=errors,
        dispersion=inference.dispersion if inference and np.isfinite(inference.dispersion) else None,
        after_selection=after_selection,
        groups=inference.clustering.groups if inference and inference.clustering else None,
        base_levels=dict(model.base_levels()),
        splines=tuple(label for term in curves for label in term.labels),
    )


def _joined(*notes: str) -> str:
    return "; ".join(filter(None, notes))


def can_be_refitted(model: LinearModel, sample: Sample | None) -> bool:
    """Whether likelihood on the sample says anything about the model's coefficients."""
    if sample is None or not sample.has_outcomes or not np.ptp(sample.y) or len(model.labels) > MAX_COEFFICIENTS:
        return False
    in_range = model.link is sample.family.link or (model.link.multiplies and sample.family.is_signed)
    return model.has_standard_errors and in_range


def inference_of(model: LinearModel, train: Sample | None) -> tuple[Inference | None, str]:
    """The covariance of the coefficients, if any, and a phrase that says where it comes from."""
    if not model.has_standard_errors:
        return None, "none, as the coefficients may be penalised or set by hand"
    own = model.inference
    if own and (own.clustering or train is None or train.group_count == len(train)):
        return own, _own_in_words(model, own)
    found, reason = None, "none, as the model carries none and they cannot be computed from training rows"
    if train is not None and can_be_refitted(model, train):
        from xaireport.models.linear.estimation import Design

        design = Design(model.terms, train, model.link)
        reason = "none, as the model's columns are collinear and single coefficients are not identified"
        found = None if model.estimates[~design.estimated].any() else design.at(model.estimates).inference
    if own and not (found and found.clustering):
        return own, _own_in_words(model, own)
    if found is None:
        return None, reason
    words = f"computed on the training rows{_after(_in_words(found))}"
    if own and found.clustering and not _is_plain(own, found.clustering):
        # The correlations stay those found here, so that sums of coefficients have errors too.
        with np.errstate(all="ignore"):
            growth = np.sqrt(np.fmax(np.diag(own.covariance) / np.diag(found.covariance), 1))
            larger = found.covariance * np.outer(growth, growth)
        np.fill_diagonal(larger, np.fmax(np.diag(own.covariance), np.diag(found.covariance)))
        return replace(found, covariance=larger), f"the larger of the library's own and those {words}"
    return found, words


def _is_plain(own: Inference, clustering: Clustering) -> bool:
    """Whether a library's errors are, dispersion apart, those of the same rows taken as independent.

    Others may come from another family or other rows, or allow for wider groups, so they are not simply replaced.
    """
    with np.errstate(all="ignore"):
        ratios = np.diag(own.covariance) / np.diag(clustering.independent)
    ratios = ratios[np.isfinite(ratios)]
    return not len(ratios) or bool(np.ptp(ratios) <= 0.002 * ratios.mean())


def _own_in_words(model: LinearModel, own: Inference) -> str:
    words = _in_words(own)
    return words if isinstance(model, Glm) else f"as the model's library reports them{_after(words)}"


def _in_words(inference: Inference) -> str:
    if clustering := inference.clustering:
        return f"cluster-robust over {counted(clustering.groups, 'group')}" + " (jackknife)" * clustering.jackknifed
    if inference.dispersion == 1:
        return "with the dispersion fixed at 1"
    if np.isfinite(inference.dispersion):
        return f"allowing for a dispersion of {number(inference.dispersion, 4)}"
    return "" if np.isfinite(inference.covariance).any() else "none, as there are no more rows than coefficients"


def _after(words: str) -> str:
    return words and f", {words}"


def _tail(statistic: FloatArray, df: FloatArray | int, residual_df: FloatArray | float | None) -> FloatArray:
    """The p-value of a chi-squared statistic, by the F distribution where the dispersion was estimated."""
    if residual_df is None:
        return special.chdtrc(df, statistic)
    return special.fdtrc(df, residual_df, statistic / df)


def standardised_coefficients(model: LinearModel, sample: Sample, name: str) -> Importance:
    """The weighted standard deviation of the sum of the terms that read each feature, on the link scale.

    For a plain number that is |coefficient| times its standard deviation. An interaction counts for each of its
    features; for a number it is measured from the median, so that a calendar year weighs no more than an age.
    """
    features, sizes = sample.schema.factors, []
    for feature in features:
        part = np.zeros(len(sample))
        for term, estimates in zip(model.terms, model.coefficients, strict=True):
            if feature in (read := _factors(term.features, sample)):
                part += term.values(sample.schema, sample.X, estimates)
                own = (each for each in term.features if sample.schema.source_of(each) == feature)
                if len(read) > 1 and not all(sample.schema[each].categorical for each in own):
                    part -= term.values(sample.schema, _at_median(sample, feature), estimates)
        sizes.append(sample.spread(part) if np.ptp(part) else 0.0)
    return Importance(
        model=name, method="coefficient", features=features, values=sizes, sample=sample.name, rows=len(sample)
    )


def _at_median(sample: Sample, feature: str) -> FloatArray:
    rows = sample.X.copy()
    rows[:, sample.schema.index(feature)] = weighted_quantiles(sample.column(feature), sample.weight, [0.5])[0]
    return sample.schema.follow(rows)


def _factors(features: tuple[str, ...], sample: Sample) -> tuple[str, ...]:
    """The features, with bands and groups counted as their source."""
    return tuple(dict.fromkeys(map(sample.schema.source_of, features)))


def drop_one(model: LinearModel, sample: Sample, name: str, fitted_on_it: bool = False) -> Importance:
    """For each feature, the chi-squared test of all terms that read it, allowing for dispersion and groups.

    On small data it is the rise in scaled deviance when they are dropped. On large data it is Wald's statistic,
    which tends to the same value and needs no further fit. Where groups have several rows it is
    Wald's statistic with the cluster-robust covariance.
    """
    if not can_be_refitted(model, sample):
        raise NotRun("Drop-one tests need outcomes, and an unpenalised GLM in the family's link.")
    from xaireport.models.linear.estimation import Design

    widths = [1, *(len(term.labels) for term in model.terms)]
    factors, read = _factors(model.features, sample), [_factors(term.features, sample) for term in model.terms]
    reading = [np.repeat([False, *(factor in each for each in read)], widths) for factor in factors]
    grouped = sample.group_count < len(sample)
    refit = not grouped and len(sample) * len(model.labels) * len(reading) <= budgets.DROP_ONE_CELLS
    estimates, inference = model.estimates, model.inference
    scarce = np.array([model.remarks.get(label) == SCARCE for label in model.labels])
    if refit or inference is None or not fitted_on_it or grouped != bool(inference.clustering):
        design = Design(model.terms, sample, model.link)
        full = design.fit(without=scarce)
        estimates, inference = full.values, full.inference
    # Each feature's statistic, degrees of freedom and p-value.
    tests = np.full((len(reading), 3), np.nan)
    for test, columns in zip(tests, reading if inference.dispersion > 0 else (), strict=False):
        if inference.clustering:
            test[:] = _clustered_wald(estimates, inference.covariance, inference.clustering, columns)
            continue
        if refit:
            without = design.fit(without=columns | scarce)
            rise = max(0.0, without.deviance - full.deviance) * sample.total_weight / inference.dispersion
            test[:2] = rise, full.estimated.sum() - without.estimated.sum()
        else:
            test[:2] = _wald(estimates, inference.covariance, columns)
        test[2] = _tail(test[0], test[1], inference.residual_df) if test[1] else np.nan
    statistic, df, p_values = tests.T
    return Importance(
        model=name,
        method="drop_one",
        features=factors,
        values=tuple(np.where(df == 0, 0, statistic)),
        p_values=tuple(p_values),
        unit="Chi-squared statistic",
        sample=sample.name,
        rows=len(sample),
        note=f"{'likelihood-ratio' if refit else 'Wald'} tests{_after(_in_words(inference))}",
    )


def _wald(estimates: FloatArray, covariance: FloatArray, columns: BoolArray) -> tuple[float, int]:
    tested = columns & (np.diag(covariance) > 0)
    errors = np.sqrt(np.diag(covariance)[tested])
    z, correlation = estimates[tested] / errors, covariance[np.ix_(tested, tested)] / np.outer(errors, errors)
    return float(z @ np.linalg.solve(correlation, z)), len(z)


def _clustered_wald(
    estimates: FloatArray, covariance: FloatArray, clustering: Clustering, columns: BoolArray
) -> tuple[float, float, float]:
    """The statistic, degrees of freedom and p-value of those of the columns that rest on enough groups.

    The cluster-robust covariance of many coefficients from few groups cannot be inverted safely. The statistic for
    independent rows is then divided by the mean design effect instead, as Rao and Scott do for surveys.
    """
    estimated = columns & (np.diag(clustering.independent) > 0)
    tested = estimated & (clustering.df > 0) & (np.diag(covariance) > 0)
    if not tested.any():
        return np.nan, np.nan if estimated.any() else 0, np.nan
    df, count = clustering.df[tested], int(tested.sum())
    if df.min() >= _GROUPS_PER_COEFFICIENT * count:
        statistic = _wald(estimates, covariance, tested)[0]
        return statistic, count, special.fdtrc(count, df.min(), statistic / count)
    errors, block = np.sqrt(np.diag(clustering.independent)[tested]), np.ix_(tested, tested)
    scale = np.outer(errors, errors)
    effects = np.linalg.solve(clustering.independent[block] / scale, covariance[block] / scale)
    total = np.trace(effects)
    statistic = _wald(estimates, clustering.independent, tested)[0] * count / total
    spread_df = total**2 / np.sum(effects * effects.T)
    return statistic, count, special.fdtrc(spread_df, min(df.sum(), clustering.groups - 1), statistic / count)
