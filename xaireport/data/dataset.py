"""The validated table, split and encoded."""

from dataclasses import dataclass, replace

from xaireport.data.features import Schema
from xaireport.data.probes import Probes
from xaireport.data.sample import Sample
from xaireport.evidence.inputs import DataSummary, SplitSummary


@dataclass(frozen=True)
class Dataset:
    """`train` is None when every row is held out. `whole` holds both samples, in the table's order.

    `probes` are some of its rows as they came, if a model arrives fitted.
    """

    whole: Sample
    train: Sample | None
    test: Sample
    summary: DataSummary
    split: SplitSummary
    probes: Probes | None = None

    def with_schema(self, schema: Schema) -> "Dataset":
        """The same rows under a schema of the same codes."""
        whole, test = replace(self.whole, schema=schema), replace(self.test, schema=schema)
        return replace(self, whole=whole, test=test, train=self.train and replace(self.train, schema=schema))
