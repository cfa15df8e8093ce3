"""The committee's pack as HTML, PDF and a workbook."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import UTC, date, datetime, time
from functools import partial
from posixpath import normpath
from urllib.parse import quote

import pandas as pd

from xaireport.evidence.document import Look
from xaireport.evidence.pack import ModelState, Stored
from xaireport.render.documents import font_uri
from xaireport.render.environment import environment
from xaireport.render.pdf import to_pdf
from xaireport.render.screen import for_screen
from xaireport.render.sparkline import sparkline
from xaireport.sentences import pack as words

PACK_FORMATS = ("html", "pdf", "xlsx")

_SHEETS = {
    "models": (
        "One row per model, the worst first.",
        "model title status reasons tier owner rating sign_off version date open_findings high_findings "
        "overdue_findings next_review review monitoring latest_period trend report",
    ),
    "findings": (
        "Every finding in the register of each latest audit and latest period.",
        "model period key title severity first_severity state check_status owner due overdue open_since "
        "text response",
    ),
    "calls": (
        "Monitoring's latest call for action on each model, and what has become of it.",
        "model verdict state since latest cleared_by reason answer owner due overdue",
    ),
    "periods": (
        "Each monitored period of the present models. The level is outcomes over predictions or, if not relative, "
        "their difference; its limits are those of noise.",
        "model period verdict outcomes_of rows relative level level_lower level_upper ranking ranking_expected "
        "prediction_psi largest_psi report",
    ),
    "damage": ("What is wrong with each damaged version.", "model folder is_current problem"),
}


def pack_files(
    models: Sequence[ModelState], title: str, today: date, reports: str, formats: Collection[str]
) -> dict[str, bytes]:
    """The pack's files by name. `reports` is the address of the folder of reports, as seen from the pack."""
    files = {}
    if "html" in formats:
        style = environment().get_template("style/controls.css").render(accent=_shared_look(models).colour)
        files["pack.html"] = for_screen(_page(models, title, today, reports, "html"), style, {}, {}).encode()
    if "pdf" in formats:
        from xaireport.render.fitting import with_safe_breaks

        files["pack.pdf"] = to_pdf(with_safe_breaks(_page(models, title, today, reports, "pdf")))
    if "xlsx" in formats:
        from xaireport.render.workbook import Sheet, workbook

        sheets = [Sheet(name, table, _SHEETS[name][0]) for name, table in pack_tables(models, reports).items()]
        facts = {"As of": str(today), "Conclusion": words.conclusion(models)}
        files["pack.xlsx"] = workbook(sheets, title, datetime.combine(today, time(), UTC), facts)
    return files


def _page(models: Sequence[ModelState], title: str, today: date, reports: str, medium: str) -> str:
    tables: Counter[str] = Counter()

    def next_number(kind: str) -> int:
        tables[kind] += 1
        return tables[kind]

    sandbox = environment()
    sandbox.globals.update(next_number=next_number)
    return sandbox.get_template("pack/pack.html").render(
        models=models,
        places={model.id: place for place, model in enumerate(models, 1)},
        title=title,
        today=today,
        look=_shared_look(models),
        medium=medium,
        font=partial(font_uri, medium),
        link=lambda version: quote(_address(version, reports, medium) or ""),
        sparkline=sparkline,
    )


def _shared_look(models: Sequence[ModelState]) -> Look:
    """Each part of the look on which all models that set it agree."""
    usual, given = Look(), {}
    for name in ("organisation", "logo", "colour", "paper"):
        if len(values := {getattr(model.look, name) for model in models} - {getattr(usual, name)}) == 1:
            given[name] = values.pop()
    return usual.model_copy(update=given)


def _address(version: Stored | None, reports: str, medium: str = "html") -> str | None:
    """The path to a version's document, in the same medium if it has that."""
    if not (version and version.documents):
        return None
    name = min(version.documents, key=lambda each: each != f"report.{medium}")
    return normpath(f"{reports}/{version.folder}/{name}")


def pack_tables(models: Sequence[ModelState], reports: str) -> dict[str, pd.DataFrame]:
    """The sheets of pack.xlsx, by name."""
    rows: dict[str, list[tuple[object, ...]]] = {name: [] for name in _SHEETS}
    for model in models:
        rows["models"].append(_model_row(model, reports))
        for tracked in model.findings:
            entry = tracked.entry
            rows["findings"].append(
                (
                    *(model.id, tracked.period, entry.key, entry.title, entry.severity, entry.first_severity),
                    *(entry.state, entry.finding and entry.finding.status, entry.owner, entry.due, entry.overdue),
                    *(entry.followed and entry.followed.opened, entry.text, entry.response and entry.response.text),
                )
            )
        if call := model.call:
            answer = (call.answer.text, call.answer.owner, call.answer.due) if call.answer else (None,) * 3
            facts = (call.verdict, call.state, call.since, call.latest, call.cleared_by, call.reason)
            rows["calls"].append((model.id, *facts, *answer, model.answer_is_overdue))
        for period in model.periods:
            point = period.point
            level, ranking = (point.level, point.ranking) if point else (None, None)
            figures = (
                (point.judged or period.name) if point and level else None,
                *(getattr(point, name, None) for name in ("rows", "relative")),
                *(getattr(level, name, None) for name in ("value", "lower", "upper")),
                *(getattr(ranking, name, None) for name in ("value", "expected")),
                *(getattr(point, name, None) for name in ("prediction_psi", "largest_psi")),
            )
            rows["periods"].append(
                (model.id, period.name, period.verdict, *figures, _address(period.version, reports))
            )
        rows["damage"] += [
            (model.id, each.version.folder, each.is_current, problem)
            for each in model.damage
            for problem in each.problems
        ]
    return {name: pd.DataFrame(rows[name], columns=columns.split()) for name, (_, columns) in _SHEETS.items()}


def _model_row(model: ModelState, reports: str) -> tuple[object, ...]:
    card, audit = model.card, model.audit
    counts = (len(model.open), sum(each.severity == "high" for each in model.open), len(model.overdue))
    return (
        *(model.id, model.title, words.status(model), " ".join(each.text for each in words.reasons(model))),
        *(card.risk_tier, card.owner, card.rating, words.sign_off(model.sign_off) if model.is_read else None),
        *((audit.label, audit.created) if audit else (None, None)),
        *(counts if model.is_read else (None,) * 3),
        *(model.review_date or card.next_review, model.review if model.is_read else None),
        *(model.monitoring, model.periods[-1].name if model.periods else None, words.trend(model)),
        _address(audit, reports),
    )
