"""The Explainer's methods that ask what the model as a whole rests on: importance, interactions, a surrogate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from xaireport.analysis.feature_effects.interactions import PAIRED, QUADRATIC_ROWS, TRIPLED, interactions
from xaireport.analysis.feature_importance import importance
from xaireport.analysis.feature_importance.out_of_bag import out_of_bag_importance
from xaireport.analysis.surrogates.surrogate import FITTED_CELLS, surrogate
from xaireport.api.base import ExplainerBase, MaxRows, RowsLike, as_frame, names_of, one_of, row_limit, whole_number
from xaireport.arrays import Scale
from xaireport.evidence.importance import Importance
from xaireport.evidence.interactions import Interactions
from xaireport.evidence.surrogate import Surrogate


class StructureMethods(ExplainerBase):
    """Importance, H statistics and the surrogate tree."""

    def permutation_importance(
        self,
        repeats: int = 4,
        max_rows: MaxRows = "auto",
        *,
        groups: Mapping[str, str | Sequence[str]] | None = None,
        loss: str | Callable[..., float] = "deviance",
        relative: bool = False,
    ) -> Importance:
        """The rise in the loss when a feature is shuffled: its mean over the repeats, and the standard error.

        `groups` names sets of features to shuffle together; the other features stay on their own. `loss` is
        "deviance", "rmse", "mae" or a function `loss(y, predicted, weight)`, for which lower is better. With
        `relative`, the rise is a share of the loss before shuffling.
        """
        if callable(loss):
            measure = importance.Loss.of(loss)
        else:
            measure = importance.LOSSES[one_of("loss", loss, tuple(importance.LOSSES))]
        named = {name: names_of(each) for name, each in (groups or {}).items()}
        (result,) = importance.permutation_importance(
            self.engine,
            self._subsample(max_rows, "permutation"),
            self.seed,
            whole_number("repeats", repeats),
            [measure],
            importance.with_ungrouped(named, self.sample.schema),
        )
        return result.model_copy(update={"relative": bool(relative)})

    def split_importance(self, method: str = "gain") -> Importance:
        """A tree model's share of split "gain" by feature, or its "split_count"."""
        methods = ("gain", "split_count")
        return importance.split_importance(self.engine)[methods.index(one_of("method", method, methods))]

    def out_of_bag_importance(self, repeats: int = 4, max_rows: MaxRows = "auto") -> Importance:
        """A bagged forest's permutation importance on the rows that each tree left out of its bag.

        The table must hold the forest's training rows, in their order.
        """
        limit = row_limit(max_rows, self.engine.affordable_rows("permutation"))
        return out_of_bag_importance(self.engine, self.sample, self.seed, whole_number("repeats", repeats), limit)

    def pd_importance(self, max_rows: MaxRows = "auto", *, scale: Scale = "link") -> Importance:
        """The share of the predictions' variance that is lost when a feature is averaged out."""
        return self.interactions(max_rows, features=self.features, scale=scale, pairs=0, triples=0).pd_importance

    def interactions(
        self,
        max_rows: MaxRows = "auto",
        *,
        features: Sequence[str] | None = None,
        scale: Scale = "link",
        pairs: int | None = None,
        triples: int = TRIPLED,
    ) -> Interactions:
        """Friedman's H: `.table` holds the pairs, and `.h_statistics` the total, overall and three-way H².

        `pairs` and `triples` say among how many leading features those are formed. By default pairs are formed
        among all of `features`, or without them among the leading ten.
        """
        units, affordable = self._units(scale), self.engine.affordable_rows("interactions")
        if units.scale == "response" and units.link != "identity":
            affordable = min(affordable, QUADRATIC_ROWS)
        features = None if features is None else names_of(features)
        pairs = (PAIRED if features is None else len(features)) if pairs is None else pairs
        return interactions(
            self.engine,
            self._subsample(max_rows, "interactions", affordable),
            units,
            self._rng("screen"),
            features,
            whole_number("pairs", pairs, 0),
            whole_number("triples", triples, 0),
        )

    def surrogate(self, depth: int = 4, max_rows: MaxRows = "auto", *, test: RowsLike | None = None) -> Surrogate:
        """A tree that imitates the response-scale predictions; `test` rows give its R² on rows it has not seen."""
        rows = self._subsample(max_rows, "effects", FITTED_CELLS // len(self.features))
        fitted_on = self._scored if rows is self.sample else self._score(self.engine, rows)
        held_out = None
        if test is not None:
            engine, given = self._samples_of({"test": as_frame(test)})
            held_out = self._score(
                engine, replace(given["test"].take(np.flatnonzero(given["test"].weight)), name="test")
            )
        return surrogate(fitted_on, held_out, whole_number("depth", depth), self.outcome.unit)
