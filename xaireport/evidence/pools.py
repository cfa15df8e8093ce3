"""The back-tests of a fraction, such as the loss given default, by pool."""

import pandas as pd

from xaireport.evidence.base import Frame, Result
from xaireport.evidence.grades import Lights


class Pools(Result):
    """The pools of a fraction, from the lowest estimate to the highest.

    They are the labels in `column`. Without one, they are ranges of the estimate, each from one of `edges` on.
    `amount` is the column of exposures at default.
    """

    stored_as = "pools"

    labels: tuple[str, ...]
    column: str | None = None
    edges: tuple[float, ...] = ()
    amount: str | None = None
    lights: Lights

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame({"pool": self.labels})

    def method_notes(self) -> dict[str, str]:
        by = f"the column {self.column}" if self.column else "the estimate"
        return {"Pools": f"every row, in up to {len(self.labels)} pools by {by}"}


class PoolTable(Result):
    """Realised against estimated values in each pool, with the supervisor's tests.

    `pools` has pool, rows, weight, estimated, observed, lower, upper (its 95% interval), t, t_test_p, light,
    loss_shortfall and p_value (two-sided, allowing for groups), and last the pool "all". Thin pools are joined to
    their neighbours. `tests` has test, value, statistic, p_value and light.
    """

    stored_as = "pool_table"
    csv = "pools"
    figure = "pools.realised"

    model: str
    sample: str
    pools: Frame
    tests: Frame
    gauc: float | None

    @property
    def table(self) -> pd.DataFrame:
        return self._labelled(self.pools, "sample")

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"pools": self.table, "pool_tests": self._labelled(self.tests, "sample")}
