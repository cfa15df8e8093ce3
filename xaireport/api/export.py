"""A GLM of an audit as a rating table or as SQL."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

from xaireport.analysis.pricing import writing
from xaireport.analysis.pricing.domains import book_of
from xaireport.analysis.pricing.factors import RatedModel, linear_parts
from xaireport.analysis.pricing.tabulation import rating_form
from xaireport.archive.stored import Version, open_version
from xaireport.archive.writing import refusing_disk_errors, require_writable
from xaireport.errors import InputError, listing, suggestion
from xaireport.evidence.export import Domains, RatingForm
from xaireport.evidence.inputs import DataSummary, ModelFacts
from xaireport.evidence.losses import ClaimSizes, amount_label
from xaireport.evidence.wording import counted, percent, share
from xaireport.models.base import ModelContext
from xaireport.models.loading import adopt
from xaireport.spec.models import ModelSpec

_SUFFIXES = (".csv", ".xlsx", ".sql")


@dataclass(frozen=True)
class Exported:
    """What `export` wrote.

    Attributes
    ----------
    path : pathlib.Path
        The file.
    error : float
        The most by which its prediction for a row differs from the model's, as a share. 0 if it is exact.
    statement : str
        The same in words, with where it holds.
    """

    path: Path
    error: float
    statement: str


def export_glm(version: str | os.PathLike[str], to: str | os.PathLike[str], model: str | None = None) -> Exported:
    """Writes a GLM of a saved audit as a rating table that `load_model` reads back, or as one SQL query.

    Levels and bands are exact. In a table, curves are cut into bands that keep every prediction within 0.5%.

    Parameters
    ----------
    version : path
        The version's folder, as `Report.save` returns it.
    to : path
        The file to write. It ends in .csv, .xlsx or .sql.
    model : str, optional
        Any GLM, rating table or product of them in the audit, also "improved_glm". By default the subject.

    Returns
    -------
    Exported
        The file, and how far its predictions can be from the model's.

    Raises
    ------
    InputError
        If the model is no GLM, or has a term that cannot be exported.

    Examples
    --------
    >>> from xaireport import audit, export_glm, load_model
    >>> from xaireport.demo import demo_data
    >>> report = audit(
    ...     data=demo_data().head(2000),
    ...     models={"tariff": {"fit": "glm", "formula": "bands(age, [18, 45])"}},
    ...     target="visits",
    ...     exposure="exposure",
    ...     features=["age"],
    ...     analysis={"add_challengers": False, "skip": ["glm", "shap", "design"]},
    ... )
    >>> export_glm(report.save("saved", formats=["html"]), "tariff.csv").error
    0.0
    >>> load_model("tariff.csv").features
    ('age',)
    """
    path, opened = Path(to), open_version(Path(version))
    if (suffix := path.suffix.lower()) not in _SUFFIXES:
        raise InputError(f'"{path.name}" must end in .csv or .xlsx for a rating table, or in .sql for a query.')
    require_writable(path.parent)
    form, as_sql = _form(opened, model or opened.evidence.subject), suffix == ".sql"
    summary, error = opened.evidence.find(DataSummary), writing.largest_error(form, as_sql)
    unit = summary.outcome.unit if summary else "predictions"
    statement = f"{form.model} of {opened.name} predicts {unit}. {_accuracy(form, as_sql, error)}"
    if (sizes := opened.evidence.find(ClaimSizes)) and sizes.cap:
        statement += f" The audit capped each loss at {amount_label(sizes.cap)}. " + (
            f"Its loading for larger losses, {share(sizes.loading)}, has not been added."
            if sizes.loading
            else "No loading for larger losses has been added."
        )
    if as_sql:
        content = writing.query(form, [statement]).encode()
    elif suffix == ".csv":
        # With the mark, Excel reads the file as UTF-8.
        content = writing.rating_table(form).to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")
    else:
        from xaireport.render.workbook import Sheet, workbook

        sheet = Sheet("Rating table", writing.rating_table(form), statement)
        content = workbook([sheet], f"{form.model} of {opened.name}", opened.info.created, {"Accuracy": statement})
    with refusing_disk_errors(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return Exported(path, error, statement)


def _accuracy(form: RatingForm, as_sql: bool, error: float) -> str:
    tabulated = [
        ":".join(side.name for side in each.headings)
        for each in form.parts
        if each.is_curve and not (as_sql and each.sql)
    ]
    if not tabulated:
        return "The export is exact."
    reach = f"at most {percent(math.ceil(error * 1e4) / 1e4, 2)}" if error else "0"
    return (
        f"It tabulates {counted(len(tabulated), 'curve')} ({listing(tabulated)}). The error is {reach} on "
        "every row of the audit. Beyond the audit's range of values, the outer bands hold."
    )


def _form(version: Version, name: str) -> RatingForm:
    evidence = version.evidence
    if evidence.kind != "audit":
        raise InputError(f'"{version.path}" is a monitoring report. Name the version of an audit.')
    if name not in evidence.models:
        raise InputError(f'{version.name} has no model "{name}". {suggestion(name, evidence.models)}')
    if form := evidence.find(RatingForm, model=name):
        return form
    stored, path = evidence.find(Domains), version.model_file(name)
    if (
        stored
        and path
        and name in stored.smallest
        and linear_parts(model := adopt(path, ModelSpec(), ModelContext()))
    ):
        return rating_form(RatedModel(model, book_of(stored)), name, stored.smallest[name])
    glms = [*(each.model for each in evidence.find_all(RatingForm)), *(stored.smallest if stored else ())]
    if reasons := [
        each.reason for each in evidence.skipped if each.step == "export" and each.model in (None, name)
    ]:
        raise InputError(f'The audit kept nothing from which to export "{name}". {reasons[0]} Audit it again.')
    facts = evidence.find(ModelFacts, model=name)
    if not glms and evidence.holds("glm_coefficients"):
        raise InputError(f"{version.name} was written before GLMs could be exported. Run the audit again.")
    remedy = f"Name one of {listing(glms)} with --model." if glms else "The audit has none that can be exported."
    raise InputError(
        f'"{name}" is no GLM whose terms can be read ({facts.description if facts else "?"}). {remedy}'
    )
