"""What a report records about each model: its source, digest, parameters and unseen levels."""

from collections.abc import Mapping
from pathlib import Path, PureWindowsPath

import numpy as np

from xaireport.archive.manifest import digest
from xaireport.data.evening import evened_parts
from xaireport.data.reading import file_digest
from xaireport.data.sample import Sample
from xaireport.evidence.inputs import ModelFacts, UnseenLevel
from xaireport.evidence.wording import OTHER
from xaireport.models.base import Model
from xaireport.pipeline.study import Entry
from xaireport.spec.models import ModelSpec

_UNSEEN_SHOWN = 200


def file_name(path: str) -> str:
    """The last part of a path in either system's spelling."""
    return PureWindowsPath(path).name


def model_digest(spec: ModelSpec, model: Model, folder: Path) -> str | None:
    """The SHA-256 of the model's file, or of its stored form. A function, for one, has neither."""
    if spec.path:
        return file_digest(folder / spec.path)
    if spec.product and all(part.path for part in spec.product):
        parts = "".join(file_digest(folder / str(part.path)) for part in spec.product)
        return digest(parts.encode())
    stored = model.stored() or model.own_file
    return digest(stored.content) if stored else None


def facts_of(entry: Entry, folder: Path, test: Sample) -> ModelFacts:
    if entry.engine is None:
        words = "Scores of a model in another system"
        return ModelFacts(model=entry.name, origin=entry.origin, description=words, source=entry.spec.predictions)
    model, reads = entry.engine.model, entry.engine.reads
    return ModelFacts(
        model=entry.name,
        origin=entry.origin,
        description=model.description,
        source=file_name(entry.spec.path) if entry.spec.path else entry.spec.python,
        digest=model_digest(entry.spec, model, folder),
        link=model.link.name,
        features=test.schema.names if model.features is None else model.features,
        sources=tuple(dict.fromkeys(source for name, source in test.schema.sources.items() if name in reads)),
        parameters=dict(model.parameters()),
        engine=entry.engine.method,
        engine_note=entry.engine.note,
        unseen=unseen_levels(model.training_levels(), test),
        unseen_policy=model.unseen_policy(),
    )


def unseen_levels(training_levels: Mapping[str, tuple[str, ...]], sample: Sample) -> tuple[UnseenLevel, ...]:
    """The sample's levels that a model was not fitted on, heaviest first; a long tail is pooled per feature."""
    found = []
    for name, known in training_levels.items():
        if name not in sample.schema.names or not (feature := sample.schema[name]).categorical:
            continue
        rows = feature.totals(sample.column(name))
        shares = feature.totals(sample.column(name), sample.weight) / sample.total_weight
        if sample.weights_tell:
            shares = evened_parts(shares, rows, len(sample))
        new = sorted(np.flatnonzero((rows > 0) & ~feature.among(known)).tolist(), key=lambda code: -shares[code])
        shown = _UNSEEN_SHOWN if len(new) > _UNSEEN_SHOWN + 1 else len(new)
        cells = [(feature.levels[code], [code]) for code in new[:shown]]
        cells += [(OTHER, new[shown:])] if new[shown:] else []
        found += [
            UnseenLevel(
                feature=name,
                level=level,
                rows=int(rows[each].sum()),
                weight_share=float(shares[each].sum()),
                levels=len(each),
            )
            for level, each in cells
        ]
    return tuple(sorted(found, key=lambda each: -each.weight_share))
