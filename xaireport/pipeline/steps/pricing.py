"""The steps that show GLMs as tariffs, keep what their export needs, and measure a change of model."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from xaireport.analysis.feature_importance.coefficients import inference_of
from xaireport.analysis.pricing.book import Book
from xaireport.analysis.pricing.domains import domains
from xaireport.analysis.pricing.experience import Experience
from xaireport.analysis.pricing.factors import RatedModel, linear_parts
from xaireport.analysis.pricing.folded_glm import as_rated
from xaireport.analysis.pricing.impact import band_starts, impact
from xaireport.analysis.pricing.relativities import listing
from xaireport.analysis.pricing.tabulation import rating_form
from xaireport.analysis.pricing.tariff import TariffReader
from xaireport.arrays import FloatArray
from xaireport.data.columns import with_columns
from xaireport.engines.product import ProductEngine
from xaireport.errors import InputError, NotRun
from xaireport.evidence.base import Result
from xaireport.evidence.export import Domains
from xaireport.evidence.scaling import ranks_only
from xaireport.models.linear.premium import claim_counts
from xaireport.pipeline.audit_models import about_model
from xaireport.pipeline.study import PerModel, Study


def glms(study: Study) -> list[str]:
    """The models that are made of GLMs and whose predictions have a level."""
    return [name for name in study.entries if _parts(study, name) and not ranks_only(study.evidence, name)]


def _parts(study: Study, name: str) -> int:
    """The number of GLMs that a model is made of."""
    engine = study.entries[name].engine
    return len(linear_parts(as_rated(engine))) if engine else 0


def tariff_models(study: Study) -> list[str]:
    """Those that are read as tariffs. A scorecard is shown by its points instead."""
    return [name for name in glms(study) if not study.entries[name].has_points]


def require_claims(study: Study) -> None:
    """Refuses claim counts that do not fit the costs, or that a model has no parts to be held against."""
    for name, entry in study.entries.items():
        with about_model(name):
            if entry.spec.claims and _parts(study, name) != 2:
                raise InputError('"claims" serves a product of two GLMs or rating tables. Remove it.')
            if entry.spec.claims:
                claim_counts(study.book, entry.spec.claims)


def _roles(study: Study) -> dict[str, Literal["full", "brief"]]:
    """The document shows one tariff in full, and the others in brief.

    It shows none if the GLMs are only challengers that the settings do not name, or that do not multiply.
    """
    models, named = tariff_models(study), study.spec.models or study.entries
    multiplying = [name for name in models if study.engine(name).model.link.multiplies and name in named]
    first = next((name for name in (study.subject, study.incumbent, *multiplying) if name in models), None)
    if first is None:
        return {}
    # Beside a black box, the advisor's own section says enough about its GLM.
    advised = {name for name in models if study.entries[name].origin == "advised"}
    wanted = {*named, *advised} if first == study.subject else {*named} - advised
    return {name: "full" if name == first else "brief" for name in wanted - {_beside(study)}}


def _beside(study: Study) -> str | None:
    """The incumbent, if its relativities can stand beside the subject's."""
    names = [name for name in tariff_models(study) if name in (study.subject, study.incumbent)]
    links = [study.engine(name).model.link.name for name in names]
    return study.incumbent if len(links) == 2 and links[0] == links[1] else None


def _rated(study: Study, name: str) -> RatedModel:
    return RatedModel(as_rated(study.engine(name)), study.columns)


def tariffs(study: Study) -> Iterator[PerModel]:
    yield PerModel(tariff_models(study), _tariff)


def _tariff(study: Study, name: str) -> Iterator[Result]:
    rated, role = _rated(study, name), _roles(study).get(name)
    # The parts of a product were fitted to other outcomes than the audit's.
    train = study.data.train if len(rated.parts) == 1 else None
    reader = TariffReader(name, rated, [inference_of(part, train) for part in rated.parts])
    beside = _beside(study) if name == study.subject else None
    advised = study.entries[name].origin == "advised"
    yield reader.tariff().model_copy(update={"role": role, "incumbent": beside, "after_selection": advised})
    if role == "full":
        yield from reader.shown_factors(
            _experience(study, name), listing(_rated(study, beside)) if beside else None
        )
    elif role:
        yield from reader.shown_factors()


def _experience(study: Study, name: str) -> Experience:
    scored, engine, column = study.scored(name, study.book), study.engine(name), study.entries[name].spec.claims
    if not (column and isinstance(engine, ProductEngine)):
        return Experience(scored, study.ledger)
    frequency = engine.parts[0].predict(study.book.X, "response")
    return Experience(scored, study.ledger, claim_counts(study.book, column), frequency)


def export_forms(study: Study) -> Iterator[Result | PerModel]:
    """A GLM that the version stores is tabulated when it is exported. Any other is at hand only now."""
    entries = [study.entries[name] for name in glms(study)]
    stored = {
        each.name: each.model for each in entries if each.origin != "given" and each.model and each.model.stored()
    }
    if stored:
        read = {name for model in stored.values() for name in model.features or ()}
        as_levels = {name for model in stored.values() for name in model.categorical_features()}
        found = domains(study.columns, (name for name in study.book.schema.names if name in read), as_levels)
        yield Domains(domains=found, smallest={name: _smallest(study, name) for name in stored})
    yield PerModel(
        [each.name for each in entries if each.name not in stored],
        lambda _, name: [rating_form(_rated(study, name), name, _smallest(study, name))],
    )


def _smallest(study: Study, name: str) -> float:
    """The size of the prediction nearest to 0, which matters only where the terms add up."""
    adds = study.engine(name).model.link.adds
    return float(np.abs(study.scored(name, study.book).predicted).min()) if adds else 1.0


def against_incumbent(study: Study) -> Iterator[Result]:
    names = (study.subject, str(study.incumbent))
    if unscaled := [name for name in names if ranks_only(study.evidence, name)]:
        raise NotRun(f'It compares predictions, and "{unscaled[0]}" only ranks.')
    subject, incumbent = (study.scored(name, study.book) for name in names)
    starts = band_starts([_rated(study, name) for name in names if name in glms(study)])
    book = study.columns
    if further := [name for name in study.spec.analysis.segments if name not in book.schema.names]:
        book = Book(with_columns([study.book], [*book.schema.names, *further], study.spec.data)[0])
    yield impact(book, subject, incumbent, study.outcome, study.seed, starts, charged(study))


def charged(study: Study) -> FloatArray | None:
    """Each row's premium, if the settings name the column."""
    column = study.spec.data.premium
    return study.book.extra[column].to_numpy(dtype=np.float64) if column else None
