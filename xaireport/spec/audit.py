"""The whole of audit.toml."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import ValidationError, field_validator, model_validator

from xaireport.errors import InputError, suggestion
from xaireport.spec.advisor import AdvisorSpec
from xaireport.spec.analysis import AnalysisSpec
from xaireport.spec.base import FilePath, Names, Settings
from xaireport.spec.card import CardSpec, FindingSpec, ResponseSpec
from xaireport.spec.credit import DecisionsSpec
from xaireport.spec.data import DataSpec, SplitSpec
from xaireport.spec.grades import GRADES_ALONE, GradesSpec
from xaireport.spec.models import ModelSpec
from xaireport.spec.monitoring import MonitoringSpec
from xaireport.spec.sections import SectionKey, SectionSpec
from xaireport.spec.thresholds import Threshold
from xaireport.text import read_text

IMPROVED_GLM = "improved_glm"

S = TypeVar("S", bound=Settings)


def folder_name(name: str) -> str:
    """Returns the name, or raises ValueError if some operating system would not take it as a folder's."""
    reserved = re.fullmatch(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name)
    if reserved or not re.fullmatch(r"\w([\w. -]{0,78}\w)?", name):
        raise ValueError(
            f'"{name}" cannot name a folder. Use up to 80 letters, digits, "-", "_", "." or spaces, '
            "starting and ending with a letter or digit."
        )
    return name


class ReportSpec(Settings):
    """[report]: the report's name, seed, frameworks and styling.

    `subject` is the model under review, and `incumbent` the one in use, against which its impact is shown.
    """

    id: str
    title: str | None = None
    subject: str | None = None
    incumbent: str | None = None
    seed: int = 0
    frameworks: Names = ()
    outline: Names = ()
    appendices: Names = ()
    organisation: str | None = None
    logo: FilePath | None = None
    colour: str = "#17476b"
    paper: Literal["A4", "Letter"] = "A4"
    templates: FilePath | None = None
    word_template: FilePath | None = None

    _id_names_a_folder = field_validator("id")(folder_name)

    @field_validator("colour")
    @classmethod
    def _hex_colour(cls, colour: str) -> str:
        if not re.fullmatch(r"#[0-9a-fA-F]{6}", colour):
            raise ValueError(f'"{colour}" is not a colour. Write six hexadecimal digits, such as "#17476b".')
        return colour


class Spec(Settings):
    """All the tables. `commentary` is keyed by section, `responses` by finding, and `thresholds` by check."""

    report: ReportSpec
    data: DataSpec
    split: SplitSpec = SplitSpec()
    models: dict[str, ModelSpec] = {}
    grades: GradesSpec = GradesSpec()
    decisions: DecisionsSpec = DecisionsSpec()
    card: CardSpec = CardSpec()
    commentary: dict[str, str] = {}
    findings: dict[str, FindingSpec] = {}
    sections: dict[SectionKey, SectionSpec] = {}
    responses: dict[str, ResponseSpec] = {}
    thresholds: dict[str, Threshold] = {}
    analysis: AnalysisSpec = AnalysisSpec()
    advisor: AdvisorSpec = AdvisorSpec()
    monitoring: MonitoringSpec = MonitoringSpec()

    @property
    def vintage(self) -> str | None:
        """The column that dates the rows."""
        return self.analysis.vintage or self.split.time

    @model_validator(mode="after")
    def _grades_alone(self) -> Self:
        """Without a model, the grades are under review. That stays a default, which keywords can replace."""
        if not self.models and self.grades.scale and self.grades.column:
            object.__setattr__(self, "models", {GRADES_ALONE: ModelSpec(predictions=self.grades.column)})
        return self

    @model_validator(mode="after")
    def _check_model_names(self) -> Self:
        if IMPROVED_GLM in self.models:
            raise ValueError(f'the model name "{IMPROVED_GLM}" is kept for the advisor\'s result. Choose another.')
        names = list(self.models) or ["lightgbm", "glm", "gam"]
        subject, incumbent = self.report.subject, self.report.incumbent
        for key, name in (("subject", subject), ("incumbent", incumbent)):
            if name and name not in names:
                raise ValueError(f'report.{key} "{name}" is not one of the models. {suggestion(name, names)}')
        if incumbent and not (set(names) - {incumbent} and subject != incumbent):
            raise ValueError(
                f'report.incumbent "{incumbent}" is also the model under review. Add the model that would replace '
                "it, and name that one in report.subject."
            )
        return self


def read_spec(path: Path) -> Spec:
    return parse_spec(read_toml(path), path.name)


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path).text, path.name)


def parse_toml(text: str, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(re.sub(r"\r\n?", "\n", text))
    except RecursionError:
        raise InputError(f"{name} nests its lists or tables too deeply. Flatten them.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{name} is not valid TOML: {error}. Text needs straight quotes, a space must not be a "
            "no-break space, and a Windows path needs single quotes or forward slashes."
        ) from error


def parse_spec(settings: Mapping[str, Any], source: str) -> Spec:
    return parse_settings(Spec, settings, source)


def parse_settings(kind: type[S], settings: Mapping[str, Any], source: str) -> S:
    """Validates the settings as a `kind`. One InputError lists all problems, each starting with `source`."""
    try:
        return kind.model_validate(dict(settings))
    except ValidationError as error:
        problems: dict[tuple[object, ...], str] = {}
        for each in error.errors():
            place = _written_keys(each["loc"], settings, each["type"] == "missing")
            where = f"{source}: {'.'.join(map(str, place))}" if place else source
            if each["type"] == "missing":
                problems[place] = f"{where} is required. Add it."
            elif each["type"] == "value_error":
                lines = str(each["ctx"]["error"]).splitlines()
                problems[place] = "\n".join(f"{where}: {line}" for line in lines)
            else:
                problems.setdefault(place, f"{where} is {each['input']!r}. {each['msg']}.")
        raise InputError(*problems.values()) from error


def _written_keys(location: tuple[int | str, ...], settings: Any, missing: bool) -> tuple[int | str, ...]:
    """The start of an error's location that consists of the user's keys. Pydantic adds union members after it."""
    for depth, key in enumerate(location):
        try:
            settings = settings[key]
        except (KeyError, IndexError, TypeError):
            return location[: depth + missing]
    return location
