"""Tests of the model as a whole: whether it lacks anything, which terms return, and which are thin."""

from collections.abc import Collection, Iterable

import numpy as np
from scipy.special import chdtrc

from xaireport.advisor.moves import Move
from xaireport.advisor.resampling import LEAST_RETURNED, Resampling
from xaireport.advisor.search_rows import ModelPart, flat
from xaireport.advisor.selection import TermSearch
from xaireport.advisor.terms import CandidateTerm

JOINT_LEVEL, FURTHER_LEVEL = 0.02, 0.15
"""For a GLM in which no single term was found, and for one that is known to have lacked some."""
FULL_CREDIBILITY = 0.97
_FLAG_SD = 0.5
"""A flag is not expected to move a rate or the odds by much more than this, on the logarithmic scale."""


def lacks_bends(search: TermSearch, features: Iterable[int]) -> bool:
    """Whether one score test of these features' plainest bends together rejects the model.

    It has power where many features bend a little. The smaller of its robust and its plain statistic counts.
    """
    probes = [CandidateTerm((factor,)) for j in features for factor in search.grids[j].probes]
    if not (probes := [term for term in probes if term not in search.model and not search.rejections.bars(term)]):
        return False
    near, parts, search_rows = search.expand(probes), list(search.model), search.search_rows
    _, left, overlap = near.beside(parts, probes)
    size = np.sqrt(np.diag(near.information(probes)))
    variances, axes = np.linalg.eigh(left / np.outer(size, size))
    whitening = axes[:, variances > 1e-3] / np.sqrt(variances[variances > 1e-3]) / size[:, None]
    if not whitening.size:
        return False
    columns = whitening.T @ (search_rows.design(probes) - overlap.T.astype(np.float32) @ search.design)
    scores = np.array([np.bincount(search_rows.rows.group_codes, each * search.derivatives[0]) for each in columns])
    total = scores.sum(axis=1)
    robust = total @ np.linalg.lstsq(scores @ scores.T, total)[0]
    level = FURTHER_LEVEL if search.added else JOINT_LEVEL
    return bool(chdtrc(len(total), min(robust, total @ total / search_rows.dispersion)) < level)


def keep_returning(
    search: TermSearch, resampling: Resampling, firm: Collection[ModelPart] = ()
) -> dict[ModelPart, float]:
    """Takes out the suggested terms that seldom return, the weakest first, and says how often the others do.

    In each resample all coefficients are estimated again, by one Newton step. A term returns if it keeps its sign
    and is still worth half its price beside the others. The `firm` ones are not judged again.
    """
    while judged := [term for term in search.added if term not in firm]:
        near, parts = search.expand(), list(search.model)
        inverse, places = np.linalg.inv(near.matrix), near.index(judged)
        scores = resampling.scores(search.design, search.derivatives[0])
        change = resampling.resampled(scores) - scores.sum(axis=1, keepdims=True)
        values = flat(search.model)[places, None]
        resampled = np.sign(values) * (values + inverse[places] @ change)
        needed = np.sqrt(np.array([search.price(term) / 2 for term in judged]) * inverse[places, places])
        shares = np.mean(resampled >= needed[:, None], axis=1).tolist()
        returned: dict[ModelPart, float] = dict(zip(judged, shares, strict=True))
        if min(shares) >= LEAST_RETURNED:
            return returned
        search.settle(Move((min(returned, key=returned.__getitem__),)).applied_to(parts), near)
        search.mend()
    return {}


def shrink_thin_terms(search: TermSearch) -> dict[ModelPart, float]:
    """Gives a ridge penalty to each suggested term that lacks full credibility, and returns their credibilities.

    Credibility is v / (v + e²), for an estimate b with the standard error e, where v = b² - e² is the variance of
    such effects. For a flag, v is at most what flags are expected to have.
    """
    near, search_rows = search.expand(), search.search_rows
    variances = np.diag(np.linalg.inv(near.matrix))[near.index(search.added)]
    credibilities: dict[ModelPart, float] = {}
    for term, variance in zip(search.added, variances, strict=True):
        noise = variance * max(search_rows.dispersion, search.dispersion_of(term))
        signal = max(search.model[term][0] ** 2 - noise, noise)
        if not term.curve and not search_rows.likelihood.link.adds:
            signal = min(signal, max(_FLAG_SD**2, signal / 4))
        if (credibility := float(signal / (signal + noise))) < FULL_CREDIBILITY:
            credibilities[term] = credibility
            search_rows.shrinkage[term] = (1 / credibility - 1) / variance * search_rows.scale(term) ** 2
    if credibilities:
        unshrunk = list(search.model)
        search.settle(unshrunk, search.expand())
        if search.shapes.broken(search.model):
            # A declared direction comes first.
            for part in credibilities:
                del search_rows.shrinkage[part]
            search.settle(unshrunk, near)
            return {}
    return credibilities
