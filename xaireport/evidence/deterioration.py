"""How a period's ranking and calibration compare with the audit's."""

from xaireport.evidence.base import Record, Result
from xaireport.evidence.monitoring import Correction


class RankingChange(Record):
    """The Gini found and expected under the current mix or, with `relative` off, its numerator.

    `lowest` is the low end of the 95% interval of `found`, given `expected`. `p_value` tests for a loss.
    """

    found: float
    expected: float
    lowest: float
    p_value: float
    relative: bool


class ErrorChange(Record):
    """How far cells are off from the predictions and from where they stood in the audit, level and noise apart.

    `size` is a share of the prediction or, for the gaussian family, of the outcome's standard deviation. `upper` is
    about the upper end of its 95% interval.
    """

    size: float
    upper: float
    p_value: float
    where: str = ""


class Deterioration(Result):
    """The tests of a period with outcomes. One that is None had too few events.

    `bands` holds the typical error along the predictions. `columns` holds the largest error of each column that
    varies, and `where` it is. `absent` names the audit's segments that the period's data lacks. With `flat`, the
    predictions hardly vary, so they have no ranking and no bands. `correction` would restore the overall level.
    """

    stored_as = "deterioration"

    model: str
    family: str
    flat: bool
    ranking: RankingChange | None
    bands: ErrorChange | None
    columns: dict[str, ErrorChange | None]
    absent: tuple[str, ...]
    correction: Correction | None

    @property
    def is_signed(self) -> bool:
        """Whether outcomes can be negative, so that errors are measured as differences."""
        return self.family in ("gaussian", "fraction")
