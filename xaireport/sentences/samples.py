"""The samples side by side."""

from collections.abc import Sequence

from xaireport.evidence.calibration import Calibration, Reliability
from xaireport.evidence.document import Evidence
from xaireport.evidence.grades import GradeTable
from xaireport.evidence.performance import NEW_GROUPS, SEEN_GROUPS, Performance
from xaireport.evidence.samples import SampleFit, ScoreStability, Slices
from xaireport.evidence.wording import counted, fixed, in_words, on_sample, percent, sample_title
from xaireport.sentences.phrases import Row, paragraph, rows, span


def where(sample: str) -> str:
    return on_sample(sample)


def title(sample: str) -> str:
    return sample_title(sample)


def headings(results: Sequence[Performance | GradeTable]) -> list[str]:
    """The headings of one column of numbers for each result's sample."""
    return [f">{sample_title(each.sample)}" for each in results]


def performances(evidence: Evidence, model: str) -> list[Performance]:
    """The model's metrics on train, test and the further samples; none if there is no further one."""
    found = [
        each for each in evidence.find_all(Performance, model=model) if each.sample not in (SEEN_GROUPS, NEW_GROUPS)
    ]
    return found if any(each.sample not in ("train", "test") for each in found) else []


def _ranking_metric(result: Performance) -> str:
    return "gini" if result.estimate("gini").value is not None else "pseudo_r2"


def conclusion(results: Sequence[Performance], states_level: bool) -> str:
    """The ranking on every sample and, if the model `states_level`, the held-out ones on which that is off."""
    metric = _ranking_metric(results[0])
    readings = in_words(f"{each.reading(metric).value} {on_sample(each.sample)}" for each in results)
    off = [
        f"{_gap(each)} {on_sample(each.sample)}"
        for each in results
        if each.sample != "train" and each.estimate("mean_residual").side_of(0)
    ]
    level = f"Beyond their 95% intervals, outcomes are {in_words(off)}." if off else ""
    return paragraph(
        f"The {'Gini' if metric == 'gini' else 'pseudo R²'} of {results[0].model} is {readings}.",
        states_level
        and (level or "On every held-out sample, the total outcome is within noise of the prediction."),
    )


def _gap(result: Performance) -> str:
    ratio, side = (
        result.estimate("actual_to_expected").value,
        "above" if result.observed > result.predicted else "below",
    )
    return f"{side} the prediction" if ratio is None else f"{percent(abs(ratio - 1), 0)} {side} the prediction"


def metric_rows(evidence: Evidence, results: Sequence[Performance]) -> list[Row]:
    """A row for each figure, with its name and, by sample, its value and interval."""
    found = [
        {"name": name, "cells": [{"value": fixed(getattr(each, field)), "interval": ""} for each in results]}
        for name, field in [("Rows", "rows"), *[("Rows with an event", "events")] * (not results[0].is_signed)]
    ]
    if results[0].is_binary:
        found[1]["name"] = "Rows of the rarer class"
    metrics = dict.fromkeys(
        [*(each.metric for each in results[0].headlines), "gini", *["ks"] * results[0].is_binary]
    )
    for metric in metrics:
        if any(each.estimate(metric).value is not None for each in results):
            cells = [each.reading(metric).model_dump() for each in results]
            found.append({"name": cells[0]["name"], "cells": cells})
    own = [
        *evidence.find_all(Reliability, model=evidence.subject),
        *(f.reliability for f in evidence.find_all(SampleFit)),
    ]
    slopes = {each.sample: each.slope for each in own}
    if all(each.sample in slopes for each in results):
        ordered = [slopes[each.sample] for each in results]
        cells = [{"value": fixed(each.value, 2), "interval": span(each.lower, each.upper)} for each in ordered]
        found.append({"name": "Calibration slope", "cells": cells})
    return found


def model_rows(evidence: Evidence, results: Sequence[Performance]) -> list[Row]:
    """For each model that has them all, its Gini and pseudo R² on these samples."""
    found = []
    for model in evidence.models:
        own = {each.sample: each for each in performances(evidence, model)}
        if all(each.sample in own for each in results):
            cells = [
                [each.reading("gini").value, "no PDs" if each.ranking_only else each.reading("pseudo_r2").value]
                for each in (own[result.sample] for result in results)
            ]
            found.append({"name": model, "cells": cells})
    return found


def bands(evidence: Evidence) -> list[Calibration]:
    """The subject's calibration by band on train, test and the further samples."""
    found = evidence.find_all(Calibration, model=evidence.subject, by="prediction")
    found += [each.bands for each in evidence.find_all(SampleFit)]
    return sorted(found, key=lambda each: each.sample != "train")


def calibration(results: Sequence[Calibration]) -> str:
    parts = [f"{each.cells_off} of {len(each.cells)} {on_sample(each.sample)}" for each in results]
    return f"Bands whose 95% interval misses the prediction: {in_words(parts)}. One in twenty does so by chance."


def stability(result: ScoreStability) -> str:
    largest = max(rows(result.pairs), key=lambda row: row["psi"])
    size = "little" if largest["psi"] < 0.1 else "noticeably" if largest["psi"] < 0.25 else "much"
    return (
        f"The distribution of the predictions differs {size} between the samples: the largest stability index is "
        f"{fixed(largest['psi'], 3)}, {on_sample(largest['sample'])} against the distribution "
        f"{on_sample(largest['reference'])}."
    )


def slices(result: Slices) -> str:
    cells = [row for row in rows(result.cells) if row["gini"] is not None]
    held_out = [row for row in cells if row["sample"] != "train"]
    lacking = len(result.cells) - len(cells)
    too_few = lacking and f"Too few events for a Gini: {counted(lacking, 'cell')}."
    if not held_out:
        return f"There is no held-out Gini by {result.feature}: it needs ten events, and no negative outcomes."
    low, high = (pick(held_out, key=lambda row: row["gini"]) for pick in (min, max))
    if low is high:
        return paragraph(f"The held-out Gini is {_cell(low, result.feature)}.", too_few)
    apart = low["upper"] is not None and high["lower"] is not None and low["upper"] < high["lower"]
    return paragraph(
        f"On held-out rows, the Gini runs from {_cell(low, result.feature)} to {_cell(high, result.feature)}.",
        f"Their 95% intervals {'do not overlap' if apart else 'overlap'}.",
        too_few,
    )


def _cell(row: Row, feature: str) -> str:
    return f"{fixed(row['gini'], 2)} ({feature} {row['label']}, {row['sample']})"
