"""A GLM's coefficients."""

import pandas as pd

from xaireport.evidence.base import Frame, Result


class Coefficients(Result):
    """One row per coefficient: `table` has model, term, estimate, std_error, p_value, relativity and note.

    The relativity is exp(estimate), under the log and logit links. `errors` says where the standard errors come
    from, or why there are none. With `after_selection` the terms were chosen on the same rows, so the p-values
    are too small. `splines` lists the terms of the table that are one column of a curve. `groups` is the
    number of groups, where the errors are cluster-robust.
    """

    stored_as = "glm_coefficients"
    csv = "glm_coefficients"
    figure = "refitting.coefficients"

    model: str
    link: str
    table: Frame
    errors: str
    dispersion: float | None = None
    after_selection: bool = False
    groups: int | None = None
    base_levels: dict[str, str] = {}
    splines: tuple[str, ...] = ()

    @property
    def readable(self) -> pd.DataFrame:
        """The rows that mean something on their own."""
        return self.table[~self.table["term"].isin(self.splines)]

    def method_notes(self) -> dict[str, str]:
        return {f"Standard errors of coefficients ({self.model})": self.errors}
