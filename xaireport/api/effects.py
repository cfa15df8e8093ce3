"""The Explainer's methods that follow predictions along a feature."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import pandas as pd

from xaireport import budgets
from xaireport.analysis.feature_effects import ale, effects
from xaireport.analysis.feature_effects.grids import GRID_SIZE, default_grid, given_grid, grid_at
from xaireport.api.arguments import MaxRows, RowsLike, as_frame, names_of, whole_number
from xaireport.api.base import ExplainerBase
from xaireport.arrays import Scale
from xaireport.errors import InputError, suggestion
from xaireport.evidence.effects import CeterisParibus, Curves, Effect, Grid

GridLike = int | Iterable[Any] | Mapping[str, Any] | None
"""A feature's values, or how many to choose; for several features, a list of those or a mapping by name."""

_PAIR_GRID_SIZE, _SECOND_ICE_POINTS = 15, 4


class EffectMethods(ExplainerBase):
    """Partial dependence, ICE, ALE and ceteris paribus."""

    def partial_dependence(
        self,
        features: str | Sequence[str],
        grid: GridLike = None,
        *,
        by: str | None = None,
        scale: Scale = "response",
        max_rows: MaxRows = "auto",
    ) -> Effect:
        """The weighted mean prediction when one or two features are set to each grid value in every row.

        With correlated features, this asks the model about rows that do not occur; `ale` does not.

        Parameters
        ----------
        features : str or list of str
            One feature, or two.
        grid : list, int or dict, optional
            The values to try, or how many to choose; for several features, a dict of those by name. None in a list
            stands for missing. By default they are chosen from the table.
        by : str, optional
            Another feature. Each of its levels or bands gets a curve from its own rows. Only with one feature.
        scale : {"response", "link"}, default "response"
            The predictions themselves, or their link, such as the logarithm.
        max_rows : int, None or "auto", default "auto"
            The most rows to draw from the table. None uses all, and "auto" as many as suit the model's speed.

        Returns
        -------
        Effect
            `table` has a row for each grid point of each curve.

        Examples
        --------
        >>> effect = ex.partial_dependence("diseases", grid=[0, 1])
        >>> at_0, at_1 = effect.table["value"]
        >>> round(at_1 / at_0, 2)
        1.03
        >>> figure = effect.plot()
        """
        names = _one_or_two(features, by)
        first, *second = self._grids(names, grid, (GRID_SIZE,) if len(names) == 1 else (_PAIR_GRID_SIZE,) * 2)
        rows, units = self._subsample(max_rows, "effects"), self._units(scale)
        if by is not None:
            return effects.stratified_dependence(self.engine, rows, first, units, str(by))
        return effects.partial_dependence(self.engine, rows, first, units, *second)

    def ice(
        self,
        features: str | Sequence[str],
        grid: GridLike = None,
        *,
        by: str | None = None,
        centre: Any = False,
        rows: RowsLike | None = None,
        scale: Scale = "response",
        max_rows: MaxRows = "auto",
    ) -> Curves:
        """Individual conditional expectation: each row's prediction as a feature moves along the grid.

        Parameters
        ----------
        features : str or list of str
            One feature, or two. With two, each row has a curve for each value of the second.
        grid : list, int or dict, optional
            The values to try, or how many to choose; for several features, a dict of those by name. None in a list
            stands for missing. By default they are chosen from the table.
        by : str, optional
            Another feature, whose levels or bands colour the curves. Only with one feature.
        centre : bool or a value of the feature, default False
            True subtracts each curve's prediction at the first grid point; a value, that at the value.
        rows : DataFrame, Series or dict, optional
            The rows to follow. By default a draw of the Explainer's own.
        scale : {"response", "link"}, default "response"
            The predictions themselves, or their link, such as the logarithm.
        max_rows : int, None or "auto", default "auto"
            The size of that draw: 100 for "auto", and every row for None.

        Returns
        -------
        Curves
            `table` has a row for each grid point of each curve.
        """
        first, *second = self._grids(_one_or_two(features, by), grid, (GRID_SIZE, _SECOND_ICE_POINTS))
        if rows is None:
            engine, sample = self.engine, self._subsample(max_rows, "effects", budgets.EXPLAINER_ICE_CURVES)
        else:
            engine, given = self._samples_of({"rows": as_frame(rows)})
            sample = given["rows"].take(given["rows"].weight > 0)
        if isinstance(centre, bool):
            anchor = first.points[0] if centre else None
        else:
            anchor = float(engine.schema[first.feature].encode([centre])[0])
        lines = second[0] if second else None if by is None else str(by)
        return effects.ice(engine, sample, first, self._units(scale), lines, anchor)

    def ale(
        self,
        feature: str,
        grid: GridLike = None,
        *,
        bins: int = 20,
        scale: Scale = "response",
        max_rows: MaxRows = "auto",
    ) -> Effect:
        """Accumulated local effects: the mean change in the prediction across each bin, summed and centred at 0.

        A row moves only within its own bin, which keeps correlated features realistic.

        Parameters
        ----------
        feature : str
            The feature to vary.
        grid : list or int, optional
            Values, or how many to choose, at which the bins are cut further. For levels, those to use.
        bins : int, default 20
            The number of quantile bins.
        scale : {"response", "link"}, default "response"
            The predictions themselves, or their link, such as the logarithm.
        max_rows : int, None or "auto", default "auto"
            The most rows to draw from the table. None uses all, and "auto" as many as suit the model's speed.

        Returns
        -------
        Effect
            `table` has a row for each cut or level, and `level` is the mean prediction.
        """
        if len(names := names_of(feature)) != 1:
            raise InputError("ALE takes one feature. For two, use partial_dependence or interactions.")
        (cuts,) = self._grids(names, grid, (GRID_SIZE,))
        if grid is None and cuts.kind != "categorical":
            # Only the ends of the usual range, so that an outlier does not stretch a bin that holds ordinary rows.
            known = pd.Series(cuts.array).dropna()
            cuts = grid_at(self.sample.schema[cuts.feature], known.agg(["min", "max"]).to_numpy())
        rows = self._subsample(max_rows, "effects", ale.affordable_rows(self.engine))
        return ale.ale(self.engine, rows, cuts, self._units(scale), whole_number("bins", bins))

    def ceteris_paribus(
        self,
        row: RowsLike,
        features: str | Sequence[str] | None = None,
        grid: GridLike = None,
        *,
        scale: Scale = "response",
    ) -> CeterisParibus:
        """One row's prediction as each feature moves and all others stay as they are.

        Parameters
        ----------
        row : Series, dict or DataFrame of one row
            The row to follow.
        features : str or list of str, optional
            The features to move. By default all.
        grid : list, int or dict, optional
            The values to try, or how many to choose; for several features, a dict of those by name. None in a list
            stands for missing. By default they are chosen from the table.
        scale : {"response", "link"}, default "response"
            The predictions themselves, or their link, such as the logarithm.

        Returns
        -------
        CeterisParibus
            In `table`, the column `own` marks the row's own values.
        """
        engine, X = self._encode_one(row)
        names = self.features if features is None else names_of(features)
        if not names:
            raise InputError("features= is empty. Name some, or leave it out for all.")
        grids = self._grids(names, grid, (GRID_SIZE,) * len(names))
        return effects.ceteris_paribus(engine, X[0], grids, self._units(scale))

    def _grids(self, names: Sequence[str], grid: GridLike, sizes: Sequence[int]) -> list[Grid]:
        features = [self.sample.schema[name] for name in names]
        given: list[Any]
        if isinstance(grid, Mapping):
            if stray := next((key for key in grid if key not in names), None):
                raise InputError(f'The grid names "{stray}", which is not being varied. {suggestion(stray, names)}')
            given = [grid.get(name) for name in names]
        elif isinstance(grid, Iterable) and len(names) > 1:
            given = list(grid)
            if len(given) != len(names) or not all(map(pd.api.types.is_list_like, given)):
                raise InputError(f'Give one grid for each feature, such as grid={{"{names[0]}": [...]}}.')
        else:
            given = [grid] * len(names)
        grids = []
        for feature, values, size in zip(features, given, sizes, strict=False):
            if values is None or isinstance(values, Integral):
                count = size if values is None else whole_number("grid", values, 2)
                grids.append(default_grid(self.sample, feature.name, count))
            elif pd.api.types.is_list_like(values):
                grids.append(given_grid(feature, values))
            else:
                raise InputError(
                    f"grid={values!r} cannot be used. Give a list of values or their number; two features go in "
                    "one list, as the first argument."
                )
        return grids


def _one_or_two(features: str | Sequence[str], by: str | None) -> tuple[str, ...]:
    names = names_of(features)
    if not 1 <= len(names) <= 2 - (by is not None):
        raise InputError("Give one feature, two features, or one feature and by=.")
    return names
