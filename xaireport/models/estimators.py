"""Any scikit-learn estimator or Pipeline, explained in the columns that go into it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from xaireport.arrays import FloatArray
from xaireport.data.family import IDENTITY, LINKS, LOG, LOGIT
from xaireport.data.sample import Sample
from xaireport.errors import InputError
from xaireport.models import learnt_levels
from xaireport.models.base import ModelContext
from xaireport.models.classes import event_position
from xaireport.models.external import CalledModel, on_link_scale, require_stated_exposure
from xaireport.models.folding.peeling import folded, is_worth_peeling
from xaireport.models.folding.structure import Folded
from xaireport.models.inputs import column_names, own_names
from xaireport.models.network import Network, network_of
from xaireport.models.outputs import UNREADABLE, chosen_link, has_offset, not_fitted, several_outputs
from xaireport.models.wrappers import last_step, libraries_of, own_link, predict_at_unit_exposure, predictors_in
from xaireport.spec.models import ModelSpec

_NETWORK_ROWS = 4096
"""A neural network is quickest while its hidden layers fit the processor's cache."""


class EstimatorModel(CalledModel):
    """An estimator that is called as a whole. For a classifier, the prediction is the event's probability."""

    def __init__(self, estimator: Any, spec: ModelSpec, context: ModelContext) -> None:
        self._estimator, self._last = estimator, last_step(estimator)
        if isinstance(estimator, BaseEstimator) and hasattr(estimator, "fit"):
            try:
                check_is_fitted(estimator)
            except NotFittedError as error:
                raise not_fitted(type(estimator).__name__) from error
        # optbinning's Scorecard keeps its columns' names with its bins.
        binned = getattr(getattr(estimator, "binning_process_", None), "variable_names", None)
        own = getattr(estimator, "feature_names_in_", binned)
        count = getattr(estimator, "n_features_in_", None)
        self._own_names = None if own is None else list(own)
        count = count if own is None else len(own)
        self._takes_array = own is None and count is not None
        named = own_names(self._own_names or (), spec, context)
        reads = spec.features if count is None else column_names(named, count, spec, context)
        if own is not None and spec.features is None:
            ignored = _dropped_columns(estimator, self._own_names or [])
            self._own_names = [name for name in own if name not in ignored]
            reads = tuple(name for name, old in zip(reads or own, own, strict=True) if old not in ignored)
        link = LINKS[spec.link] if spec.link else own_link(self._last)
        require_stated_exposure(reads, spec, context)
        super().__init__(reads, link, spec, context)
        self._event = _event_column(estimator, spec, context)
        self.gives_probabilities = self._event is not None
        if self.gives_probabilities:
            self.settings_used = frozenset({"codes", "per", "classes"})
        elif own_link(self._last) is not IDENTITY:
            self.settings_used -= {"transform"}
        self._read_boosters(reads, spec, context)
        outer, last = type(estimator).__name__, type(self._last).__name__
        library = "scikit-learn " if type(estimator).__module__.startswith("sklearn") else ""
        self.description = library + (outer if outer == last else f"{outer} ending in {last}")
        encoded = learnt_levels.encoded_levels(estimator, self._own_names or [])
        names = zip(reads or (), self._own_names or (), strict=False)
        self._levels = {name: encoded[old] for name, old in names if old in encoded}
        self._categories = learnt_levels.direct_categories(estimator, reads or (), context)
        self._later_categories = learnt_levels.later_categories(estimator, context)

    def _read_boosters(self, reads: Sequence[str] | None, spec: ModelSpec, context: ModelContext) -> None:
        """Settles what a booster inside the estimator does not record: its link, offset and missing marker."""
        inner = predictors_in(self._estimator)
        xgboosts = [each for each in inner if "xgboost" in libraries_of(each)]
        ends_in_xgboost = "xgboost" in libraries_of(self._last)
        if self._event is None and callable(getattr(self._last, "objective", None)):
            if not context.monitoring:
                chosen_link(None, "custom", spec)
            self.returns_link_scale = True
        from_file = spec.path is not None and spec.per is None and reads is not None
        needs_offset = spec.per != "row" and self.link is LOG and any(map(_may_have_offset, xgboosts))
        offset = has_offset(self.link, spec, context, from_file or needs_offset)
        self._at_unit_exposure = offset and ends_in_xgboost
        # Only XGBoost predicts otherwise after a fit with an offset, and scikit-learn's own estimators take none.
        if ends_in_xgboost or not (xgboosts or all(type(each).__module__.startswith("sklearn.") for each in inner)):
            self.settings_used |= {"offset"}
        self._marker, self._first_booster = np.nan, None
        if xgboosts:
            from xaireport.models.trees import xgboost_model

            self.settings_used |= {"missing"}
            self._marker = xgboost_model.stated_marker(spec)
            comes_first = next(learnt_levels.first_steps(self._estimator), None) is xgboosts[0]
            if self._takes_array and spec.missing is None and comes_first:
                inputs = ModelSpec(features=tuple(reads or ()), codes=spec.codes)
                with suppress(*UNREADABLE):
                    self._first_booster = xgboost_model.from_object(xgboosts[0], inputs, ModelContext())

    def require_settings(self, sample: Sample) -> None:
        if self._first_booster and self._exposure is None:
            self._first_booster.require_settings(sample)

    def call(self, rows: pd.DataFrame) -> Any:
        return self._handed(rows, self._in_batches)

    @property
    def network(self) -> Network | None:
        """The layers of a bare neural network; None for any other estimator."""
        if self._coded or self.returns_link_scale:
            return None
        return network_of(self._estimator, self.features or (), self.link, self._event == 0)

    def _fold(self, rows: pd.DataFrame) -> Folded | None:
        if not is_worth_peeling(self._estimator):
            return None
        read = dict(zip(self._own_names or self._reads or rows.columns, self._reads or rows.columns, strict=True))
        fitted_on = getattr(self._estimator, "feature_names_in_", read)
        inputs = [None if read.get(name) == self._exposure else read.get(name) for name in fitted_on]
        # A function of the target is undone after the estimator has answered.
        custom = callable(getattr(self._last, "objective", None))
        link = IDENTITY if self.returns_link_scale and not custom else self.link
        spec = ModelSpec(offset=self._at_unit_exposure, link=self.link.name if custom else None)  # type: ignore[arg-type]
        return folded(self._estimator, rows, self._derived, inputs, link, self._event == 0, spec)

    def _derived(self, rows: pd.DataFrame, use: Callable[[Any], Any]) -> Any:
        return self.handed(rows, partial(self._handed, use=use))

    def _handed(self, rows: pd.DataFrame, use: Callable[[Any], Any]) -> Any:
        """What `use` makes of the rows, in the form that the estimator takes."""
        for name, known in self._levels.items():
            rows[name] = learnt_levels.as_fitted(rows[name], known)
        for name, known in self._categories.items():
            rows[name] = learnt_levels.as_category(rows[name], known)
        if self._later_categories is not None:
            for table in learnt_levels.tables_to_try(rows, self._later_categories):
                with suppress(ValueError, TypeError):
                    return use(self._as_taken(table))
        return use(self._as_taken(rows))

    def _as_taken(self, rows: pd.DataFrame) -> Any:
        if not np.isnan(self._marker):
            numbers = rows.select_dtypes(["number", "bool"]).astype(np.float64)
            rows[numbers.columns] = numbers.mask(numbers == self._marker)
        table: Any = rows.to_numpy() if self._takes_array else rows
        if self._own_names not in (None, list(self._reads or ())):
            table = rows.set_axis(self._own_names, axis="columns")
        return table

    def _in_batches(self, table: Any) -> Any:
        estimator = self._estimator
        if not hasattr(self._last, "coefs_") or len(table) <= _NETWORK_ROWS:
            return self._predicted(estimator, table)
        if type(estimator) is Pipeline and len(estimator) > 1 and estimator[-1] is self._last:
            # The steps before a network are slow to call, so they take larger batches.
            inputs: Iterable[Any] = map(estimator[:-1].transform, _batches(table, 8 * _NETWORK_ROWS))
            estimator = self._last
        else:
            inputs = [table]
        batches = (part for each in inputs for part in _batches(each, _NETWORK_ROWS))
        return np.concatenate([self._predicted(estimator, batch) for batch in batches])

    def _predicted(self, estimator: Any, table: Any) -> Any:
        if self._at_unit_exposure:
            return predict_at_unit_exposure(estimator, table)
        if self._event is None:
            return estimator.predict(table)
        shares = np.asarray(estimator.predict_proba(table)).reshape(np.shape(table)[0], -1)
        if shares.shape[1] > 2:
            raise several_outputs(shares.shape[1])
        # Some classifiers give only the probability of their second class.
        return (np.column_stack([1 - shares, shares]) if shares.shape[1] == 1 else shares)[:, self._event]

    def predict_link(self, rows: pd.DataFrame) -> FloatArray:
        if self._event is None or self.link is not LOGIT:
            return super().predict_link(rows)
        # A logistic model never means certainty; a probability of exactly 0 or 1 is rounding.
        return on_link_scale(np.clip(self.predict(rows), 1e-300, 1 - 1e-16), self.link)

    def training_levels(self) -> Mapping[str, tuple[str, ...]]:
        learnt = {name: tuple(known) for name, known in (self._levels | self._categories).items()}
        return {**learnt, **super().training_levels()}

    def unseen_policy(self) -> str:
        return "as a missing value" if self._categories and not self._levels else super().unseen_policy()

    def parameters(self) -> Mapping[str, str]:
        given = self._last.get_params(deep=False) if hasattr(self._last, "get_params") else {}
        # Only numbers and short words: any other setting could print a path or an address.
        plain = {
            key: str(value)
            for key, value in given.items()
            if isinstance(value, int | float) or (isinstance(value, str) and value.isidentifier())
        }
        defaults = getattr(type(self._last).__init__, "__kwdefaults__", None) or {}
        changed = {key: value for key, value in plain.items() if str(defaults.get(key)) != value}
        offset = {"offset": "log(exposure)"} if self._at_unit_exposure else {}
        return {**dict(list(changed.items())[:12]), **offset, **super().parameters()}


def _batches(table: Any, size: int) -> Iterator[Any]:
    """Consecutive rows of a table, an array or a sparse matrix."""
    rows = table.tocsr() if hasattr(table, "tocsr") else table
    return (rows[start : start + size] for start in range(0, table.shape[0], size))


def _event_column(estimator: Any, spec: ModelSpec, context: ModelContext) -> int | None:
    """For a classifier, the column of `predict_proba` that holds the event. It need not be scikit-learn's kind."""
    classes, tagged = getattr(estimator, "classes_", None), isinstance(estimator, BaseEstimator)
    if classes is not None and not len(classes):
        classes = None
    last = last_step(estimator)
    if not hasattr(estimator, "predict_proba") or getattr(last, "objective", None) == "binary:hinge":
        if classes is not None or (tagged and is_classifier(estimator)):
            raise InputError(
                f"The {type(last).__name__} gives classes but no probabilities. Wrap it in CalibratedClassifierCV."
            )
        return None
    # A scorecard of a continuous target has the method too, but nothing behind it.
    gives_shares = any(hasattr(each, "predict_proba") for each in predictors_in(estimator))
    if classes is None and (not gives_shares or (tagged and is_regressor(estimator))):
        return None
    if classes is not None and np.ndim(classes[0]):
        raise several_outputs(len(classes))
    return event_position(None if classes is None else list(classes), spec, context)


def _may_have_offset(booster: Any) -> bool:
    return own_link(booster) is LOG or callable(booster.objective)


def _dropped_columns(estimator: Any, names: Sequence[str]) -> set[str]:
    """The columns that a pipeline was fitted beside but never reads, such as an id or the target."""
    if not (names and isinstance(estimator, Pipeline) and isinstance(estimator[0], ColumnTransformer)):
        return set()
    branches = learnt_levels.branches(estimator[0], names)
    read = (columns for step, columns in branches if not (isinstance(step, str) and step == "drop"))
    return set(names).difference(*read)
