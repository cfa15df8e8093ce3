"""A small tree that imitates a model."""

import math

import pandas as pd

from xaireport.evidence.base import Record, Result
from xaireport.evidence.importance import Importance
from xaireport.evidence.wording import counted


class Node(Record):
    """The rows that meet `rule`, of which `feature` and `condition` are the last step; the root has neither.

    `short_rule` cuts long lists of levels. `children` are positions in the tree's nodes, the lower prediction
    first for levels and the lower values first for numbers.
    """

    feature: str = ""
    condition: str = ""
    rule: str
    short_rule: str
    depth: int
    prediction: float
    weight_share: float
    children: tuple[int, ...] = ()


class Surrogate(Result):
    """A regression tree fitted to the model's predictions, and how well it imitates them.

    `r2` holds, by sample, the share of the variance of the model's predictions that the tree reproduces.
    Its first entry is for the rows that the tree was fitted on. It is NaN where the predictions are constant.
    `gains` holds each feature's reduction of the weighted squared error, and `unit` names the response scale.
    """

    stored_as = "surrogate"
    csv = "surrogate"
    figure = "surrogate.tree"

    model: str
    depth: int
    rows: int
    unit: str = "Prediction"
    nodes: tuple[Node, ...]
    r2: dict[str, float]
    gains: dict[str, float]

    @property
    def fitted_on(self) -> str:
        return next(iter(self.r2))

    @property
    def fidelity(self) -> float:
        """The R² on rows that the tree was not fitted on, if there are any."""
        return list(self.r2.values())[-1]

    @property
    def leaves(self) -> list[Node]:
        return [node for node in self.nodes if not node.children]

    @property
    def table(self) -> pd.DataFrame:
        """One row per leaf. `r2` is on the rows that the tree was fitted on, and `r2_test` on others."""
        rows = [(self.model, leaf.rule, leaf.prediction, leaf.weight_share) for leaf in self.leaves]
        table = pd.DataFrame(rows, columns=["model", "rule", "prediction", "weight_share"])
        return table.assign(r2=self.r2[self.fitted_on], r2_test=self.fidelity if len(self.r2) > 1 else math.nan)

    @property
    def importance(self) -> Importance:
        total = sum(self.gains.values())
        shares = tuple(gain / total if total else math.nan for gain in self.gains.values())
        return Importance(model=self.model, method="surrogate", features=tuple(self.gains), values=shares)

    def method_notes(self) -> dict[str, str]:
        rows = counted(self.rows, f"{self.fitted_on} row")
        return {f"Surrogate tree ({self.model})": f"{rows}; depth {self.depth}; response scale"}
