"""The models of an audit: those that arrive fitted, those fitted here, and the challengers that are added."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from xaireport.analysis.pricing.factors import is_black_box
from xaireport.data.assembly import Dataset, Needs
from xaireport.data.conversion import convert
from xaireport.data.family import Family
from xaireport.data.layout import Layout
from xaireport.data.source import Source
from xaireport.data.value_labels import labelled_for
from xaireport.errors import InputError, collecting, refuse_if_any
from xaireport.evidence.inputs import Outcome
from xaireport.models.base import Model, ModelContext
from xaireport.models.loading import adopt
from xaireport.models.product import ProductModel
from xaireport.models.questions import require_effect
from xaireport.models.trees.structure import TreeModel
from xaireport.pipeline.study import Request
from xaireport.spec.audit import Spec
from xaireport.spec.models import ModelSpec

DEFAULT_MODELS = ("lightgbm", "glm", "gam")


@contextmanager
def about_model(name: str) -> Iterator[None]:
    """Names the model in any refusal."""
    try:
        yield
    except InputError as error:
        raise InputError(*(f'Model "{name}": {problem}' for problem in error.problems)) from error


def listed_models(spec: Spec) -> dict[str, ModelSpec]:
    """The models that the settings name, or else the default ones, with the subject first."""
    listed = spec.models or {kind: ModelSpec(fit=kind) for kind in DEFAULT_MODELS}  # type: ignore[arg-type]
    subject = spec.report.subject or next(name for name in listed if name != spec.report.incumbent)
    return {subject: listed[subject], **listed}


def require_sound_split(spec: Spec) -> None:
    """Refuses a split that could test a model on its own training rows, and scores of an unstated unit."""
    for name, model in listed_models(spec).items():
        if not model.fit and spec.split.method == "drawn":
            raise InputError(
                f'Model "{name}" arrives fitted, and a split drawn here would test it on its own training rows. '
                'Under [split], set column (it marks train and test), time with test_from, or holdout = "all".'
            )
        if model.predictions and spec.data.exposure and model.per is None:
            raise InputError(
                f'Model "{name}": say what "{model.predictions}" holds. Set per = "unit" for a rate per unit of '
                'exposure, or per = "row" for the expected outcome of the row.'
            )


def audit_context(request: Request, outcome: Outcome, source: Source) -> ModelContext:
    context = model_context(request.spec, request.folder, outcome, source.header, request.trust_code)
    return replace(context, table=columns_of(source, outcome))


def load_given(request: Request, context: ModelContext) -> dict[str, Model]:
    """The models that arrive fitted, the subject first. All their problems are reported at once."""
    models: dict[str, Model] = {}
    problems: list[str] = []
    for name, model in listed_models(request.spec).items():
        with collecting(problems), about_model(name):
            if model.predictions:
                require_effect(None, model)
            elif not model.fit:
                models[name] = adopt(request.objects.get(name), model, context)
    refuse_if_any(problems)
    return models


def model_context(
    spec: Spec, folder: Path, outcome: Outcome, columns: tuple[str, ...], trust_code: bool
) -> ModelContext:
    return ModelContext(
        folder=folder,
        family=Family.named(outcome.family, outcome.power),
        exposure=spec.data.exposure,
        positive=outcome.positive,
        features=spec.data.features,
        trust_code=trust_code,
        columns=columns,
        target=outcome.target,
        weight=spec.data.weight,
    )


def columns_of(source: Source, outcome: Outcome) -> Callable[[list[str]], pd.DataFrame]:
    """A function that reads typed columns by name. It omits absent or faulty ones, which are refused later."""

    def read(names: list[str]) -> pd.DataFrame:
        present = list(filter(source.has, filter(None, names)))
        if not present:
            return pd.DataFrame()
        return convert(labelled_for(source.load(present), source, Layout(outcome, ())), source).frame

    return read


def needs_of(models: Mapping[str, Model]) -> Needs:
    """What these fitted models ask of the table: which columns, of which types, with which levels."""
    features = [name for model in models.values() for name in model.features or ()]
    categorical = frozenset(name for model in models.values() for name in model.categorical_features())
    levels: dict[str, tuple[str, ...]] = {}
    for model in models.values():
        for name, known in model.training_levels().items():
            levels[name] = tuple(dict.fromkeys((*levels.get(name, ()), *known)))
    own_code = [(each.features, each.training_levels()) for each in models.values() if each.takes_original_types]
    return Needs(
        features=tuple(dict.fromkeys(features)),
        complete=bool(models) and all(model.features is not None for model in models.values()),
        categorical=categorical,
        numeric=frozenset().union(*map(_read_as_numbers, models.values())) - categorical,
        levels=levels,
        gapped=frozenset().union(*map(gapped_features, models.values())),
        any_model=bool(models),
        original_types=bool(own_code),
        verbatim=lambda name: any((read is None or name in read) and name not in known for read, known in own_code),
    )


def _read_as_numbers(model: Model) -> set[str]:
    """The features that must stay numbers, even if they look like dates."""
    if isinstance(model, ProductModel):
        return set(model.training_ranges()).union(*map(_read_as_numbers, model.factors))
    inputs = model.inputs if isinstance(model, TreeModel) else ()
    return {*model.training_ranges(), *(each.name for each in inputs if not each.dated)}


def gapped_features(model: Model | None) -> frozenset[str]:
    """The features whose training levels tell whether the fit read a word such as "NA" as a level or as missing."""
    return frozenset(model.training_levels() if model and model.fitted_elsewhere else ())


def challengers(spec: Spec, given: Mapping[str, Model], dataset: Dataset) -> dict[str, ModelSpec]:
    """A built-in GLM and a boosted model, where that kind is missing and there are rows to fit them on."""
    if not (spec.models and spec.analysis.add_challengers and dataset.train):
        return {}
    if set(dataset.summary.features) <= set(spec.grades.grade_columns):
        # A model of the grade alone would only repeat the table of grades.
        return {}
    boxes = [is_black_box(model) for model in given.values()]
    fits = {model.fit for model in spec.models.values()}
    missing = {
        "glm": all(boxes) and "glm" not in fits,
        "lightgbm": not any(boxes) and not fits & {"lightgbm", "forest"},
    }
    added = {}
    for kind in filter(missing.get, missing):
        name = kind
        while name in spec.models:
            name += "_challenger"
        added[name] = ModelSpec(fit=kind)  # type: ignore[arg-type]
    return added
