"""The fastest engine for a model, after checking it against the library's own predictions."""

from contextlib import suppress

import numpy as np

from xaireport import budgets
from xaireport.arrays import FloatArray
from xaireport.data.family import LOGIT
from xaireport.data.probes import probe_rows
from xaireport.data.sample import Sample
from xaireport.engines.base import Engine
from xaireport.engines.folded import folded_engine
from xaireport.engines.network import NetworkEngine
from xaireport.engines.product import ProductEngine
from xaireport.engines.shifted import ShiftedEngine
from xaireport.engines.terms import MOST_FEATURES_IN_A_TERM, TermEngine
from xaireport.errors import InputError, listing
from xaireport.evidence.wording import counted
from xaireport.models.base import Model
from xaireport.models.external import CalledModel
from xaireport.models.folding.structure import NotFoldable
from xaireport.models.linear.base import LinearModel
from xaireport.models.outputs import UNREADABLE
from xaireport.models.product import ProductModel
from xaireport.models.scores import PriorCorrected
from xaireport.models.trees.structure import TreeModel
from xaireport.randomness import generator

_TOLERANCE = 1e-5
"""Relative to the largest prediction. XGBoost sums its trees in single precision."""
_SINGLE_PRECISION = 2e-7


def engine_for(model: Model, sample: Sample, name: str = "model", rows: FloatArray | None = None) -> Engine:
    """An engine over the sample's schema. If a fast one disagrees with the library, the plain one, with a note.

    A model that cannot score the sample's own rows is refused here, before any analysis starts. `rows` are
    those to check on, if they have been chosen already.
    """
    require_features(model, sample)
    rows = sample.X[probe_rows(sample)] if rows is None else rows
    if isinstance(model, ProductModel):
        return ProductEngine(model, [engine_for(factor, sample, name, rows) for factor in model.factors], name)
    if isinstance(model, PriorCorrected) and model.uncorrected.link is LOGIT:
        return ShiftedEngine(model, engine_for(model.uncorrected, sample, name, rows), model.shift)
    plain = Engine(model, sample.schema, name)
    _require_row_by_row(plain, rows)
    try:
        fast = _fast_engine(plain, rows)
    except NotFoldable as reason:
        fast, plain.note = None, f"{reason}. So the model itself is called, on smaller samples."
    if fast is None or (fast.method == "plain" and not isinstance(fast, NetworkEngine)):
        return fast or plain
    probes, expected = _probed(plain, rows, sample)
    tolerance = np.full(len(expected), _TOLERANCE * largest_finite(expected))
    if isinstance(model, CalledModel) and model.link is LOGIT and not model.returns_link_scale:
        # These log odds come from a probability, which in single precision says little about them near 1.
        tolerance += _SINGLE_PRECISION * np.exp(np.minimum(expected, 40))
    try:
        differing = int(np.sum(~np.isclose(fast.predict(probes), expected, rtol=0, atol=tolerance)))
    except (ValueError, LookupError):
        differing = len(probes)
    if not differing:
        return fast
    plain.note = (
        f"The fast engine ({fast.method}) differed from the library's own predictions on {differing:,} of "
        f"{counted(len(probes), 'check row')}, so the model itself is called instead, on smaller samples."
    )
    return plain


def require_features(model: Model, sample: Sample) -> None:
    """Refuses a model that reads a column that is not among the sample's features."""
    if absent := [feature for feature in model.features or () if feature not in sample.schema.names]:
        raise InputError(f'The model reads {listing(absent)}, which "features" does not list. Add them.')


def largest_finite(predictions: FloatArray) -> float:
    """The size of the largest finite prediction, to which tolerances are relative; 0 if there is none."""
    return np.abs(predictions[np.isfinite(predictions)]).max(initial=0)


def _require_row_by_row(plain: Engine, rows: FloatArray) -> None:
    """Refuses a model whose prediction for a row depends on other rows, as every method here mixes rows freely."""
    together = plain.predict(rows, "response")
    # The rows with the lowest predictions differ most from the whole, in their means and in their levels.
    few = np.argsort(together, kind="stable")[: max(2, len(rows) // 50)][::-1]
    alone = plain.predict(rows[few], "response")
    if not np.allclose(alone, together[few], rtol=0, atol=1e-4 * largest_finite(together), equal_nan=True):
        raise InputError(
            "The model gives a row different predictions depending on the rows beside it, or at random. Fix means, "
            "medians, bands and lists of levels at their training values, rather than computing them from the rows."
        )


def _fast_engine(plain: Engine, rows: FloatArray) -> Engine | None:
    model, schema, name = plain.model, plain.schema, plain.name
    if isinstance(model, PriorCorrected):
        raise NotFoldable('"prior" corrects the log odds, and the model has no parts that add up to those')
    if isinstance(model, LinearModel) and all(
        len(term.features) <= MOST_FEATURES_IN_A_TERM for term in model.terms
    ):
        return TermEngine(model, schema, name)
    if isinstance(model, TreeModel):
        from xaireport.engines.trees.engine import tree_engine

        return tree_engine(model, schema, name)
    if isinstance(model, CalledModel) and len(rows):
        if (network := getattr(model, "network", None)) and all(
            schema[each].kind == "numeric" for each in network.inputs
        ):
            return NetworkEngine(plain, network)
        try:
            folded = model.folded(next(iter(plain.tables(rows)))[1])
            return None if folded is None else folded_engine(folded, plain, rows[0])
        except UNREADABLE as error:
            raise NotFoldable("The model's steps could not be read one by one") from error
    return None


def _probed(plain: Engine, rows: FloatArray, sample: Sample) -> tuple[FloatArray, FloatArray]:
    """Check rows with the library's predictions: real rows, mixes with every level, and mixes with blanks."""
    probes, expected = [rows], [plain.predict(rows)]
    if len(rows):
        rng = generator(0, "guard")
        count = max(len(rows), len(sample.schema), *(len(feature.levels) for feature in sample.schema))
        mixed = np.take_along_axis(rows, rng.integers(len(rows), size=(count, rows.shape[1])), axis=0)
        for column, feature in zip(mixed.T, sample.schema, strict=True):
            column[rng.permutation(count)[: len(feature.levels)]] = np.arange(len(feature.levels))
        blanked = mixed[: max(budgets.ENGINE_PROBE_ROWS, len(sample.schema))].copy()
        blanked[np.arange(len(blanked)), np.arange(len(blanked)) % rows.shape[1]] = np.nan
        for invented in (mixed, blanked):
            # Some libraries take no missing values; then there is nothing to disagree about.
            with suppress(ValueError, TypeError):
                expected.append(plain.predict(invented))
                probes.append(invented)
    return np.concatenate(probes), np.concatenate(expected)
