"""Finds in an audit the grades or pools that monitoring goes on testing."""

from xaireport.data.grading import Grading
from xaireport.data.layout import Layout
from xaireport.data.source import Source
from xaireport.evidence.grades import GradeScale, GradeTable
from xaireport.evidence.pools import Pools, PoolTable
from xaireport.evidence.scaling import ranks_only
from xaireport.evidence.wording import in_words
from xaireport.monitoring.credit import Watched, WatchedGrades, WatchedPools
from xaireport.monitoring_run.audited import Audited


def watched_in(audited: Audited, source: Source, layout: Layout) -> tuple[Watched | None, Layout, list[str]]:
    """What is watched, the layout with its columns, and a sentence if the data lacks some of them."""
    evidence, settings, model = audited.version.evidence, audited.settings.grades, audited.facts.model
    scale, pools = evidence.find(GradeScale), evidence.find(Pools)
    if not (scale or pools):
        return None, layout, []
    named = {key: getattr(settings, key) for key in ("column", "model", "previous", "amount")}
    absent = {key: name for key, name in named.items() if name and not source.has(name)}
    if "column" in absent:
        return (
            None,
            layout,
            [f"The data lacks {settings.column}, so the {'grades' if scale else 'pools'} are not tested."],
        )
    notes = [f"The data lacks {in_words(absent.values())}, so the tests that need that are left out."] * bool(
        absent
    )
    settings = settings.model_copy(update=dict.fromkeys(absent))
    if pools:
        tested = evidence.find(PoolTable, sample="test")
        watched = WatchedPools(
            model, pools.model_copy(update={"amount": settings.amount}), tested.gauc if tested else None
        )
        return watched, layout.with_grades(settings, None), notes
    assert scale
    grading, table = Grading(scale, settings), evidence.find(GradeTable, sample="test")
    states_pd = not ranks_only(evidence) and audited.model_settings.predictions not in settings.grade_columns
    initial = table.as_initial("on the audit's test rows") if table else None
    grouped = bool(layout.group or audited.baseline.grouped_by_features)
    return WatchedGrades(model, grading, states_pd, initial, grouped), layout.with_grades(settings, grading), notes
