"""Everything before the analyses: reads the table, loads and fits the models, and refuses what is unsound."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from xaireport.compiled import on_threads
from xaireport.data.assembly import Dataset, columns_with_a_role, dataset_from
from xaireport.data.preparation import outcome_of
from xaireport.data.reading import open_source
from xaireport.data.source import Source, frame_source
from xaireport.data.sources import own_features
from xaireport.engines.base import Engine
from xaireport.engines.choice import engine_for
from xaireport.engines.guard import guarded_engine
from xaireport.engines.readings import reading_note
from xaireport.errors import InputError, NotRun
from xaireport.evidence.scaling import ScoreScale
from xaireport.evidence.wording import in_words
from xaireport.models.base import Model
from xaireport.models.builtin import fitter
from xaireport.models.linear.row_filter import row_filter
from xaireport.models.questions import require_understood
from xaireport.pipeline import scores
from xaireport.pipeline.audit_models import (
    about_model,
    audit_context,
    challengers,
    listed_models,
    load_given,
    needs_of,
    require_sound_split,
)
from xaireport.pipeline.lending import require_decisions
from xaireport.pipeline.named_cases import named_rows
from xaireport.pipeline.privacy import require_privacy
from xaireport.pipeline.run import skipped, steady_arithmetic
from xaireport.pipeline.steps.advice import require_advisable
from xaireport.pipeline.steps.explanation import require_features
from xaireport.pipeline.steps.governance import named_checks, require_governance
from xaireport.pipeline.steps.grades import grading_of, require_grades
from xaireport.pipeline.steps.losses import require_losses
from xaireport.pipeline.steps.pricing import require_claims
from xaireport.pipeline.stored_settings import blank_evidence
from xaireport.pipeline.study import Entry, Request, Study
from xaireport.pipeline.words import Words, require_known_reasons
from xaireport.spec.models import ModelSpec

_MOST_CELLS_AT_ONCE = 5_000_000

Progress = Callable[[str], None]
"""Is told the title of each piece of work as it starts."""


def quietly(title: str) -> None:
    """Shows no progress."""


def source_of(request: Request) -> Source:
    spec = request.spec
    if request.frame is not None:
        return replace(frame_source(request.frame), spelling=spec.data)
    if spec.data.path is None:
        raise InputError("data.path is required. Add it.")
    names = [*columns_with_a_role(spec), *(spec.data.features or ())]
    return open_source(request.folder / spec.data.path, spec.data, names)


def prepare(request: Request, progress: Progress = quietly) -> Study:
    """A study with its data split and its models loaded or fitted, ready for the steps."""
    spec, folder = request.spec, request.folder
    require_sound_split(spec)
    require_governance(spec, folder)
    listed = listed_models(spec)
    words, checks = Words.of(spec, request.confines).of_audit(), named_checks(request)
    evidence = blank_evidence(spec, folder, tuple(listed)).model_copy(update={"results": words})

    progress("Reading the data")
    keep = row_filter(spec.data.filter)
    source = replace(source_of(request), filter=keep)
    source.positions([*columns_with_a_role(spec), *source.filter_columns])
    outcome, inferred = outcome_of(source, spec.data)
    context = audit_context(request, outcome, source)
    given = load_given(request, context)
    grading = grading_of(request, outcome)
    ungraded = {name: model for name, model in listed.items() if model.predictions not in spec.grades.grade_columns}
    scalings = scores.stated_scalings(ungraded, given, context)
    needs = replace(needs_of(given), points=scores.columns_of_points(listed, scalings, context), grading=grading)
    declared = not next(iter(listed.values())).fit
    dataset = dataset_from(spec, source, outcome, needs, inferred, declared)
    # Arrow would keep the memory of the table that it read, to use it again.
    pa.default_memory_pool().release_unused()
    require_losses(spec.data, dataset)
    require_privacy(spec, dataset)
    named_rows(spec, dataset.whole)  # Refuses faulty cases before anything is computed.
    require_features(spec.analysis, dataset.whole)
    require_known_reasons(spec, dataset.summary.features)

    dataset, restored = scores.with_goods_restored(dataset, listed)
    dataset = dataset.with_weights_judged()
    dataset = _noting(dataset, restored) if restored else dataset
    scalings, given = scores.settled_scalings(scalings, listed, given, dataset)
    scalings |= scores.scalings_of_grades(listed, grading, dataset)

    added = challengers(spec, given, dataset)
    if unnamed := [*added] if spec.models else [*listed]:
        dataset = _noting(dataset, f"The audit added {in_words(unnamed)}, as the settings name no such model.")
    with steady_arithmetic():
        engines, dataset = _guarded(given, dataset, progress)
    if banded := tuple(sorted({x for x in spec.data.sources.values() if not dataset.whole.schema[x].categorical})):
        evidence = evidence.model_copy(update={"look": blank_evidence(spec, folder, (), banded).look})
    study = Study(spec, folder, dataset, {}, evidence, checks)
    study.record(dataset.summary, dataset.split, *([grading.scale] if grading else []))
    study.record(*(ScoreScale(model=name, scaling=scaling) for name, scaling in scalings.items()))
    with steady_arithmetic():
        ready = _glms_at_once(study, {**listed, **added}, progress)
        for name, model in listed.items():
            with about_model(name):
                if model.fit:
                    if name not in ready:
                        progress(f"Fitting {name}")
                    study.add_model(_fitted(study, name, model, ready.get(name)))
                elif model.predictions:
                    study.add_model(Entry(name, "scored", model, scaling=scalings.get(name)))
                else:
                    study.add_model(Entry(name, "given", model, engines[name], scaling=scalings.get(name)))
                    _require_predictions(study, name)
                if not model.fit:
                    predicted = study.tested(name).predicted
                    require_understood(given.get(name), model, study.test, predicted, outcome)
        for name, model in added.items():
            if name not in ready:
                progress(f"Fitting {name}")
            try:
                study.add_model(_fitted(study, name, model, ready.get(name)))
            except Exception as error:
                # The user did not ask for this model, so it must not cost them the audit.
                study.skip(skipped(error, "challengers", f"The challenger {name}", "performance", name))
    require_advisable(study)
    require_claims(study)
    require_decisions(study)
    require_grades(study)
    return study


def _guarded(given: Mapping[str, Model], dataset: Dataset, progress: Progress) -> tuple[dict[str, Engine], Dataset]:
    """The fitted models' engines, and the dataset with a note on each model that reads a text file its own way."""
    engines: dict[str, Engine] = {}
    if (probes := dataset.probes) is None:
        return engines, dataset
    for name, model in given.items():
        progress(f"Loading {name}")
        with about_model(name):
            engines[name] = guarded_engine(model, dataset.whole, probes, name)
            model.require_settings(dataset.whole)
        if note := reading_note(name, probes, frozenset(engines[name].schema.originals)):
            dataset = _noting(dataset, note)
    # The terms of a GLM are also computed from the samples themselves, without its engine.
    glms = [engine for engine in engines.values() if engine.model.style == "glm"]
    originals = {name: each for engine in glms for name, each in engine.schema.originals.items()}
    return engines, dataset.with_schema(dataset.whole.schema.with_originals(originals)) if originals else dataset


def _noting(dataset: Dataset, note: str) -> Dataset:
    summary = dataset.summary.model_copy(update={"inferred": (*dataset.summary.inferred, note)})
    return replace(dataset, summary=summary)


def is_large(study: Study) -> bool:
    """Whether the table is so large that saving memory goes before saving time."""
    return study.background.X.size > _MOST_CELLS_AT_ONCE


def _glms_at_once(study: Study, models: Mapping[str, ModelSpec], progress: Progress) -> dict[str, Model | None]:
    """A pair of built-in GLMs or GAMs, fitted side by side if memory allows. One that fails does so in its turn."""
    glms = {name: each for name, each in models.items() if each.fit in ("glm", "gam") and not each.search}
    if (train := study.data.train) is None or len(glms) != 2 or is_large(study):
        return {}

    def attempt(model: ModelSpec) -> Model | None:
        with suppress(Exception):
            return fitter(_on_own_features(study, model), study.seed)(train)
        return None

    progress(f"Fitting {in_words(glms)}")
    return dict(zip(glms, on_threads(attempt, glms.values()), strict=True))


def _on_own_features(study: Study, model: ModelSpec) -> ModelSpec:
    if not study.train.schema.sources or model.formula or model.features:
        return model
    return model.model_copy(update={"features": own_features(model, study.train.schema, study.spec.data)})


def _fitted(study: Study, name: str, model: ModelSpec, ready: Model | None = None) -> Entry:
    train = study.data.train
    if train is None:
        raise InputError("it is built in and needs training rows, but every row is held out. Change [split].")
    if not np.ptp(train.y):
        raise InputError("the target is the same in every training row. Change [split], or bring more rows.")
    model = _on_own_features(study, model)
    try:
        if model.search:
            from xaireport.analysis.accuracy.parameter_search import tuned

            model, search = tuned(model, train, study.seed, study.spec.analysis.folds, name)
            study.record(search)
        fit = fitter(model, study.seed)
        return Entry(name, "built-in", model, engine_for(ready or fit(train), study.data.whole, name), fit)
    except NotRun as error:
        raise InputError(f"it cannot be fitted. {error}") from error


def _require_predictions(study: Study, name: str) -> None:
    for sample in study.data.samples:
        if count := int((~np.isfinite(study.scored(name, sample).predicted)).sum()):
            raise InputError(
                f"it gives no finite prediction for {count:,} of the {len(sample):,} {sample.name} rows. "
                "Check those rows for missing values or levels that the model cannot take."
            )
