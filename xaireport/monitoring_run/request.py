"""What one run of monitoring is asked to do, and how its data is to be read."""

from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import pandas as pd

from xaireport.data.features import level_label
from xaireport.data.layout import Layout
from xaireport.data.reading import open_source
from xaireport.data.source import Source, frame_source
from xaireport.errors import NotRun
from xaireport.evidence.governance import Response
from xaireport.evidence.wording import in_words
from xaireport.models.base import Model
from xaireport.models.linear.row_filter import row_filter
from xaireport.monitoring.maturity import Maturity
from xaireport.monitoring.partitions import batch_rows
from xaireport.monitoring.scanning import Scan
from xaireport.monitoring_run.audited import Audited
from xaireport.monitoring_run.challenger import challenger_of
from xaireport.monitoring_run.credit import watched_in
from xaireport.pipeline.audit_models import gapped_features
from xaireport.spec.audit import Spec


@dataclass(frozen=True)
class Monitoring:
    """One run. `folder` anchors the settings' paths, and `periods` holds the reports of earlier periods.

    Without a `period`, the settings' date column cuts the data into periods. With `immature`, outcomes are ignored.
    `as_of` is the day on which they were extracted. `responses` are those that the reports will hold.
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
    as_of: date | None = None
    trust_code: bool = False
    responses: tuple[Response, ...] = ()


def source_of(run: Monitoring) -> Source:
    if isinstance(run.data, pd.DataFrame):
        return replace(frame_source(run.data), spelling=run.spec.data)
    summary = run.audited.summary
    names = [*summary.features, *filter(None, (summary.outcome.target, summary.outcome.weight))]
    return open_source(run.data, run.spec.data, names)


def scan_of(run: Monitoring, source: Source) -> tuple[Scan, list[str], NotRun | None]:
    """What sums up the rows, a sentence for each optional column that is absent, and why there is no challenger."""
    audited, settings = run.audited, run.spec.monitoring
    layout, notes = _layout(run, source)
    watched, layout, lacking = watched_in(audited, source, layout)
    maturity, challenger, why_not = Maturity(settings, run.as_of), None, None
    maturity.require_sound(layout.family, layout.outcomes != "absent")
    try:
        if layout.outcomes != "absent":
            challenger = challenger_of(audited, run.spec, run.folder, source, run.trust_code)
    except NotRun as reason:
        why_not = reason
    if challenger and challenger.column:
        layout = replace(layout, extra=(*layout.extra, challenger.column))
    is_dated = run.period is None or maturity.last_mature or (settings.date and source.has(settings.date))
    scan = Scan(
        baseline=audited.baseline,
        layout=layout,
        maturity=maturity,
        date=settings.date if is_dated else None,
        period=None if run.as_of else run.period,
        subject=audited.scorer(audited.facts.model, run.model),
        challenger=challenger,
        draw_size=audited.shap.rows if audited.shap else 0,
        seed=audited.settings.report.seed,
        watched=watched,
        filter=row_filter(run.spec.data.filter or audited.settings.data.filter, known_levels=False),
    )
    notes += audited.notes_on(run.spec.data)
    return replace(scan, first_rows=batch_rows(len(scan.columns))), [*notes, *lacking], why_not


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
    carried = [bins for bins in baseline.protected if source.has(bins.feature) and bins.feature not in features]
    binned = {bins.feature: bins for bins in (*carried, *(column.bins for column in baseline.columns))}
    layout = Layout(
        outcome=outcome,
        features=features,
        outcomes="optional" if source.has(outcome.target) and not run.immature else "absent",
        categorical=frozenset(name for name, bins in binned.items() if bins.kind == "categorical"),
        numeric=frozenset(name for name, bins in binned.items() if bins.kind == "numeric"),
        dates=frozenset(name for name, bins in binned.items() if bins.kind == "date"),
        levels={bins.feature: bins.levels for bins in carried if bins.levels}
        | {column.name: tuple(map(level_label, column.levels)) for column in levelled},
        gapped=gapped_features(None if run.audited.model_settings.fit else run.model),
        verbatim=frozenset(run.audited.summary.verbatim),
        group=group,
        extra=tuple(name for name in binned if name not in (*features, *absent)),
        scores=tuple(filter(None, [run.audited.model_settings.predictions])),
        rules={name: rules for name, rules in run.spec.data.columns.items() if name in features},
    )
    return layout, notes
