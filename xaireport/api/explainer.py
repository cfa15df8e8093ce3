"""One fitted model on one table, with every method of explanation."""

import inspect
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from xaireport.api.base import RowsLike, checked_scale, names_of, warn_of_unseen_levels, whole_number
from xaireport.api.effects import EffectMethods
from xaireport.api.local import LocalMethods
from xaireport.api.refitting import RefittingMethods
from xaireport.api.structure import StructureMethods
from xaireport.api.validation import ValidationMethods
from xaireport.arrays import FloatArray, Scale
from xaireport.data.family import Family
from xaireport.data.preparation import outcome_from, sample_from
from xaireport.data.source import frame_source
from xaireport.data.tables import Table, as_pandas
from xaireport.engines.guard import guarded_engine
from xaireport.errors import InputError, suggestion
from xaireport.evidence.wording import counted
from xaireport.models.base import ModelContext
from xaireport.models.loading import adopt
from xaireport.models.questions import require_understood
from xaireport.pipeline.audit_models import columns_of
from xaireport.spec.audit import parse_settings
from xaireport.spec.models import READING_KEYS, ModelSpec

_CHECKED_ROWS = 2_000


class Explainer(ValidationMethods, RefittingMethods, StructureMethods, EffectMethods, LocalMethods):
    """Explains `model`, which is a fitted model, the path of one, or a function of a DataFrame, on `data`.

    The keywords are those of [data] and [split] in audit.toml; `model_keys` are those of [models.NAME], such as
    `codes`, `offset` and `per`. `features` default to the model's own, or else to all columns without a role.
    Without a `target`, everything works that needs no outcomes. `name` labels the model in tables and figures.
    Predictions, effects and contributions are per unit of exposure.
    """

    def __init__(
        self,
        model: object,
        data: Table,
        features: Sequence[str] | None = None,
        target: str | None = None,
        weight: str | None = None,
        family: str | None = None,
        *,
        exposure: str | None = None,
        group: str | Sequence[str] | None = None,
        power: float | None = None,
        positive: object = None,
        categorical: Sequence[str] = (),
        name: str = "model",
        seed: int = 0,
        **model_keys: Any,
    ) -> None:
        data = as_pandas(data)
        known = [*inspect.signature(Explainer).parameters.keys() - {"model_keys"}, *READING_KEYS]
        if stray := next((key for key in model_keys if key not in known), None):
            raise InputError(f'Explainer() has no keyword "{stray}". {suggestion(stray, sorted(known))}')
        roles: dict[str, Any] = {"weight": weight, "exposure": exposure, "power": power, "positive": positive}
        outcome = outcome_from(data, target, family=family, **roles)
        listed = None if features is None else tuple(dict.fromkeys(names_of(features)))
        context = ModelContext(
            family=Family.named(outcome.family, outcome.power) if target or family else None,
            exposure=exposure,
            positive=outcome.positive,
            features=listed,
            columns=names_of(data.columns),
            target=None if target is None else outcome.target,
            weight=weight,
            table=columns_of(frame_source(data), outcome),
        )
        spec = parse_settings(ModelSpec, model_keys, "Explainer()")
        adopted = adopt(model, spec, context)
        taken = {target, weight, exposure, *names_of(group or ())}
        names = (
            listed or adopted.features or tuple(column for column in names_of(data.columns) if column not in taken)
        )
        if target in names:
            raise InputError(f'The target "{target}" is also a feature. Remove it from features=.')
        levels = {*names_of(categorical), *adopted.categorical_features()}
        sample, self.outcome, probes = sample_from(
            data,
            names,
            target=target,
            family=outcome.family,
            group=group,
            categorical=levels,
            name="data",
            with_originals=adopted.takes_original_types,
            **roles,
        )
        self.seed, self.engine = whole_number("seed", seed, 0), guarded_engine(adopted, sample, probes, str(name))
        self.sample = replace(sample, schema=self.engine.schema)
        adopted.require_settings(self.sample)
        some = self.sample.at_most(_CHECKED_ROWS, self._rng("settings"))
        require_understood(adopted, spec, some, self.engine.predict(some.X, "response"), self.outcome)
        warn_of_unseen_levels(adopted, self.sample)

    def predict(self, rows: RowsLike | None = None, scale: Scale = "response") -> FloatArray:
        """Predictions per unit of exposure; without `rows`, for the Explainer's own rows of positive weight."""
        engine, X = (self.engine, self.sample.X) if rows is None else self._encode(rows)
        return engine.predict(X, checked_scale(scale))

    def __repr__(self) -> str:
        size = f"{counted(len(self.sample), 'row')}, {counted(len(self.features), 'feature')}"
        return f"Explainer({self.name}: {self.engine.model.description}; {size}; {self.engine.method} engine)"
