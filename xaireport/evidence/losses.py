"""The sizes of losses, what the largest do to the verdict, and loss ratios."""

import pandas as pd

from xaireport.evidence.base import Frame, Result
from xaireport.evidence.wording import fixed, number_label


def amount_label(amount: float) -> str:
    """A threshold as people write it: 5,000 or 0.5."""
    return fixed(amount) if float(amount).is_integer() else number_label(amount, 12)


class ClaimSizes(Result):
    """All rows with a loss, by its size before any cap.

    `table` has label, lower, upper (inclusive), rows, weight, total, row_share and total_share. With `averages` a
    row's loss is the average of several. The `largest_rows` hold `largest_share` of the total, unless that would
    give one away. `rows_capped` lie above the `cap`, and `excess` is what they lose by it. If they are only one or
    two, the excess is withheld and the table holds capped losses.
    """

    stored_as = "claim_sizes"
    csv = "claim_sizes"
    figure = "losses.sizes"

    table: Frame
    averages: bool
    largest_rows: int = 0
    largest_weight: float = 0.0
    largest_share: float | None = None
    cap: float | None = None
    rows_capped: int = 0
    excess: float | None = None

    @property
    def rows(self) -> int:
        return int(self.table.rows.sum())

    @property
    def total(self) -> float:
        return float(self.table.total.sum())

    @property
    def loading(self) -> float | None:
        """The excess over the cap, as a share of the capped total."""
        return None if self.excess is None else self.excess / (self.total - self.excess)


class LargeLosses(Result):
    """The test rows when each loss is capped at a threshold; an infinite one means no cap.

    `table` has threshold, rows_above, weight_above, excess_share (of the total before any cap), actual_to_expected
    with lower and upper, and loaded: the same ratio once the test rows' excess is replaced by that of all rows.
    `ranking` has threshold, model, gini, pseudo_r2 and rank, for predictions scaled to each capped total.
    """

    stored_as = "large_losses"
    figure = "losses.by_cap"

    model: str
    cap: float | None = None
    table: Frame
    ranking: Frame

    @property
    def leaders(self) -> dict[float, str]:
        """By threshold, the model with the lowest deviance."""
        first = self.ranking[self.ranking["rank"] == 1].drop_duplicates("threshold")
        return dict(zip(first.threshold, first.model, strict=True))

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"large_losses": self.table, "large_loss_ranking": self.ranking}


class LossRatios(Result):
    """Outcomes over premium, by band of the loss ratio that the model expects, or along one feature.

    `cells` has label, rows, weight, premium, total, loss_ratio with lower and upper, expected (the model's loss
    ratio) and p_value, which tests the cell against the loss ratio of its whole sample.
    """

    stored_as = "loss_ratios"
    csv = "loss_ratios"
    figure = "losses.ratios"

    model: str
    sample: str
    feature: str | None = None
    cells: Frame

    @property
    def table(self) -> pd.DataFrame:
        return self._labelled(self.cells, "model", "sample", "feature").assign(feature=self.feature or "")

    @property
    def overall(self) -> float:
        return float(self.cells.total.sum() / self.cells.premium.sum())

    @property
    def expected(self) -> float:
        return float((self.cells.expected * self.cells.premium).sum() / self.cells.premium.sum())
