"""Whether the test rows make a fair test: leaks into them, and how they differ from the training rows."""

from typing import Literal

import pandas as pd

from xaireport.evidence.base import Frame, OneRow, Record, Result
from xaireport.evidence.inputs import UnseenLevel
from xaireport.evidence.wording import counted, percent


class Duplicates(OneRow):
    """The share of test rows whose features all equal a training row's, beside what `chance` gives.

    Chance is measured by dealing whole `groups` out again or, without groups, by `swaps` of one feature's values
    between similar test rows. `copies` is by swaps too, and counts only rows with the same outcome and weight.
    `std_error` is that of the excess.
    """

    stored_as = "duplicates"
    csv = "duplicates"

    method: Literal["groups", "swaps", "copies"]
    rows: int
    share: float
    chance: float
    std_error: float
    p_value: float

    @property
    def excess(self) -> float:
        return self.share - self.chance

    @property
    def sentence(self) -> str:
        alike = "features, outcome and weight" if self.method == "copies" else "features"
        return (
            f"{percent(self.share)} of the test rows have the same {alike} as a training row, where chance gives "
            f"{percent(self.chance)}."
        )

    def method_notes(self) -> dict[str, str]:
        how = "swapping one feature between similar rows"
        if self.method == "groups":
            how = "dealing whole groups out again"
        title = "Whole copies" if self.method == "copies" else "Duplicates"
        return {title: f"{counted(self.rows, 'test row')}; chance by {how}"}


class SingleFeatures(Result):
    """How much of the target each feature gives away by itself, the most first.

    `table` has feature, value, std_error, p_value and sign. With an empty sign, the value is the share of the
    deviance that the feature's bin means explain on groups that they were not taken from. Otherwise the sign
    ("is filled in", "is missing", "is not 0") marks rows that are nearly all events, and the value is how nearly.
    `target` says how much one feature can plausibly explain: little of a rare event, most of a measurement.
    """

    stored_as = "single_features"
    csv = "single_features"

    table: Frame
    rows: int
    target: Literal["rare", "common", "measurement"]

    def method_notes(self) -> dict[str, str]:
        return {"Target leakage": f"{counted(self.rows, 'row')}, in two halves that predict each other"}


class MeanGap(Record):
    """The mean outcome of all training rows and of all test rows.

    `ratio` is the lower over the higher, or with `relative` off 1 less their gap in standard deviations. `worst` is
    the low end of its 95% interval.
    """

    train: float
    test: float
    relative: bool
    ratio: float | None = None
    worst: float | None = None
    p_value: float | None = None


class SampleShift(Result):
    """Test against training rows, on each feature's training bins, the largest shift first.

    `table` has feature, psi, upper (the end of its 95% interval) and p_value.
    """

    stored_as = "sample_shift"
    csv = "sample_shift"

    table: Frame
    rows: int
    outcome: MeanGap | None = None

    def method_notes(self) -> dict[str, str]:
        return {"Shift between samples": f"Up to {counted(self.rows, 'row')} of each sample"}


class NewLevels(Result):
    """The test rows' levels that the model was not fitted on, by its own list or else by the training rows.

    `policy` says how the model scores them, where that is known. `unknown` names the features whose training
    levels nothing gives.
    """

    stored_as = "new_levels"
    csv = "unseen_levels"

    model: str
    levels: tuple[UnseenLevel, ...]
    policy: str | None = None
    unknown: tuple[str, ...] = ()

    @property
    def table(self) -> pd.DataFrame:
        rows = [{"model": self.model, **level.model_dump()} for level in self.levels]
        return pd.DataFrame(rows, columns=["model", *UnseenLevel.model_fields])


class Extrapolation(Result):
    """Test rows outside the range that the model was fitted on.

    `table` has feature, low, high (as text), rows and weight_share, for the features with such rows. A missing
    value is outside if no training row had one. `chance` is the share that a sample of the training rows' size
    can leave outside without any difference between the samples. `unknown` names the features whose training range
    nothing gives.
    """

    stored_as = "extrapolation"
    csv = "extrapolation"

    model: str
    table: Frame
    chance: float
    unknown: tuple[str, ...] = ()
