"""What a lender's cut-off does: who is approved, at what risk, in whose place, and for which reasons not."""

from xaireport.evidence.base import Frame, Result
from xaireport.evidence.wording import counted


class Cutoffs(Result):
    """Approvals and their risk at several cut-offs, on each held-out sample, from strict to lenient.

    `table` has sample, cutoff (the lowest probability that is declined), score (the worst that is approved),
    approved (a share of the weight), rows (those approved), bad_rate_approved, bad_rate_declined, bads_declined (a
    share of all events) and chosen, which marks the lender's own cut-off. `weight` is each sample's.
    """

    stored_as = "cutoffs"
    csv = "cutoffs"
    figure = "decisions.strategy"

    model: str
    table: Frame
    weight: dict[str, float]


class SwapSets(Result):
    """The test rows by the decisions of the subject and of the `incumbent`, when both approve about the same share.

    `table` has set (both, swap_in, swap_out and neither), rows, weight, share and observed, which is undefined
    where it would give a row's outcome away. The sets that are then pooled share their mean weight.
    `p_value` tests that those swapped in and out have one event rate.
    Unless the cut-off is `chosen` by the lender, it is an illustration.
    """

    stored_as = "swap_sets"
    csv = "swap_sets"

    model: str
    incumbent: str
    chosen: bool
    table: Frame
    p_value: float | None


class Reasons(Result):
    """The adverse-action reasons that the declined test rows would be given, at most `most` each.

    `table` has reason, feature, worded (whether the lender gave the words), first_share and listed_share: the
    weighted shares of the declined for whom it comes first, and for whom it is given at all. A shortfall is
    measured `against` the best or the average points, or by SHAP values for a model without points.
    """

    stored_as = "reasons"
    csv = "adverse_action_reasons"

    model: str
    against: str
    most: int
    chosen: bool
    declined: float
    rows: int
    without_reason: float
    table: Frame

    def method_notes(self) -> dict[str, str]:
        return {"Adverse-action reasons": counted(self.rows, "declined test row")}
