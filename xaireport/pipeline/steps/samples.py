"""The steps that set the samples side by side. They apply to an audit with further samples or with vintages."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from xaireport.analysis.accuracy import calibration
from xaireport.analysis.accuracy.performance import null_prediction, performance
from xaireport.analysis.accuracy.side_by_side import gini_by_cell, score_stability
from xaireport.arrays import IntArray
from xaireport.data.binning import bin_feature
from xaireport.data.columns import with_columns
from xaireport.data.sample import Scored
from xaireport.data.vintages import vintages
from xaireport.evidence.base import Result
from xaireport.evidence.samples import SampleFit, Slices
from xaireport.pipeline.study import Study

_SEGMENT_BINS = 8


def has_further(study: Study) -> bool:
    return bool(study.further)


def has_calibration(study: Study) -> bool:
    return bool(study.further) and not study.entries[study.subject].ranking_only


def has_slices(study: Study) -> bool:
    """Segments alone ask only for the search for weak ones, so they need further samples or grades beside them."""
    spec = study.spec
    return bool(
        spec.analysis.vintage or ((study.further or study.grading) and (spec.vintage or spec.analysis.segments))
    )


def metrics(study: Study, name: str) -> Iterator[Result]:
    for sample in study.further:
        yield performance(study.scored(name, sample), null_prediction(sample, study.data.train))


def fits(study: Study) -> Iterator[Result]:
    name, ledger = study.subject, study.ledger
    for sample in filter(None, (*study.further, study.data.train)):
        scored = study.scored(name, sample)
        fine = calibration.fine_sums(scored, calibration.fine_bins(scored))
        bands = calibration.by_prediction(name, sample.name, fine.merged(calibration.bands_of(fine)), ledger)
        reliability = calibration.reliability(scored, fine, ledger)
        yield SampleFit(model=name, sample=sample.name, bands=bands, reliability=reliability)


def stability(study: Study) -> Iterator[Result]:
    entry = study.entries[study.subject]
    if entry.has_points:
        yield score_stability(
            [Scored(entry.name, each, entry.points(each)) for each in study.data.samples], "Points"
        )
    else:
        yield score_stability([study.scored(entry.name, each) for each in study.data.samples], "Prediction")


def slices(study: Study) -> Iterator[Result]:
    vintage = study.spec.vintage
    for name in dict.fromkeys(study.spec.analysis.segments):
        if name != vintage:
            bins, codes = bin_feature(with_columns([study.book], [name], study.spec.data)[0], name, _SEGMENT_BINS)
            yield _sliced(study, name, codes, bins.labels, bins.kind != "categorical")
    if vintage:
        yield _sliced(study, vintage, *vintages(study.book.extra[vintage]), ordered=True)


def _sliced(study: Study, column: str, codes: IntArray, labels: Sequence[str], ordered: bool) -> Slices:
    """`codes` gives the cell of each row of the book."""
    data = study.data
    parts = [
        gini_by_cell(
            study.scored(study.subject, sample), codes[data.membership == number], labels, ordered, study.ledger
        )
        for number, sample in enumerate((data.train, data.test, *data.further))
        if sample is not None
    ]
    cells = pd.concat(parts)
    if study.entries[study.subject].ranking_only:
        cells = cells.assign(predicted=np.nan, actual_to_expected=np.nan)
    return Slices(model=study.subject, feature=column, is_vintage=column == study.spec.vintage, cells=cells)
