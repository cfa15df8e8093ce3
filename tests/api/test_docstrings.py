"""What users call is documented in NumPy's style, and its examples run."""

import dataclasses
import doctest
import inspect
import re
from functools import cached_property

import pytest
from pydantic import BaseModel

import xaireport
from xaireport.api.advice import ImprovedGlm
from xaireport.api.monitor import MonitoringReport
from xaireport.api.shap_values import ShapInteractionValues, ShapValues
from xaireport.data.sample import Sample, Scored
from xaireport.demo import demo_data
from xaireport.evidence.base import Result
from xaireport.evidence.cases import Lime
from xaireport.evidence.document import Evidence
from xaireport.models.base import Model
from xaireport.pipeline.study import Study

EXPORTED = [getattr(xaireport, name) for name in xaireport.__all__]
WHOLLY_PUBLIC = [*EXPORTED, demo_data, MonitoringReport, ImprovedGlm, ShapValues, ShapInteractionValues]
# Of these, users meet only what the manual names.
PARTLY_PUBLIC = [
    *(Result.plot, Lime.agreement, Evidence.tables, Model.predict),
    *(Study, Study.subject, Study.train, Study.test, Study.scored, Sample, Sample.frame, Sample.take, Scored),
]
STARTING_POINTS = ["Explainer", "Finding", "audit", "improve_glm", "load_model", "monitor", "monitor_periods"]


def function_of(member):
    return member.fget if isinstance(member, property) else getattr(member, "func", member)


def name_of(member):
    return function_of(member).__qualname__


def with_members(owner):
    """A function by itself, or a class with its public methods and properties, inherited ones too."""
    members = [
        member
        for base in getattr(owner, "__mro__", ())
        if base.__module__.startswith("xaireport.")
        for name, member in vars(base).items()
        if not name.startswith("_") and (inspect.isroutine(member) or isinstance(member, property))
        # pydantic writes this one into every class that has a private attribute.
        if name != "model_post_init"
    ]
    return [owner, *members]


def entries(member, title):
    """The names or types that a section of the docstring lists, each with a description beneath."""
    section = re.search(rf"^{title}\n-+\n(.*?)(\n\n|\Z)", inspect.cleandoc(member.__doc__), re.M | re.S)
    return re.findall(r"^\**(\S+).*\n {4}\S", section[1], re.M) if section else []


def faults_of(member):
    if not member.__doc__ or member.__doc__.startswith(f"{name_of(member)}("):  # a dataclass makes one up
        return ["no docstring"]
    if isinstance(member, property | cached_property):
        return []
    if dataclasses.is_dataclass(member):
        # A subclass need not repeat the fields that its public parent describes.
        inherited = {name for base in member.__bases__ if base in WHOLLY_PUBLIC for name in base.__annotations__}
        title, names = (
            "Attributes",
            [each.name for each in dataclasses.fields(member) if each.name not in inherited],
        )
    elif inspect.isclass(member) and issubclass(member, BaseModel):
        title, names = "Parameters", list(member.model_fields)
    else:
        call = member.__init__ if inspect.isclass(member) else member
        title, names = "Parameters", list(inspect.signature(call).parameters) if inspect.isfunction(call) else []
    names = [name for name in names if name != "self" and not name.startswith("_")]
    faults = [] if entries(member, title) == names else [f"{title} should be {names}"]
    if (
        inspect.isfunction(member)
        and member.__annotations__["return"] is not None
        and not entries(member, "Returns")
    ):
        faults.append("no Returns")
    return faults


PUBLIC = list(dict.fromkeys([*(each for owner in WHOLLY_PUBLIC for each in with_members(owner)), *PARTLY_PUBLIC]))


@pytest.mark.parametrize("member", PUBLIC, ids=name_of)
def test_a_public_name_describes_its_parameters_and_result(member):
    assert faults_of(member) == []


def test_gaps_in_a_docstring_are_noticed():
    def bare(rows) -> int: ...

    def partial(rows, scale) -> int:
        """Predicts.

        Parameters
        ----------
        rows : DataFrame
            The rows.
        """

    assert faults_of(bare) == ["no docstring"]
    assert faults_of(partial) == ["Parameters should be ['rows', 'scale']", "no Returns"]
    assert xaireport.Explainer.shap in PUBLIC


@pytest.mark.parametrize("name", STARTING_POINTS)
def test_a_starting_point_has_an_example(name):
    assert doctest.DocTestParser().get_examples(getattr(xaireport, name).__doc__)


def stories():
    """Docstrings whose examples run in one namespace: a class with its members, or the two of monitoring."""
    grouped = [with_members(each) for each in WHOLLY_PUBLIC if each.__name__ not in ("monitor", "monitor_periods")]
    grouped += [[xaireport.monitor, xaireport.monitor_periods], *([each] for each in PARTLY_PUBLIC)]
    return [members for members in grouped if any(">>>" in (each.__doc__ or "") for each in members)]


@pytest.mark.parametrize("members", stories(), ids=lambda members: name_of(members[0]))
def test_the_examples_print_what_they_show(members, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = "\n\n".join(inspect.cleandoc(each.__doc__ or "") for each in members)
    examples = doctest.DocTestParser().get_doctest(text, {}, name_of(members[0]), None, None)
    assert doctest.DocTestRunner(verbose=False).run(examples).failed == 0
