"""SHAP values of any model: exact where the model allows it, and by sampling otherwise."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from xaireport import budgets
from xaireport.analysis.attribution import shapley
from xaireport.analysis.attribution.conditional import conditional_values
from xaireport.analysis.attribution.subset_game import SubsetGame, adds_up_on, finite_predictions, read_columns
from xaireport.arrays import FloatArray, Scale
from xaireport.data.sample import Sample
from xaireport.engines.base import Engine
from xaireport.engines.product import ProductEngine
from xaireport.errors import InputError, NotRun
from xaireport.evidence.shap import Means, ShapBasis, ShapMethod
from xaireport.evidence.wording import number

_BATCH_CELLS = 400_000


@dataclass(frozen=True, eq=False)
class Contributions:
    """SHAP values and their standard errors, rows by features. With the baseline, a row's sum to `predicted`.

    `spreads` is rows by features by 5, for sampled orderings: the minimum, quartiles and maximum over them.
    `parts` holds the contributions of each factor of a product model, which add up to these.
    """

    basis: ShapBasis
    values: FloatArray
    std_errors: FloatArray
    predicted: FloatArray
    spreads: FloatArray | None = None
    parts: dict[str, "Contributions"] = field(default_factory=dict)


@dataclass(frozen=True)
class Budget:
    """The sizes that SHAP values over many rows can afford. They depend on the model, never on the clock."""

    rows: int
    background_rows: int
    samples: int = budgets.SHAP_SUMMARY_SUBSETS


def budget(engine: Engine, sample: Sample, method: ShapMethod = "interventional", scale: Scale = "link") -> Budget:
    """The default sample sizes for SHAP: the engine's own, or smaller where each subset takes predictions."""
    rows, background_rows = engine.affordable_rows("shap"), engine.affordable_rows("shap_background")
    if method == "conditional":
        _, subsets = _plan(method, len(engine.schema), budgets.SHAP_SUMMARY_SUBSETS, 1)
        hybrids = min(budgets.SHAP_PREDICTIONS, budgets.SHAP_PREDICTED_CELLS // len(engine.schema)) // subsets
        return Budget(
            min(budgets.CONDITIONAL_ROWS, max(30, hybrids // budgets.CONDITIONAL_DRAWS)), budgets.DONOR_ROWS
        )
    one = sample.take(np.arange(1))
    if method == "tree_path" and engine.shap_by_library:
        rows = max(rows, budgets.COMBINATION_ROWS["shap"])
    if method == "tree_path" or (method == "interventional" and _structural(engine, one.X, one, scale)):
        return Budget(rows, background_rows)
    _, subsets = _plan(method, len(read_columns(engine)), budgets.SHAP_SUMMARY_SUBSETS, background_rows)
    hybrids = min(budgets.SHAP_PREDICTIONS, budgets.SHAP_PREDICTED_CELLS // len(engine.schema)) // subsets
    background_rows = min(background_rows, budgets.SHAP_BACKGROUND_ROWS, max(10, hybrids // 100))
    return Budget(min(rows, max(30, hybrids // background_rows)), background_rows)


def shap_values(
    engine: Engine,
    X: FloatArray,
    background: Sample,
    rng: np.random.Generator,
    method: ShapMethod = "interventional",
    scale: Scale = "link",
    samples: int | None = None,
    draws: int = budgets.CONDITIONAL_DRAWS,
) -> Contributions:
    """The SHAP values of the rows `X` against the whole weighted `background`; `budget` gives sizes for both.

    "interventional" reads the model's structure if it can. Else it is "kernel", which evaluates `samples` subsets
    per background row and is exact if those are all of them; by default it is exact up to 11 features, and beyond
    that takes 900 subsets or more. "tree_path" uses the trees' node covers in place of the background.
    "conditional" takes subsets as "kernel" does, and for each at most `draws` background rows that are alike.
    """
    if isinstance(engine, ProductEngine) and scale == "link" and method != "permutation":
        arguments = (X, background, rng, method, scale, samples, draws)
        return _added([shap_values(part, *arguments) for part in engine.parts])
    link = engine.model.link.name
    predicted = finite_predictions(engine, X, scale)
    if method == "tree_path":
        if not adds_up_on(engine, scale):
            raise InputError('Tree-path SHAP exists on the link scale only. Use method="interventional".')
        values, baseline = engine.shap_tree_path(X)
        basis = ShapBasis(
            means="library" if engine.shap_by_library else "tree_path", scale=scale, link=link, baseline=baseline
        )
        return _checked(Contributions(basis, values, np.zeros_like(values), predicted))
    common = {"scale": scale, "link": link, "background_rows": len(background)}
    if method == "interventional" and (read := _structural(engine, X, background, scale)):
        basis = ShapBasis(means="structure", baseline=read[1], **common)
        return _checked(Contributions(basis, read[0], np.zeros_like(read[0]), predicted))
    if method == "conditional":
        means, subsets = _plan(method, X.shape[1], samples, draws)
        (values, variances), baseline = conditional_values(engine, X, background, scale, subsets, draws, rng)
        basis = ShapBasis(means="conditional", baseline=baseline, samples=subsets * (means != "subsets"), **common)
        return _checked(Contributions(basis, values, np.sqrt(variances), predicted))

    game = SubsetGame(engine, X, background, scale)
    players = len(game.columns)
    means, subsets = _plan(method, players, samples, len(background))
    values, variances = np.zeros((2, *X.shape))
    spreads = np.zeros((*X.shape, 5)) if means == "orderings" else None
    # Every chunk of rows draws the same subsets, so a row's values do not depend on where it stands.
    seed = rng.integers(2**63)
    for rows in game.chunks(subsets):
        cells, same = (rows, game.columns), np.random.default_rng(seed)
        if means == "subsets":
            values[cells] = shapley.exact_values(game.values(rows, shapley.all_subsets(players)))
        elif spreads is None:
            values[cells], variances[cells] = _kernel(game, rows, subsets // 2, same)
        else:
            gains = shapley.ordering_gains(partial(game.values, rows), players, subsets // (2 * players), same)
            spreads[cells] = np.moveaxis(np.quantile(gains, np.linspace(0, 1, 5), axis=(1, 2)), 0, -1)
            values[cells], variances[cells] = shapley.ordering_estimate(gains)
    basis = ShapBasis(means=means, baseline=game.baseline, samples=subsets * (means != "subsets"), **common)
    return _checked(Contributions(basis, values, np.sqrt(variances), predicted, spreads))


def _added(parts: list[Contributions]) -> Contributions:
    """The contributions of frequency plus severity. Their sum is described by the less exact method of the two."""
    first, second = parts
    basis = max(first.basis, second.basis, key=lambda each: (each.samples, each.means == "subsets"))
    return Contributions(
        basis.model_copy(update={"baseline": first.basis.baseline + second.basis.baseline}),
        first.values + second.values,
        np.hypot(first.std_errors, second.std_errors),
        first.predicted + second.predicted,
        parts={"frequency": first, "severity": second},
    )


def _kernel(game: SubsetGame, rows: slice, pairs: int, rng: np.random.Generator) -> shapley.ShapleyValues:
    """Kernel SHAP against each background row alone, with the features shuffled afresh for each.

    SHAP values are linear in the background. So, for the same number of predictions as one shared draw of subsets
    takes, the background rows' errors are independent and largely cancel.
    """
    background, players = game.background, len(game.columns)
    regression = shapley.KernelRegression(players, pairs, rng)
    player_of = rng.permuted(np.tile(np.arange(players), (len(background), 1)), axis=1)
    count = len(game.X[rows])
    values, variances = np.zeros((2, count, players))
    step = max(1, _BATCH_CELLS // (count * len(regression.subsets) * game.X.shape[1]))
    for start in range(0, len(background), step):
        part = slice(start, start + step)
        worth = game.hybrid_values(rows, part, regression.subsets.T[player_of[part].T])
        estimate = regression.estimate(worth.reshape(-1, len(regression.subsets)))
        share = background.weight[part] / background.total_weight
        for total, each, weight in ((values, estimate.values, share), (variances, estimate.variances, share**2)):
            unshuffled = np.take_along_axis(each.reshape(count, -1, players), player_of[None, part], axis=2)
            total += np.einsum("ibp,b->ip", unshuffled, weight)
    return shapley.ShapleyValues(values, variances)


def _structural(engine: Engine, X: FloatArray, background: Sample, scale: Scale) -> tuple[FloatArray, float] | None:
    try:
        return engine.shap_interventional(X, background) if adds_up_on(engine, scale) else None
    except NotRun:
        return None


def _plan(method: ShapMethod, players: int, samples: int | None, background_rows: int) -> tuple[Means, int]:
    """How the values are computed, and the subsets per background row: enough to trust the standard errors."""
    if method == "permutation":
        return "orderings", 2 * players * max(8, (samples or budgets.SHAP_SUBSETS) // (2 * players))
    if 2**players <= max(samples or budgets.SHAP_ALL_SUBSETS, 4 * players):
        return "subsets", 2**players
    samples = samples or max(
        budgets.SHAP_SUBSETS, min(budgets.SHAP_LEAST_PREDICTIONS // background_rows, 2**players // 2)
    )
    return "kernel", 2 * max(2 * players, samples // 2)


def require_additive(baseline: float, totals: FloatArray, predicted: FloatArray) -> None:
    """Refuses contributions whose `totals` do not lead from the baseline to the predictions."""
    gap = np.abs(baseline + totals - predicted).max(initial=0)
    # Libraries that predict in single precision can differ this much from one batch to another.
    size = max(abs(baseline), np.abs(predicted).max(initial=0), np.abs(totals).max(initial=0))
    if not gap <= 1e-4 * size + 1e-12:
        raise InputError(
            f"The baseline plus the SHAP values misses a prediction by {number(gap)}. Check that the model gives a "
            "row the same prediction on every call, whatever rows come with it."
        )


def _checked(contributions: Contributions) -> Contributions:
    require_additive(contributions.basis.baseline, contributions.values.sum(axis=1), contributions.predicted)
    return contributions
