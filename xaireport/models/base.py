"""What the rest of the product knows about a fitted model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.family import Family, Link
from xaireport.data.sample import Sample
from xaireport.data.tables import Table, as_pandas
from xaireport.spec.models import ModelSpec


@dataclass(frozen=True)
class StoredModel:
    """A model as a file that loads without running code."""

    suffix: str
    content: bytes


@dataclass(frozen=True)
class ModelContext:
    """What an adapter may need to know about the audit; all of it is optional.

    `folder` anchors relative paths. `exposure` is the exposure column, if the target is a count or an amount.
    `positive` is the label of a binary target's event. `features` are the audit's, if the user listed them, and
    `columns` are all of the table's. `table` reads columns by name, and leaves out those that it lacks.

    `monitoring` is set when an audited model is loaded again for a later period. Adapters then ask for no further
    settings, as the audit has done so, and the table holds only the levels that the audit saw.
    """

    folder: Path = Path()
    family: Family | None = None
    exposure: str | None = None
    positive: str | None = None
    features: tuple[str, ...] | None = None
    trust_code: bool = False
    columns: tuple[str, ...] = ()
    target: str | None = None
    weight: str | None = None
    table: Callable[[list[str]], pd.DataFrame] | None = None
    monitoring: bool = False

    def offered_columns(self, spec: ModelSpec) -> tuple[str, ...]:
        """The names that a model's inputs can have: its own `features`, else the audit's, else all columns."""
        return spec.features or self.features or self.columns

    def read(self, names: Iterable[str]) -> pd.DataFrame:
        """These columns of the table, without those that it lacks. Empty if there is no table."""
        wanted = list(names)
        return self.table(wanted) if self.table and wanted else pd.DataFrame()


class Model(ABC):
    """A fitted model with one output. Predictions are per unit of exposure, with no offset in them.

    `description` is the model's type in a reader's words. `features` are the columns that it reads, by name,
    and None for a model that does not say. `link` is the scale on which its parts add up.
    `fitted_elsewhere` says that another program read its training rows, and may have taken NA for missing.
    `takes_original_types` says that other people's code reads the table, so each column must reach it in the type
    that it came with. All other models are handed plain numbers, dates and levels.
    `settings_used` are the optional keys of [models.NAME] that have an effect on it, and `settings_stated` those
    that the user gave. `gives_probabilities` marks a classifier, whose predictions are no labels even if 0 or 1.
    `own_file` is the ONNX or PMML file that it came as, which a version keeps unless it holds rows of the data.
    Unless it `depends_on_audit`, only the audit's event and column names can change how the model is read.
    """

    description: str
    features: tuple[str, ...] | None
    link: Link
    style: Literal["glm", "black_box"] = "black_box"
    fitted_elsewhere: bool = True
    takes_original_types: bool = False
    settings_used: frozenset[str] = frozenset()
    settings_stated: frozenset[str] = frozenset()
    gives_probabilities: bool = False
    depends_on_audit: bool = True
    own_file: StoredModel | None = None

    @abstractmethod
    def predict_link(self, rows: pd.DataFrame) -> FloatArray:
        """The library's own predictions on the link scale. Columns are matched by name; others are ignored."""

    def predict(self, rows: Table) -> FloatArray:
        """The library's own predictions on the response scale.

        Parameters
        ----------
        rows : DataFrame
            Columns are matched by name, and others are ignored.

        Returns
        -------
        numpy.ndarray
            One prediction for each row, per unit of exposure.
        """
        return self.link.inverse(self.predict_link(as_pandas(rows)))

    def own_call(self, rows: pd.DataFrame) -> FloatArray | None:
        """Link-scale predictions when the library reads the table itself, as a check on the adapter's reading.

        None if `predict` already is that call, or if settings tell the adapter more than the library knows.
        It raises whatever the library raises for a table that it does not take.
        """
        return None

    def require_settings(self, sample: Sample) -> None:
        """Raises InputError if these rows' predictions depend on something that only a setting can say."""
        return

    def training_levels(self) -> Mapping[str, tuple[str, ...]]:
        """The labels of the levels that the model was fitted on, for each feature where it knows them."""
        return {}

    def training_ranges(self) -> Mapping[str, tuple[float, float]]:
        """The lowest and highest training value, for each numeric feature where the model knows them."""
        return {}

    def categorical_features(self) -> frozenset[str]:
        """The features that the model reads as levels, even where the table holds numbers."""
        return frozenset(self.training_levels())

    def unseen_policy(self) -> str:
        """How a level outside the training list is scored, as a phrase for the document."""
        return "as the model's own code decides"

    def parameters(self) -> Mapping[str, str]:
        """The settings worth printing on the model card."""
        return {}

    def stored(self) -> StoredModel | None:
        """The model as a file that `load_model` opens, or None if no such form exists."""
        return None


Fit = Callable[[Sample], Model]
"""Fits one built-in model, with its settings fixed, on any sample."""
