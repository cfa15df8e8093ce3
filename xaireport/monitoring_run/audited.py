"""The audit that monitoring starts from, and the proof that the model is still the audited one."""

import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xaireport.archive.stored import Version, latest_version, open_version
from xaireport.arrays import FloatArray
from xaireport.data.features import level_label
from xaireport.errors import InputError, listing
from xaireport.evidence.baseline import Baseline, ShapBaseline
from xaireport.evidence.inputs import DataSummary, ModelFacts
from xaireport.evidence.losses import amount_label
from xaireport.evidence.performance import Performance
from xaireport.evidence.scaling import ScoreScale
from xaireport.models.base import Model
from xaireport.models.linear.scorecard import Scorecard
from xaireport.models.loading import adopt
from xaireport.monitoring.scanning import Scorer
from xaireport.pipeline.audit_models import about_model, listed_models, model_context
from xaireport.pipeline.model_facts import model_digest
from xaireport.spec.audit import Spec, parse_spec
from xaireport.spec.data import DataSpec
from xaireport.spec.models import READING_KEYS, ModelSpec

_READING_KEYS = (*READING_KEYS, "predictions")
_AUDIT_AGAIN = "Restore the audited model, or audit this one first."


@dataclass(frozen=True)
class Audited:
    """What a stored audit says about its subject. `settings` are those that it ran with."""

    version: Version
    settings: Spec
    summary: DataSummary
    facts: ModelFacts
    performance: Performance
    baseline: Baseline
    shap: ShapBaseline | None

    def notes_on(self, now: DataSpec) -> list[str]:
        """Sentences on the cap and the filter of a monitoring run. Refuses a cap that is not the audit's."""
        then = self.settings.data
        if now.large_loss not in (None, then.large_loss):
            raise InputError(
                f"data.large_loss differs from {self.version.name}. Restore it, or audit again with it."
            )
        notes = (
            [f"Each loss is capped at {amount_label(then.large_loss)}, as in the audit."] if then.large_loss else []
        )
        if now.filter not in (None, then.filter):
            notes.append(f"The filter is not that of the audit, which had {then.filter or 'none'}.")
        return notes

    @property
    def model_settings(self) -> ModelSpec:
        return self.settings_of(self.facts.model)

    def settings_of(self, name: str) -> ModelSpec:
        """A model's settings in the audit. One that the audit added has none."""
        return listed_models(self.settings).get(name, ModelSpec())

    def facts_of(self, name: str) -> ModelFacts:
        return self.version.evidence.find_all(ModelFacts, model=name)[0]

    def scorer(self, name: str, model: Model | None) -> Scorer:
        """What gives a model's predictions for new rows. Without `model`, its column of scores does."""
        then, scale = self.settings_of(name), self.version.evidence.find(ScoreScale, model=name)
        per_row = self.summary.outcome.is_exposure and then.per == "row"
        return Scorer(name, model, then.predictions, per_row, scale.scaling if scale else None)


def latest_audit(folder: Path) -> Path:
    if not (path := latest_version(folder)):
        raise InputError(
            f'There is no audit in "{folder}" to compare with. Run "xaireport run" first, or name one with '
            "--baseline or --out."
        )
    if path.is_symlink():
        # The monitoring report quotes the audit, and a received link could lead to any report on this machine.
        raise InputError(f'"{path}" is a link. If you mean the audit that it leads to, name it with --baseline.')
    return path


def open_audit(path: Path) -> Audited:
    version = open_version(path)
    evidence = version.evidence
    if evidence.kind != "audit":
        raise InputError(f'"{path}" is a monitoring report. Name the version of an audit as the baseline.')
    summary, facts = evidence.find(DataSummary), evidence.find(ModelFacts, model=evidence.subject)
    tested, baseline = evidence.find(Performance, model=evidence.subject, sample="test"), evidence.find(Baseline)
    if not (summary and facts and tested and baseline):
        reasons = "".join(f" {each.reason}" for each in evidence.skipped if each.step in ("baseline", "metrics"))
        raise InputError(
            f'The audit {version.name} holds no baseline.{reasons} Audit again, with the steps "metrics" and '
            '"baseline".'
        )
    settings = parse_spec(evidence.settings, version.name)
    return Audited(version, settings, summary, facts, tested, baseline, evidence.find(ShapBaseline))


def audited_model(
    audited: Audited, spec: Spec, folder: Path, given: object, trust_code: bool, name: str | None = None
) -> Model | None:
    """The subject or the model `name`, or None for a column of scores.

    `given` takes the place of the source that the settings name.
    """
    name = name or audited.facts.model
    facts, then = audited.facts_of(name), audited.settings_of(name)
    context = model_context(audited.settings, folder, audited.summary.outcome, audited.summary.features, trust_code)
    context = replace(context, monitoring=True, table=partial(_audited_levels, audited.baseline))
    now = spec.models.get(name)
    if then.fit or facts.origin in ("built-in", "advised"):
        now, given = ModelSpec(), audited.version.model_file(name) if given is None else given
        context = replace(context, exposure=None, features=audited.summary.features)
        if given is None:
            raise InputError(f'The audit could not store the model "{name}". Pass it from Python, as model=...')
    elif now is None:
        raise InputError(f'The settings no longer name the audited model "{name}". {_AUDIT_AGAIN}')
    elif changed := [key for key in _READING_KEYS if _reading(now, key) != _reading(then, key)]:
        raise InputError(f'Model "{name}": {listing(changed)} differs from {audited.version.name}. {_AUDIT_AGAIN}')
    if then.predictions:
        return None
    if given is None and then.path and not (now.path and (folder / now.path).exists()):
        given = audited.version.model_file(name)
    if given is None and not now.sources:
        raise InputError(f'The model "{name}" was audited as a Python object. Pass it from Python, as model=...')
    if isinstance(given, str | os.PathLike):
        now, given = now.model_copy(update={"path": str(Path(given).absolute())}), None
    elif given is not None:
        now = now.model_copy(update={"path": None})
    with about_model(name):
        model = adopt(given, now, context)
    digest = model_digest(now, model, folder)
    # A model that was audited as an object goes by the digest of its stored form, even if it now comes as a file.
    expected = facts.digest
    if expected is not None and expected != digest and expected != model_digest(ModelSpec(), model, folder):
        raise InputError(
            f'Model "{name}" is not the one that {audited.version.name} audited: its digest is '
            f"{digest[:12] if digest else 'unknown'}, not {expected[:12]}. {_AUDIT_AGAIN}"
        )
    if isinstance(model, Scorecard) and model.scaling.assumed and audited.baseline.scaling:
        return model.scaled_by(audited.baseline.scaling)
    return model


def _audited_levels(baseline: Baseline, names: list[str]) -> pd.DataFrame:
    """The levels that the audit found in these features, in the place of its table."""
    levelled = (each for each in baseline.features if each.name in names and each.bins.kind == "categorical")
    return pd.DataFrame({each.name: pd.Series(list(map(level_label, each.levels))) for each in levelled})


def _reading(model: ModelSpec, key: str) -> Any:
    """A setting that decides how the model reads the table, with those of a product's factors."""
    return getattr(model, key), [_reading(factor, key) for factor in model.product or ()]


def require_same_predictions(audited: Audited, frozen: ShapBaseline, predicted: FloatArray) -> None:
    """Refuses a model without a digest, such as a function, that scores the frozen background differently."""
    stored = np.array(frozen.predicted)
    scale = np.abs(stored[np.isfinite(stored)]).max(initial=0)
    if not audited.facts.digest and not np.allclose(predicted, stored, 0, 1e-5 * scale, equal_nan=True):
        raise InputError(
            f'Model "{frozen.model}" is not the one that {audited.version.name} audited: it scores the same inputs '
            f"differently. {_AUDIT_AGAIN}"
        )
