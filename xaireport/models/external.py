"""Models that can only be called, such as functions: the table that they get, and the checks on their answer."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.family import IDENTITY, LINKS, Link
from xaireport.data.sample import Sample
from xaireport.data.tables import Table, as_pandas
from xaireport.errors import InputError, raise_if_fatal, suggestion
from xaireport.evidence.wording import counted
from xaireport.models.base import Model, ModelContext
from xaireport.models.folding.structure import Folded
from xaireport.models.inputs import coded_inputs
from xaireport.models.outputs import TRANSFORMS, several_outputs
from xaireport.spec.models import ModelSpec


@contextmanager
def blaming(what: str, remedy: str) -> Iterator[None]:
    """Turns whatever other people's code raises into a refusal that quotes it."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise_if_fatal(error)
        cause = " ".join(str(error).split())[:300].rstrip(".")
        raise InputError(f"{what} ({type(error).__name__}: {cause}). {remedy}") from error


def named_columns(rows: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The model's columns in the model's order, under a fresh index."""
    if rows.columns.tolist() == list(names):
        return rows.reset_index(drop=True)
    if absent := [name for name in names if name not in rows.columns]:
        nearest = suggestion(absent[0], map(str, rows.columns))
        raise InputError(f'The model reads "{absent[0]}", but the rows have no such column. {nearest}')
    chosen = rows[list(names)]
    if chosen.shape[1] != len(names):
        raise InputError("The rows have more than one column of the same name. Keep one of each.")
    return chosen.reset_index(drop=True)


def one_per_row(returned: Any, rows: pd.DataFrame) -> FloatArray:
    """What a model returned, if it is one finite number for each row."""
    if returned is None:
        raise InputError("The model returned nothing. It must return one number for each row.")
    with blaming("The model did not return numbers", "It must return one number for each row."):
        values = np.asarray(returned, dtype=np.float64)
    if values.ndim == 2 and len(values) == len(rows) and values.shape[1] > 1:
        if values.shape[1] == 2:
            raise InputError(
                "The model returned 2 classes or outputs, and an audit covers one. Return one column, "
                "such as predict_proba(rows)[:, 1]."
            )
        raise several_outputs(values.shape[1])
    if values.size != len(rows):
        raise InputError(
            f"The model returned {counted(values.size, 'value')} for {counted(len(rows), 'row')}. "
            "It must return one number for each row, also where a feature is missing."
        )
    if isinstance(returned, pd.Series | pd.DataFrame) and returned.index.sort_values().equals(rows.index):
        values = values[np.argsort(returned.index.to_numpy())]
    if (undefined := ~np.isfinite(values := values.ravel())).any():
        blank = [str(name) for name in rows.columns if rows[name][undefined].isna().any()]
        hint = f' In some of them "{blank[0]}" is missing.' if blank else ""
        raise InputError(
            f"The model returned NaN or infinity for {undefined.sum():,} of {counted(len(rows), 'row')}.{hint} "
            "It must return a finite number for any mix of the table's feature values."
        )
    return values


def require_stated_exposure(reads: Sequence[str] | None, spec: ModelSpec, context: ModelContext) -> None:
    """Refuses a model that reads the exposure without per = "row", or has that setting and does not read it."""
    if context.exposure is None or reads is None or context.monitoring:
        return
    if context.exposure in reads and spec.per != "row":
        raise InputError(
            f'The model reads the exposure "{context.exposure}". Set per = "row" if it predicts the outcome of a '
            "whole row; it is then scored at an exposure of 1."
        )
    if spec.per == "row" and context.exposure not in reads:
        raise InputError(
            f'The model does not read "{context.exposure}", so it cannot allow for it. Set per = "unit" if it '
            "was fitted to the target per unit of exposure."
        )


class CalledModel(Model):
    """A model whose own code turns a table into predictions on the response scale.

    With per = "row" the code reads the exposure too, and is handed an exposure of 1. With `returns_link_scale`,
    it returns the link of the prediction.
    """

    takes_original_types = True
    settings_used = frozenset({"codes", "per", "transform"})
    _folded: Folded | None = None

    def __init__(self, reads: Sequence[str] | None, link: Link, spec: ModelSpec, context: ModelContext) -> None:
        self.returns_link_scale = spec.transform in TRANSFORMS
        self.link, self._reads = TRANSFORMS.get(str(spec.transform), link), reads
        self._exposure = context.exposure if spec.per == "row" else None
        self.features = None if reads is None else tuple(name for name in reads if name != self._exposure)
        self._coded = coded_inputs(reads or spec.codes, spec)

    @abstractmethod
    def call(self, rows: pd.DataFrame) -> Any:
        """What the model's own code returns."""

    def returned(self, rows: pd.DataFrame) -> FloatArray:
        """What `call` returns for the model's own columns, checked to be one finite number for each row."""
        rows = self._own_columns(rows)
        return one_per_row(_blamed(self.call, rows), rows)

    def handed(self, rows: pd.DataFrame, use: Callable[[pd.DataFrame], Any]) -> Any:
        """What `use` makes of the table that `call` would get."""
        return _blamed(use, self._own_columns(rows))

    def folded(self, rows: pd.DataFrame) -> Folded | None:
        """The trees or terms inside the model, or None for a kind that has none. `rows` are some that it takes.

        Raises NotFoldable with the reason if this model's cannot be used.
        """
        self._folded = self._folded or self._fold(rows)
        return self._folded

    def _fold(self, rows: pd.DataFrame) -> Folded | None:
        return None

    def _own_columns(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows.assign(**{self._exposure: 1.0}) if self._exposure else rows
        rows = rows.reset_index(drop=True) if self._reads is None else named_columns(rows, self._reads)
        for name, each in self._coded.items():
            rows[name] = each.read(named_columns(rows, [name])[name])
        return rows

    def predict(self, rows: Table) -> FloatArray:
        returned = self.returned(as_pandas(rows))
        return self.link.inverse(returned) if self.returns_link_scale else returned

    def predict_link(self, rows: pd.DataFrame) -> FloatArray:
        return self.returned(rows) if self.returns_link_scale else on_link_scale(self.predict(rows), self.link)

    def training_levels(self) -> Mapping[str, tuple[str, ...]]:
        return {name: tuple(each.codes or ()) for name, each in self._coded.items()}

    def unseen_policy(self) -> str:
        return 'as missing, where "codes" lacks it' if self._coded else super().unseen_policy()

    def parameters(self) -> Mapping[str, str]:
        return {"exposure": f"called with {self._exposure} = 1"} if self._exposure else {}


def _blamed(use: Callable[[pd.DataFrame], Any], rows: pd.DataFrame) -> Any:
    remedy = 'It is handed a DataFrame of the features only: check "features", and the columns\' types.'
    with blaming("The model failed on the rows", remedy):
        return use(rows.copy(deep=False))


def on_link_scale(means: FloatArray, link: Link) -> FloatArray:
    """The link of response-scale predictions: infinite at the edge of the link's range, and refused beyond it."""
    with np.errstate(all="ignore"):
        values = link.forward(means)
    if (outside := np.isnan(values)).any():
        raise InputError(
            f"The model predicts {means[outside][0]:.4g}, which the {link.name} link cannot take. Return "
            'predictions on the scale of the target, or set link = "identity".'
        )
    return values


class FunctionModel(CalledModel):
    """A function from a DataFrame to predictions on the response scale."""

    description = "Python function"

    def __init__(self, function: Callable[[pd.DataFrame], Any], spec: ModelSpec, context: ModelContext) -> None:
        if context.exposure and spec.per is None:
            raise InputError(
                f'Say what the function returns. Set per = "unit" for a rate per unit of "{context.exposure}", or '
                'per = "row" for the expected outcome of a row with its exposure. In Python, pass '
                'load_model(function, per="unit").'
            )
        link = LINKS[spec.link] if spec.link else context.family.link if context.family else IDENTITY
        reads = spec.features
        if reads and context.exposure and spec.per == "row":
            reads = tuple(dict.fromkeys((*reads, context.exposure)))
        super().__init__(reads, link, spec, context)
        self._function = function

    def call(self, rows: pd.DataFrame) -> Any:
        try:
            return self._function(rows)
        except KeyError:
            # Names are text here, but a table that was made from an array has numbers for names.
            if not (numbered := {name: int(name) for name in rows.columns if str(name).isdecimal()}):
                raise
            return self._function(rows.rename(columns=numbered))


class Rescaled(Model):
    """Predicts what `model` does, or with `complement` one minus that, and is explained on the scale of `link`."""

    def __init__(self, model: Model, link: Link, complement: bool = False) -> None:
        self._model, self._complement = model, complement
        self.description = f"One minus {model.description}" if complement else model.description
        self.features, self.link, self.style = model.features, link, model.style
        self.own_file = model.own_file
        self.takes_original_types, self.settings_used = model.takes_original_types, model.settings_used

    def predict(self, rows: Table) -> FloatArray:
        return self._from_model(self._model.predict(rows))

    def predict_link(self, rows: pd.DataFrame) -> FloatArray:
        return on_link_scale(self.predict(rows), self.link)

    def own_call(self, rows: pd.DataFrame) -> FloatArray | None:
        own = self._model.own_call(rows)
        return None if own is None else on_link_scale(self._from_model(self._model.link.inverse(own)), self.link)

    def _from_model(self, predicted: FloatArray) -> FloatArray:
        return 1 - predicted if self._complement else predicted

    def require_settings(self, sample: Sample) -> None:
        self._model.require_settings(sample)

    def training_levels(self) -> Mapping[str, tuple[str, ...]]:
        return self._model.training_levels()

    def training_ranges(self) -> Mapping[str, tuple[float, float]]:
        return self._model.training_ranges()

    def categorical_features(self) -> frozenset[str]:
        return self._model.categorical_features()

    def unseen_policy(self) -> str:
        return self._model.unseen_policy()

    def parameters(self) -> Mapping[str, str]:
        return self._model.parameters()
