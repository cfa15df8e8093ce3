"""The Explainer's methods that describe the model as a whole: importance, interactions and the surrogate."""

from collections.abc import Callable, Mapping, Sequence

from xaireport import budgets
from xaireport.analysis.feature_effects.interactions import PAIRED, TRIPLED, interactions
from xaireport.analysis.feature_importance import importance
from xaireport.analysis.feature_importance.out_of_bag import out_of_bag_importance
from xaireport.analysis.surrogates.surrogate import surrogate
from xaireport.api.arguments import MaxRows, RowsLike, as_frame, names_of, one_of, row_limit, whole_number
from xaireport.api.base import ExplainerBase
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
        """The rise in the loss when a feature's values are shuffled among the rows.

        Correlated features make impossible rows when shuffled alone, so put them in one of `groups`.

        Parameters
        ----------
        repeats : int, default 4
            The number of shuffles.
        max_rows : int, None or "auto", default "auto"
            The most rows to draw from the table. None uses all, and "auto" as many as suit the model's speed.
        groups : dict, optional
            Lists of features to shuffle together, by a name for each list. The other features stay on their own.
        loss : {"deviance", "rmse", "mae"} or callable, default "deviance"
            A function is `loss(y, predicted, weight)` or a scikit-learn error metric. Lower must be better.
        relative : bool, default False
            Whether to give the rise as a share of the loss before shuffling.

        Returns
        -------
        Importance
            Each feature's mean over the repeats, and its standard error.

        Examples
        --------
        The tariff ignores age.

        >>> rises = ex.permutation_importance().table.set_index("feature")["value"]
        >>> rises.abs().idxmin()
        'age'
        """
        known = importance.LOSSES
        measure = importance.Loss.of(loss) if callable(loss) else known[one_of("loss", loss, tuple(known))]
        named = {name: names_of(each) for name, each in (groups or {}).items()}
        rows, repeats = self._subsample(max_rows, "permutation"), whole_number("repeats", repeats)
        together = importance.with_ungrouped(named, self.sample.schema)
        (result,) = importance.permutation_importance(self.engine, rows, self.seed, repeats, [measure], together)
        return result.model_copy(update={"relative": bool(relative)})

    def split_importance(self, method: str = "gain") -> Importance:
        """How much a tree model used each feature in training. It favours features with many distinct values.

        Parameters
        ----------
        method : {"gain", "split_count"}, default "gain"
            The feature's share of all split gain, or its number of splits.

        Returns
        -------
        Importance
            One value for each feature.

        Raises
        ------
        NotRun
            If the model is not made of trees.
        """
        methods = ("gain", "split_count")
        return importance.split_importance(self.engine)[methods.index(one_of("method", method, methods))]

    def out_of_bag_importance(self, repeats: int = 4, max_rows: MaxRows = "auto") -> Importance:
        """A bagged forest's permutation importance, on the rows that each tree was not fitted on.

        The Explainer's table must hold the forest's training rows, in their order.

        Parameters
        ----------
        repeats : int, default 4
            The number of shuffles.
        max_rows : int, None or "auto", default "auto"
            The most rows to draw from the table. None uses all, and "auto" as many as suit the model's speed.

        Returns
        -------
        Importance
            The rise in the loss for each feature.
        """
        limit = row_limit(max_rows, self.engine.affordable_rows("permutation"))
        return out_of_bag_importance(self.engine, self.sample, self.seed, whole_number("repeats", repeats), limit)

    def pd_importance(self, max_rows: MaxRows = "auto", *, scale: Scale = "link") -> Importance:
        """The share of the predictions' variance that is lost when a feature is averaged out. It needs no outcomes.

        Parameters
        ----------
        max_rows : int, None or "auto", default "auto"
            The most rows to draw from the table. None uses all, and "auto" as many as suit the model's speed.
        scale : {"link", "response"}, default "link"
            The link of the predictions, such as the logarithm, or the predictions themselves.

        Returns
        -------
        Importance
            One share for each feature. Interactions count towards each of their features.
        """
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
        """Friedman's H²: the share of an effect's variance that a sum of separate effects leaves unexplained.

        Parameters
        ----------
        max_rows : int, None or "auto", default "auto"
            The most rows to draw; None uses all. On the response scale the cost grows with the square of the rows,
            so "auto" takes at most 500 there unless the link is the identity.
        features : list of str, optional
            The features to examine. By default all, or the leading ones of a wide model.
        scale : {"link", "response"}, default "link"
            The link of the predictions, such as the logarithm, or the predictions themselves.
        pairs : int, optional
            Pairs are formed among this many leading features. By default among all of `features`, or else ten.
        triples : int, default 4
            Triples are formed among this many leading features.

        Returns
        -------
        Interactions
            `table` holds the pairs, and `h_statistics` the total, overall and three-way H².

        Examples
        --------
        The tariff's factors multiply, so on the log scale nothing interacts.

        >>> ex.interactions().additive
        True
        """
        units, affordable = self._units(scale), self.engine.affordable_rows("interactions")
        if units.scale == "response" and units.link != "identity":
            affordable = min(affordable, budgets.QUADRATIC_ROWS)
        features = None if features is None else names_of(features)
        pairs = (PAIRED if features is None else len(features)) if pairs is None else pairs
        rows = self._subsample(max_rows, "interactions", affordable)
        pairs, triples = whole_number("pairs", pairs, 0), whole_number("triples", triples, 0)
        return interactions(self.engine, rows, units, self._rng("screen"), features, pairs, triples)

    def surrogate(self, depth: int = 4, max_rows: MaxRows = "auto", *, test: RowsLike | None = None) -> Surrogate:
        """Fits a small tree that imitates the model's predictions on the response scale.

        Parameters
        ----------
        depth : int, default 4
            The most splits from the root to a leaf.
        max_rows : int, None or "auto", default "auto"
            The most rows to draw from the table. None uses all, and "auto" as many as suit the model's speed.
        test : DataFrame, optional
            Further rows, for an R² on rows that the tree was not fitted on.

        Returns
        -------
        Surrogate
            `table` has a row for each leaf, and `r2` the share of the predictions' variance that the tree
            reproduces, by sample.
        """
        rows = self._subsample(max_rows, "effects", budgets.SURROGATE_CELLS // len(self.features))
        fitted_on = self._scored if rows is self.sample else self._score(self.engine, rows)
        held_out = None
        if test is not None:
            engine, given = self._samples_of({"test": as_frame(test)})
            held_out = self._score(engine, given["test"].take(given["test"].weight > 0, "test"))
        return surrogate(fitted_on, held_out, whole_number("depth", depth), self.outcome.unit)
