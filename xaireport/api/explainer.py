"""One fitted model on one table, with every method of explanation."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from xaireport import budgets
from xaireport.api.arguments import RowsLike, as_frame, checked_scale, names_of, whole_number
from xaireport.api.base import warn_of_unseen_levels
from xaireport.api.effects import EffectMethods
from xaireport.api.local import LocalMethods
from xaireport.api.pricing import PricingMethods
from xaireport.api.refitting import RefittingMethods
from xaireport.api.sources import checked_sources, following
from xaireport.api.structure import StructureMethods
from xaireport.api.validation import ValidationMethods
from xaireport.arrays import FloatArray, Scale
from xaireport.data.columns import narrowed
from xaireport.data.family import Family
from xaireport.data.preparation import outcome_from, sample_from
from xaireport.data.source import frame_source
from xaireport.data.tables import Table, as_pandas
from xaireport.engines.guard import guarded_engine
from xaireport.engines.sourced import by_factor
from xaireport.errors import InputError, suggestion
from xaireport.evidence.wording import counted
from xaireport.models.base import ModelContext
from xaireport.models.loading import adopt
from xaireport.models.questions import require_understood
from xaireport.pipeline.audit_models import columns_of
from xaireport.spec.audit import parse_settings
from xaireport.spec.models import READING_KEYS, ModelSpec


class Explainer(ValidationMethods, PricingMethods, RefittingMethods, StructureMethods, EffectMethods, LocalMethods):
    """Measures and explains one fitted model on one table.

    Predictions, effects and contributions are per unit of exposure. Each result has `table`, a DataFrame, and
    `plot()`, which returns a matplotlib figure. A method that does not apply raises `NotRun`.

    Parameters
    ----------
    model : object
        A fitted model, the path of one, or a function from a DataFrame to predictions.
    data : DataFrame
        A table of pandas, polars or pyarrow. It is validated as in an audit, and rows of weight 0 are left out.
    features : list of str, optional
        By default the model's own, or else all columns without a role.
    target : str, optional
        The column of outcomes. Without it, everything works that needs no outcomes.
    weight : str, optional
        The column of case weights, if the target is a rate or an average.
    family : {"gaussian", "poisson", "gamma", "tweedie", "binomial", "fraction"}, optional
        Decides the deviance and the usual link. By default it is inferred from the target, where that leaves no
        doubt.
    exposure : str, optional
        The column of exposures, if the target is a count or an amount. Give it or `weight`, never both.
    group : str or list of str, optional
        The columns whose rows belong together, such as a customer's. Intervals and folds allow for them.
    power : float, optional
        The variance power of the Tweedie family.
    positive : object, optional
        The label of the event in a binary target.
    categorical : list of str, optional
        The features whose numbers are codes for levels.
    sources : dict, optional
        For each feature that is bands or groups of another column, that column, as in ``{"age_band": "age"}``. The
        two are explained as one factor, under the source's name.
    name : str, default "model"
        The model's label in tables and figures.
    seed : int, default 0
        The source of all randomness.
    **model_keys
        How the model reads the table: `codes`, `offset`, `link`, `per`, `classes`, `missing` and `transform`. See
        `load_model`.

    Raises
    ------
    InputError
        If the table, the model or an argument is refused.

    Examples
    --------
    The examples of the methods go on from here.

    >>> from xaireport import Explainer
    >>> from xaireport.demo import demo_data
    >>> data = demo_data().head(2000)
    >>> def tariff(rows):
    ...     return 3 * 1.03 ** rows["diseases"] * 0.995 ** rows["coinsurance"]
    >>> features = ["age", "coinsurance", "diseases"]
    >>> ex = Explainer(tariff, data, features, "visits", exposure="exposure", family="poisson", per="unit")
    >>> ex.features
    ('age', 'coinsurance', 'diseases')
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
        sources: Mapping[str, str] | None = None,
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
        names = listed or adopted.features or tuple(each for each in names_of(data.columns) if each not in taken)
        bands = checked_sources(sources, names)
        names = tuple(dict.fromkeys([*names, *bands.values()]))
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
        self.seed = whole_number("seed", seed, 0)
        self._banded_engine = engine = guarded_engine(adopted, following(sample, bands), probes, str(name))
        self._banded = replace(sample, schema=engine.schema)
        self.engine = by_factor(engine)
        self.sample = narrowed(self._banded, engine.schema.factors) if bands else self._banded
        adopted.require_settings(self._banded)
        some = self._banded.at_most(budgets.EXPLAINER_CHECK_ROWS, self._rng("settings"))
        require_understood(adopted, spec, some, engine.predict(some.X, "response"), self.outcome)
        warn_of_unseen_levels(adopted, self._banded)

    def predict(self, rows: RowsLike | None = None, scale: Scale = "response") -> FloatArray:
        """The model's predictions per unit of exposure.

        Parameters
        ----------
        rows : DataFrame, Series or dict, optional
            By default the Explainer's own rows of positive weight. Columns are matched by name.
        scale : {"response", "link"}, default "response"
            The predictions themselves, or their link, such as the logarithm.

        Returns
        -------
        numpy.ndarray
            One prediction for each row.

        Examples
        --------
        >>> ex.predict({"age": 40, "coinsurance": 0, "diseases": 1}).round(2).tolist()
        [3.09]
        """
        engine, [X] = (self.engine, [self.sample.X]) if rows is None else self._encode_all([as_frame(rows)])
        return engine.predict(X, checked_scale(scale))

    def __repr__(self) -> str:
        size = f"{counted(len(self.sample), 'row')}, {counted(len(self.features), 'feature')}"
        return f"Explainer({self.name}: {self.engine.model.description}; {size}; {self.engine.method} engine)"
