"""The step that tests a rating system's grades, and what it needs of the settings."""

from collections.abc import Iterator

from xaireport import limits
from xaireport.analysis.grades.back_test import grade_results, over_periods
from xaireport.analysis.grades.pools import pool_sums, pool_table, pools_of
from xaireport.analysis.grades.sums import grade_sums
from xaireport.analysis.uncertainty.cells import CellSummer
from xaireport.data.grade_scale import WITHOUT_PDS, read_scale, scale_from_rows
from xaireport.data.grading import Grading
from xaireport.data.sample import Scored
from xaireport.data.vintages import vintages
from xaireport.errors import InputError
from xaireport.evidence.base import Result
from xaireport.evidence.grades import ALL, Initial
from xaireport.evidence.inputs import Outcome
from xaireport.evidence.scaling import ranks_only
from xaireport.evidence.wording import on_sample
from xaireport.pipeline.study import Request, Study
from xaireport.spec.grades import GradesSpec

_OF_POOLS = {"column", "amount", "amber", "red"}


def grading_of(request: Request, outcome: Outcome) -> Grading | None:
    """The master scale with its columns, if the settings give one. Refuses settings that could have no effect."""
    settings = request.spec.grades
    if settings == GradesSpec():
        return None
    if outcome.family == "fraction":
        if unused := sorted(set(settings.model_dump(exclude_defaults=True)) - _OF_POOLS):
            raise InputError(
                f"grades.{unused[0]} belongs to the grades of a PD model. For a fraction, name only the pools as "
                '"column" and the exposure at default as "amount".'
            )
        if not request.spec.models and settings.column:
            raise InputError(
                "grades.column holds pools, and no model gives their estimates. Add one under [models]."
            )
        return None
    if not outcome.is_binary:
        raise InputError(
            f'[grades] tests PDs or the pools of a fraction, and the family of "{outcome.target}" is '
            f'{outcome.family}. Remove [grades], or set data.family to "binomial" or "fraction".'
        )
    if settings.scale is None:
        raise InputError(f'grades.scale is required. Name a file with the columns "grade" and "pd". {WITHOUT_PDS}')
    for name, model in request.spec.models.items():
        if model.predictions in settings.grade_columns and (model.points or model.prior):
            raise InputError(
                f'Model "{name}" is a column of grades, which the scale describes. Remove "points" and "prior".'
            )
        if model.predictions and model.predictions == settings.previous:
            raise InputError(
                f'Model "{name}": a new obligor has no previous grade, so that column cannot be a model.'
            )
    if isinstance(settings.scale, str):
        scale = read_scale(request.confines.file(settings.scale, "The master scale", limits.SCALE_BYTES))
    else:
        scale = scale_from_rows(settings.scale)
    if not scale.pds and not settings.column:
        raise InputError("grades.scale has no PDs, so name the column that holds the grades as grades.column.")
    if not scale.pds and settings.correlation:
        raise InputError("grades.correlation is for the tests of PDs, and grades.scale has none. Remove it.")
    if not settings.column and not scale.uppers:
        raise InputError(
            f'{scale.source} has no column "upper", so the PDs cannot be cut into grades. Add the highest PD of '
            "each grade, or name the column that holds the grades as grades.column."
        )
    return Grading(scale, settings)


def has_grades(study: Study) -> bool:
    return study.grading is not None


def has_inputs(study: Study) -> bool:
    """Whether there is a feature besides the grade, by which a model could be explained."""
    return tuple(study.test.schema.names) != (study.spec.grades.column,)


def has_vintages(study: Study) -> bool:
    return bool(study.grading and study.grading.scale.pds and study.spec.vintage)


def has_pools(study: Study) -> bool:
    return study.test.family.is_fraction


def require_grades(study: Study) -> None:
    if study.grading and not study.spec.grades.column and ranks_only(study.evidence):
        raise InputError(
            f'The model "{study.subject}" gives scores but no PD, so it cannot be cut into grades. Give its '
            'scaling as "points", or name the column that holds the grades as grades.column.'
        )


def back_tests(study: Study) -> Iterator[Result]:
    grading = study.grading
    assert grading
    source = study.entries[study.subject].spec.predictions
    states_pd = not ranks_only(study.evidence) and source not in grading.settings.grade_columns
    initial: Initial | None = None
    for sample in study.data.samples:
        sums = grade_sums(study.scored(study.subject, sample), grading, states_pd)
        grouped = study.data.split.group is not None and sample.group_count < len(sample)
        table, others = grade_results(study.subject, sample.name, sums, grading, study.ledger, initial, grouped)
        yield from (table, *others)
        initial = initial or table.as_initial(on_sample(sample.name))


def over_vintages(study: Study) -> Iterator[Result]:
    """The normal test, on the rows of all samples by vintage."""
    grading, book = study.grading, study.book
    assert grading
    codes, labels = vintages(book.extra[str(study.spec.vintage)])
    pds = grading.pds[grading.final(study.scored(study.subject, book))]
    cells = study.ledger.shown_cells(CellSummer(Scored(study.subject, book, pds))(codes, len(labels)), labels)
    names = {"label": "period", "weight": "weight", "observed": "default_rate", "predicted": "pd"}
    periods = cells.loc[cells.label != labels[-1], list(names)].rename(columns=names)
    if test := over_periods(ALL, periods, grading.lights):
        yield test


def pools(study: Study) -> Iterator[Result]:
    found, initial = pools_of(study.scored(study.subject, study.book), study.spec.grades), None
    yield found
    for sample in study.data.samples:
        sums = pool_sums(study.scored(study.subject, sample), found)
        yield (table := pool_table(study.subject, sample.name, sums, found, study.ledger, initial))
        initial = table.gauc if initial is None else initial
