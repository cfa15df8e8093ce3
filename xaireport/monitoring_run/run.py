"""Monitoring: streams new data through the audited model, and collects each period's evidence."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from xaireport.checks.register import require_sound_thresholds, rule_for
from xaireport.data.hashing import frame_digest
from xaireport.data.layout import Layout
from xaireport.data.sample import Sample
from xaireport.data.source import Source
from xaireport.engines.choice import engine_for
from xaireport.errors import InputError, NotRun, refuse_if_any, suggestion
from xaireport.evidence.accumulation import Backtest
from xaireport.evidence.base import Result
from xaireport.evidence.document import Evidence, Skipped
from xaireport.evidence.governance import ModelCard
from xaireport.evidence.inputs import DataSummary, Exclusion
from xaireport.evidence.monitoring import Decision, ImportanceShift, Origin, Point
from xaireport.evidence.segments import Fairness
from xaireport.evidence.standing import Answer, Standing
from xaireport.evidence.wording import counted, in_words
from xaireport.monitoring.assessment import Standard, assess
from xaireport.monitoring.importance import background_in, importance_shift, with_bands, with_originals
from xaireport.monitoring.joint import not_stored
from xaireport.monitoring.maturity import Maturity
from xaireport.monitoring.ordering import as_they_passed, in_order
from xaireport.monitoring.partitions import Partition, partitions_of
from xaireport.monitoring.scanning import Scan, Tally, merged, schema_of
from xaireport.monitoring.standing import Call, standing
from xaireport.monitoring.sums import PeriodSums
from xaireport.monitoring_run.audited import Audited, require_same_predictions
from xaireport.monitoring_run.cluster import run_each
from xaireport.monitoring_run.past import Known, Past
from xaireport.monitoring_run.request import Monitoring, scan_of, source_of
from xaireport.monitoring_run.schedule import Due, with_late_outcomes
from xaireport.pipeline.prepare import Progress
from xaireport.pipeline.run import skipped, steady_arithmetic
from xaireport.pipeline.stored_settings import blank_evidence
from xaireport.spec.audit import folder_name

_skipped_importance = partial(skipped, key="importance_shift", title="Shift in SHAP importance", section="drift")


def monitored(run: Monitoring, progress: Progress) -> list[Evidence]:
    """The evidence of each report, in order."""
    if run.period is not None:
        _require_folder_name(run.period)
    elif not run.spec.monitoring.date:
        raise InputError("Name the period with --period, or the column that dates the rows with --by.")
    require_sound_thresholds(run.spec.thresholds)
    audited, settings = run.audited, run.spec.monitoring
    progress("Reading the data")
    source = source_of(run)
    scan, notes, no_challenger = scan_of(run, source)
    origin = Origin(version=audited.version.info.label, digest=audited.version.digest, rows=audited.baseline.rows)
    from_the_audit = [origin, audited.facts, audited.performance, *audited.version.evidence.find_all(ModelCard)]
    about = (audited.summary, audited.facts)
    standard = Standard(
        audited.baseline, audited.performance, run.spec.thresholds, settings.missing_outcomes, about, scan.watched
    )
    answers = {period: Answer(**each.model_dump()) for period, each in settings.answers.items()}

    with steady_arithmetic():
        tally = merged(_tallies(scan, partitions_of(run.data, source, scan.columns), run.scheduler, progress))
        digest = source.file_digest() if source.file_digest else frame_digest(source.load(scan.columns))
        tally, empty = _passing(tally, source)
        notes += [f"No row of {in_words(empty, 6)} passes the filter."] * bool(empty)
        past = Past.stored_in(run.periods, audited)
        reports = _reports(run, tally, past, standard, scan.layout)
        past.stale = {each.period for each in reports}
        psi_rule, collected = rule_for("prediction-drift", run.spec.thresholds), []
        for due in reports:
            period, sums = due.period, due.sums
            progress(f"Judging {period}")
            decision, results = assess(period, sums, standard, past.before(period), due.matured)
            decision = _dated(decision, scan.maturity, sums)
            backtest = next((each for each in results if isinstance(each, Backtest)), None)
            call = Call(period, decision.point.verdict, decision.reason, run.responses)
            past.add(period, Known(decision.point, call, backtest))
            found = [
                decision,
                _summary(source, digest, scan, sums, decision.point, notes),
                *from_the_audit,
                past.trend(audited.facts.model, period, (psi_rule.warn, psi_rule.fail)),
                standing(past.calls, answers, run.responses, past.replaced),
                *results,
                _importance(run, sums, scan.layout),
                *_not_supported(audited, scan, backtest, due, no_challenger),
            ]
            collected.append(_evidence(run, decision, list(filter(None, found))))
    _require_known_answers(answers, past, run.periods)
    _require_answers_in_place(answers, past, collected[-1].find(Standing))
    return collected


def _passing(tally: Tally, source: Source) -> tuple[Tally, list[str]]:
    """The periods in which the filter keeps some rows, and the names of the others."""
    kept = {period: sums for period, sums in tally.items() if sums.filtered < sums.rows_read}
    if tally and not kept:
        raise InputError(
            f"data.filter leaves none of the rows of {source.name}. Give the settings one that suits them."
        )
    return kept, in_order([period for period in tally if period not in kept])


def _reports(run: Monitoring, tally: Tally, past: Past, standard: Standard, layout: Layout) -> list[Due]:
    if not tally:
        raise InputError(f"Every row is dated after {run.as_of}. Check --as-of, and the dates.")
    for period, sums in tally.items():
        _require_folder_name(period)
        if not sums.every.fine.rows.sum():
            weight = run.audited.summary.outcome.weight
            raise InputError(f'Every row of {period} has a "{weight}" of zero. Check that column.')
    if run.as_of:
        return with_late_outcomes(tally, run.period, past, standard, layout.outcomes != "absent")
    return [Due(period, tally[period]) for period in as_they_passed(list(tally))]


def _dated(decision: Decision, maturity: Maturity, sums: PeriodSums) -> Decision:
    fields = {
        "as_of": maturity.as_of,
        "developed": bool(maturity.as_of and maturity.settings.development),
        "outcomes_due": maturity.due(sums.days[1]) if sums.days else None,
    }
    return decision.model_copy(update=fields)


def _require_known_answers(answers: Mapping[str, Answer], past: Past, folder: Path) -> None:
    """Refuses a misspelt period, whose call would stay open. Without any stored report, nothing can be told."""
    known = [*past.periods, *past.others]
    refuse_if_any(
        f'monitoring.answers: no period "{period}" has been monitored. {suggestion(period, known)}'
        for period in answers
        if period not in known and folder.is_dir()
    )


def _require_answers_in_place(answers: Mapping[str, Answer], past: Past, call: Standing | None) -> None:
    """Refuses an answer to an open call under a later period, whose report only repeats it."""
    if call and call.state == "open":
        names = past.in_order()
        refuse_if_any(
            f'monitoring.answers: "{period}" made no call on outcomes of its own, so the call to {call.verdict} '
            f'would stay open. File the answer under "{call.since}".'
            for period in names[names.index(call.since) :]
            if period in answers and past.periods[period].call.verdict in ("await_labels", "not_enough_data")
        )


def _not_supported(
    audited: Audited, scan: Scan, backtest: Backtest | None, due: Due, no_challenger: NotRun | None
) -> Iterator[Skipped]:
    """What this audit or this data cannot give, with the remedy."""
    yield from not_stored(audited.baseline)
    if audited.version.evidence.find(Fairness) and not audited.baseline.protected:
        reason = NotRun(
            "The audit is of an earlier release, which did not store the protected groups. Audit again."
        )
        yield skipped(reason, "groups", "Fairness over time", "trend")
    elif absent := [x.feature for x in audited.baseline.protected if x.feature not in due.sums.every.groups]:
        yield skipped(NotRun(f"The data lacks {in_words(absent)}."), "groups", "Fairness over time", "trend")
    if scan.challenger and not (due.matured.sums if due.matured else due.sums).rival:
        no_challenger = NotRun(f'The challenger "{scan.challenger.name}" cannot score all of the rows.')
    if backtest and no_challenger:
        yield skipped(no_challenger, "challenger", "Challenger over time", "trend")


def _require_folder_name(period: str) -> None:
    try:
        folder_name(period)
    except ValueError as error:
        raise InputError(f"The period {error}") from error


def _tallies(scan: Scan, partitions: list[Partition], scheduler: str | None, progress: Progress) -> Iterator[Tally]:
    answers = run_each(scan, partitions, scheduler) if scheduler else map(scan, partitions)
    for done, answer in enumerate(answers, 1):
        if isinstance(answer, Exception):
            raise answer
        if len(partitions) > 1:
            progress(f"Scored {done:,} of {counted(len(partitions), 'partition')}")
        yield answer


def _summary(
    source: Source, digest: str, scan: Scan, sums: PeriodSums, point: Point, notes: list[str]
) -> DataSummary:
    layout, weightless = scan.layout, sums.rows_read - sums.filtered - point.rows
    exclusions = [scan.filter.exclusion(sums.filtered)] if scan.filter else []
    exclusions += [Exclusion(reason=f'"{layout.outcome.weight}" is zero', rows=weightless)] * bool(weightless)
    return DataSummary(
        source=source.name,
        digest=digest,
        read_as=source.read_as,
        outcome=layout.outcome,
        features=layout.features,
        rows_read=sums.rows_read,
        exclusions=exclusions,
        total_weight=sums.every.fine.totals[0].sum(),
        total_outcome=np.nan if point.observed is None or point.judged else sums.labelled.fine.totals[1].sum(),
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
    blank = blank_evidence(
        run.spec, run.folder, (run.audited.facts.model,), run.audited.version.evidence.look.banded
    )
    fields = {"kind": "monitoring", "period": decision.point.period, "verdict": decision.verdict}
    results = tuple(each for each in found if isinstance(each, Result))
    not_run = tuple(each for each in found if isinstance(each, Skipped))
    return blank.model_copy(update={**fields, "results": results, "skipped": not_run})
