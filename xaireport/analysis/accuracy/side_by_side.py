"""Compares the samples: the distribution of the predictions, and the Gini in each vintage or segment."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from xaireport.analysis.accuracy.calibration import BANDS
from xaireport.analysis.accuracy.ranking import Ranks, can_rank, gini
from xaireport.analysis.privacy.ledger import Ledger
from xaireport.analysis.samples import stability
from xaireport.analysis.uncertainty.buckets import buckets_of, from_influence, within
from xaireport.analysis.uncertainty.cells import CellSummer, CellSums
from xaireport.arrays import BoolArray, IntArray
from xaireport.data.binning import make_bins
from xaireport.data.features import Feature
from xaireport.data.sample import Scored
from xaireport.evidence.samples import ScoreStability

FEWEST_EVENTS = 10
"""A Gini from fewer events is mostly noise, and would tell where in the order those few lie."""


def score_stability(samples: Sequence[Scored], scale: str) -> ScoreStability:
    """Each sample's predictions against those of the training and of the test rows, in the first sample's bands."""
    first = samples[0]
    bins = make_bins(Feature("prediction"), first.predicted, first.sample.weight, BANDS)
    labels = bins.labels[:-1]
    shares, shown = {}, {}
    for each in samples:
        codes = bins.assign(each.predicted)
        shares[each.sample.name] = stability.shares(CellSummer(each)(codes, len(labels)))
        shown[each.sample.name] = each.sample.shown_shares(codes, len(labels))
    measures = {"psi": stability.psi, "upper": stability.psi_upper, "p_value": stability.shift_p_value}
    pairs = [
        {"sample": name, "reference": reference}
        | {key: measure(shares[reference], shares[name]) for key, measure in measures.items()}
        for reference, name in combinations(shares, 2)
        if reference in ("train", "test")
    ]
    bands = (pd.DataFrame({"sample": name, "band": labels, "share": each}) for name, each in shown.items())
    return ScoreStability(model=first.model, scale=scale, shares=pd.concat(bands), pairs=pd.DataFrame(pairs))


def gini_by_cell(
    scored: Scored, codes: IntArray, labels: Sequence[str], ordered: bool, ledger: Ledger
) -> pd.DataFrame:
    """One sample's rows of `Slices.cells`, given each row's cell."""
    sample = scored.sample
    sums = CellSummer(scored)(codes, len(labels))
    cells, into = ledger.shown_cells(sums, labels, ordered), ledger.pool(sums, ordered)
    shown, buckets, found = into[codes], buckets_of(sample), list[tuple[float | None, ...]]()
    for cell, events in enumerate(cells.events):
        rows = np.flatnonzero(shown == cell)
        if events < FEWEST_EVENTS or not can_rank(_only(sums, into == cell)):
            found.append((None, None, None))
            continue
        rank = np.unique(scored.predicted[rows], return_inverse=True)[1]
        ranks = Ranks(rank, buckets[rows], sample.weight[rows], sample.weight[rows] * sample.y[rows])
        area = gini(*ranks.totals(), sample.family.is_binary)
        estimate = within(from_influence(area.value, ranks.influence(area), ranks.occupied()), -1, 1)
        found.append((estimate.value, estimate.lower, estimate.upper))
    cells = cells[["label", "rows", "events", "weight", "observed", "predicted", "actual_to_expected"]]
    cells.insert(0, "sample", sample.name)
    cells.insert(2, "place", [int(np.argmax(sums.rows * (into == cell))) for cell in range(len(cells))])
    return cells.join(pd.DataFrame(found, columns=["gini", "lower", "upper"], dtype=float))


def _only(sums: CellSums, chosen: BoolArray) -> CellSums:
    """The sums of the chosen cells alone."""
    return CellSums(
        sums.family, sums.by_bucket[:, chosen], sums.by_cell[:, chosen], sums.counts[:, chosen], sums.by_slot
    )
