"""Monitoring: streams new data through the audited model, and collects each period's evidence."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from xaireport.archive.stored import open_version, versions_in
from xaireport.checks.register import require_sound_thresholds, rule_for
from xaireport.data.features import level_label
from xaireport.data.hashing import frame_digest
from xaireport.data.layout import Layout
from xaireport.data.reading import open_source
from xaireport.data.sample import Sample
from xaireport.data.source import Source, frame_source
from xaireport.engines.choice import engine_for
from xaireport.errors import InputError, NotRun, raise_if_fatal
from xaireport.evidence.base import Result
from xaireport.evidence.document import Evidence, Skipped
from xaireport.evidence.governance import ModelCard
from xaireport.evidence.inputs import DataSummary, Exclusion, ModelFacts
from xaireport.evidence.monitoring import Decision, ImportanceShift, Origin, Point, Trend
from xaireport.evidence.wording import counted, in_words
from xaireport.models.base import Model
from xaireport.monitoring.assessment import Standard, assess
from xaireport.monitoring.importance import background_in, importance_shift, with_bands, with_originals
from xaireport.monitoring.ordering import in_order
from xaireport.monitoring.partitions import Partition, partitions_of
from xaireport.monitoring.scanning import Scan, Tally, merged, schema_of
from xaireport.monitoring.sums import PeriodSums
from xaireport.monitoring_run.audited import Audited, require_same_predictions
from xaireport.monitoring_run.cluster import run_each
from xaireport.pipeline.audit_models import gapped_features
from xaireport.pipeline.prepare import Progress
from xaireport.pipeline.run import skipped, steady_arithmetic
from xaireport.pipeline.stored_settings import blank_evidence
from xaireport.spec.audit import Spec, folder_name

_skipped_importance = partial(skipped, key="importance_shift", title="Shift in SHAP importance", section="drift")


@dataclass(frozen=True)
class Monitoring:
    """One run. `folder` anchors the settings' paths, and `periods` holds the reports of earlier periods.

    Without a `period`, the settings' date column cuts the data into periods. With `immature`, outcomes are ignored.
    """

    spec: Spec
    folder: Path
    periods: Path
    audited: Audited
    model: Model | None
    data: Path | pd.DataFrame
    period: str | None
    immature: bool = False
    scheduler: str | None = None


def monitored(run: Monitoring, progress: Progress) -> list[Evidence]:
    """The evidence of each period, in order."""
    if run.period is not None:
        _require_folder_name(run.period)
    elif not run.spec.monitoring.date:
        raise InputError("Name the period with --period, or the column that dates the rows with --by.")
    require_sound_thresholds(run.spec.thresholds)
    audited = run.audited
    progress("Reading the data")
    source = _source(run)
    layout, notes = _layout(run, source)
    per_row = layout.outcome.is_exposure and audited.model_settings.per == "row"
    draw_size = audited.shap.rows if audited.shap else 0
    seed = audited.settings.report.seed
    scan = Scan(audited.baseline, layout, run.spec.monitoring, run.period, run.model, per_row, draw_size, seed)
    origin = Origin(version=audited.version.info.label, digest=audited.version.digest, rows=audited.baseline.rows)
    from_the_audit = [origin, audited.facts, audited.performance, *audited.version.evidence.find_all(ModelCard)]
    standard = Standard(audited.baseline, audited.performance, run.spec.thresholds, scan.settings.missing_outcomes)

    with steady_arithmetic():
        tally = merged(_tallies(scan, partitions_of(run.data, source, scan.columns), run.scheduler, progress))
        digest = source.file_digest() if source.file_digest else frame_digest(source.load(scan.columns))
        points, left_out = _earlier_periods(run.periods, audited.facts)
        psi_rule, collected = rule_for("prediction-drift", run.spec.thresholds), []
        for period in in_order(list(tally)):
            progress(f"Judging {period}")
            _require_folder_name(period)
            sums = tally[period]
            if not sums.every.fine.rows.sum():
                raise InputError(
                    f'Every row of {period} has a "{layout.outcome.weight}" of zero. Check that column.'
                )
            decision, results = assess(period, sums, standard)
            points[period] = decision.point
            trend = Trend(
                model=audited.facts.model,
                period=period,
                points=tuple(points[each] for each in in_order(list(points))),
                left_out=tuple(each for each in left_out if each not in points),
                psi_limits=(psi_rule.warn, psi_rule.fail),
            )
            summary = _summary(source, digest, layout, sums, decision.point, notes)
            found = [decision, summary, *from_the_audit, trend, *results, _importance(run, sums, layout)]
            collected.append(_evidence(run, decision, found))
    return collected


def _require_folder_name(period: str) -> None:
    try:
        folder_name(period)
    except ValueError as error:
        raise InputError(f"The period {error}") from error


def _source(run: Monitoring) -> Source:
    if isinstance(run.data, pd.DataFrame):
        return replace(frame_source(run.data), spelling=run.spec.data)
    summary = run.audited.summary
    names = [*summary.features, *filter(None, (summary.outcome.target, summary.outcome.weight))]
    return open_source(run.data, run.spec.data, names)


def _layout(run: Monitoring, source: Source) -> tuple[Layout, list[str]]:
    """The columns' roles as they were in the audit, and a sentence for each optional column that is absent."""
    baseline, outcome, notes = run.audited.baseline, run.audited.summary.outcome, []
    features = tuple(column.name for column in baseline.features)
    segments = [column.name for column in baseline.columns if not column.is_feature]
    group = baseline.group if all(map(source.has, baseline.group)) else ()
    if group != baseline.group:
        notes.append(f"The data lacks {in_words(baseline.group)}, so intervals take its rows to be independent.")
    if absent := [name for name in segments if not source.has(name)]:
        notes.append(f"The data lacks {in_words(absent)}, so it is not segmented by that.")
    if run.immature:
        notes.append("The outcomes were declared immature, and were not read.")
    elif not source.has(outcome.target):
        notes.append(f"The data has no column {outcome.target}.")
    levelled = [column for column in baseline.columns if column.bins.kind == "categorical"]
    layout = Layout(
        outcome=outcome,
        features=features,
        outcomes="optional" if source.has(outcome.target) and not run.immature else "absent",
        categorical=frozenset(column.name for column in levelled),
        numeric=frozenset(column.name for column in baseline.columns if column.bins.kind == "numeric"),
        dates=frozenset(column.name for column in baseline.columns if column.bins.kind == "date"),
        levels={column.name: tuple(map(level_label, column.levels)) for column in levelled},
        gapped=gapped_features(None if run.audited.model_settings.fit else run.model),
        verbatim=frozenset(run.audited.summary.verbatim),
        group=group,
        extra=tuple(name for name in segments if name not in absent),
        scores=tuple(filter(None, [run.audited.model_settings.predictions])),
        rules={name: rules for name, rules in run.spec.data.columns.items() if name in features},
    )
    return layout, notes


def _tallies(scan: Scan, partitions: list[Partition], scheduler: str | None, progress: Progress) -> Iterator[Tally]:
    answers = run_each(scan, partitions, scheduler) if scheduler else map(scan, partitions)
    for done, answer in enumerate(answers, 1):
        if isinstance(answer, Exception):
            raise answer
        if len(partitions) > 1:
            progress(f"Scored {done:,} of {counted(len(partitions), 'partition')}")
        yield answer


def _earlier_periods(folder: Path, facts: ModelFacts) -> tuple[dict[str, Point], list[str]]:
    """This model's periods in the order in which they were first monitored, and the names of all others."""
    found, others = [], []
    for period in sorted(folder.glob("*")):
        if not (versions := list(versions_in(period).values())):
            continue
        try:
            first, evidence = open_version(versions[0]), open_version(versions[-1]).evidence
            then, decision = evidence.find(ModelFacts), evidence.find(Decision)
        except InputError as error:
            raise_if_fatal(error)
            then = decision = None
        is_linked = period.is_symlink() or versions[-1].is_symlink()
        if then and decision and not is_linked and (then.model, then.digest) == (facts.model, facts.digest):
            known = evidence.find(Trend)
            found.append((first.info.created, len(known.points) if known else 0, decision.point))
        else:
            others.append(period.name)
    return {point.period: point for *_, point in sorted(found, key=lambda each: each[:2])}, others


def _summary(
    source: Source, digest: str, layout: Layout, sums: PeriodSums, point: Point, notes: list[str]
) -> DataSummary:
    weightless = sums.rows_read - point.rows
    return DataSummary(
        source=source.name,
        digest=digest,
        read_as=source.read_as,
        outcome=layout.outcome,
        features=layout.features,
        rows_read=sums.rows_read,
        exclusions=(Exclusion(reason=f'"{layout.outcome.weight}" is zero', rows=weightless),) if weightless else (),
        total_weight=sums.every.fine.totals[0].sum(),
        total_outcome=np.nan if point.observed is None else sums.labelled.fine.totals[1].sum(),
        rules=pd.DataFrame(columns=["column", "rule", "result"]),
        inferred=(*notes, *sums.notes),
    )


def _importance(run: Monitoring, sums: PeriodSums, layout: Layout) -> ImportanceShift | Skipped:
    audited, draw = run.audited, sums.draw
    if not (run.model and audited.shap and draw):
        why = "The audit froze no SHAP values." if run.model else "It needs the model itself, not only its scores."
        return _skipped_importance(NotRun(why))
    schema, background = background_in(schema_of(draw.features, audited.baseline), audited.baseline, audited.shap)
    no_outcomes = np.full(len(draw.weight), np.nan)
    X = schema.encode(draw.features)
    schema = with_originals(schema, X, draw.originals, audited.shap)
    try:
        schema = with_bands(schema, X, background, audited.settings.data.sources)
    except NotRun as error:
        return _skipped_importance(error)
    sample = Sample("current", schema, layout.family, X, no_outcomes, draw.weight, draw.group)
    engine = engine_for(run.model, sample, audited.facts.model)
    require_same_predictions(audited, audited.shap, engine.predict(background, "response"))
    try:
        return importance_shift(engine, sample, background, audited.shap, audited.settings.report.seed)
    except Exception as error:
        return _skipped_importance(error)


def _evidence(run: Monitoring, decision: Decision, found: list[Result | Skipped]) -> Evidence:
    blank = blank_evidence(run.spec, run.folder, (run.audited.facts.model,))
    fields = {"kind": "monitoring", "period": decision.point.period, "verdict": decision.verdict}
    results = tuple(each for each in found if isinstance(each, Result))
    not_run = tuple(each for each in found if isinstance(each, Skipped))
    return blank.model_copy(update={**fields, "results": results, "skipped": not_run})
