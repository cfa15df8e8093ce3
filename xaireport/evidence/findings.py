"""What the checks concluded, and the conventions that they were held to."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal

import pandas as pd

from xaireport.evidence import wording
from xaireport.evidence.base import Record, Result

Status = Literal["pass", "warn", "fail", "not_enough_data", "not_run"]
Unit = Literal["percent", "number", "count"]

STATUSES: tuple[Status, ...] = ("fail", "warn", "not_run", "not_enough_data", "pass")
"""From the most to the least pressing."""

RAISED = ("fail", "warn")
"""The statuses that need attention."""

FORMER_CODES = {
    "calibration-loss": "miscalibration",
    "segment-change": "segment-bias",
    "new-level": "unseen-level",
    "feed-quality": "data-quality",
}
"""The codes that four monitoring checks were first released under, which users' templates and thresholds name."""


def written(value: float | None, unit: Unit, finer: int = 0) -> str:
    """A value or a threshold as the document shows it; empty if there is none."""
    if value is None:
        return ""
    if unit == "percent":
        return wording.percent(value, (2 if 0 < abs(value) < 0.001 else 1) + finer)
    return wording.fixed(value, 0 if unit == "count" else 2 + finer)


class Rule(Record):
    """One check and its thresholds. `measure` says what a finding's value is, and `anchor` where its evidence is.

    A value is material from `warn` on, or with `low_is_bad` below it. A `tested` check is a statistical test,
    and spends a share of the error budget. `convention` holds the product's own (warn, fail) if the user
    overrode them.
    """

    code: str
    title: str
    measure: str = ""
    unit: Unit = "number"
    warn: float | None = None
    fail: float | None = None
    low_is_bad: bool = False
    tested: bool = False
    anchor: str = "findings"
    convention: tuple[float | None, float | None] | None = None

    def reaches(self, value: float, threshold: float | None) -> bool:
        if threshold is None:
            return False
        return value < threshold if self.low_is_bad else value >= threshold and value > 0

    def out_of_order(self, warn: float | None, fail: float | None) -> bool:
        """Whether a worsening value would reach `fail` before `warn`."""
        return warn is not None and fail is not None and (fail > warn if self.low_is_bad else fail < warn)

    def grade(self, value: float) -> Status:
        """The status that the value's size alone earns."""
        return "fail" if self.reaches(value, self.fail) else "warn" if self.reaches(value, self.warn) else "pass"

    def is_material(self, value: float) -> bool:
        """Whether the value reaches either threshold."""
        return self.grade(value) != "pass"

    def threshold_for(self, status: Status) -> float | None:
        """The threshold that was reached, or else the first that could have been."""
        return self.fail if status == "fail" or self.warn is None else self.warn

    @property
    def thresholds_text(self) -> str:
        return self._in_words(self.warn, self.fail)

    @property
    def convention_text(self) -> str:
        return self._in_words(*self.convention or (self.warn, self.fail))

    def _in_words(self, warn: float | None, fail: float | None) -> str:
        word = "below" if self.low_is_bad else "from"
        levels = [(name, value) for name, value in (("warn", warn), ("fail", fail)) if value is not None]
        return ", ".join(f"{name} {word} {written(value, self.unit)}" for name, value in levels)


class Finding(Record):
    """One check's answer, on the whole model or on one feature, attribute or challenger.

    A check of your own returns one or several. All fields are keywords.

    Parameters
    ----------
    code : str
        The check's name, such as "prediction-cap". The product's own codes are taken.
    status : {"pass", "warn", "fail", "not_enough_data", "not_run"}
        The answer.
    message : str
        What was found, for the reader of the document.
    model : str, optional
        The model under review. The audit fills it in.
    about : str, optional
        The feature, attribute or challenger. Never a number or a bin, so that `key` stays the same from version to
        version.
    value : float, optional
        What the check measured.
    threshold : float, optional
        What the value was compared with.
    unit : {"number", "percent", "count"}, default "number"
        How the two are printed. With "percent", 0.05 is 5%.
    p_value : float, optional
        The p-value, if the check is a statistical test.
    anchor : str, default "findings"
        The id of the place in the document that shows the evidence.
    recommendation : str, optional
        What to do about it.
    cause : str, optional
        The key of the finding that probably brought this one about.
    broke : bool, default False
        Marks a check that did not run because of a fault.
    suspect : bool, default False
        Marks an undecided check whose value is grave and whose interval on page one excludes the target, though
        less surely than the error budget asks for.

    Examples
    --------
    A check to pass as `audit(..., checks=[prediction_cap])`:

    >>> from xaireport import Finding
    >>> def prediction_cap(study):
    ...     highest = study.scored(study.subject, study.test).predicted.max()
    ...     status = "warn" if highest > 20 else "pass"
    ...     return Finding(code="prediction-cap", status=status, message=f"The highest is {highest:.1f}.")

    A finding on one feature:

    >>> finding = Finding(code="gaps", about="age", status="warn", message="Age is often missing.")
    >>> finding.key, finding.needs_attention
    ('gaps:age', True)
    """

    code: str
    status: Status
    message: str
    model: str = ""
    about: str = ""
    value: float | None = None
    threshold: float | None = None
    unit: Unit = "number"
    p_value: float | None = None
    anchor: str = "findings"
    recommendation: str = ""
    cause: str | None = None
    broke: bool = False
    suspect: bool = False
    _label: str = ""

    @property
    def named(self) -> str:
        """What it is about, as a reader knows that: in the document, columns go by their labels."""
        return self._label or self.about

    @property
    def key(self) -> str:
        """The finding's name under [responses] and from version to version: "code", or "code:about"."""
        return f"{self.code}:{self.about}" if self.about else self.code

    @property
    def needs_attention(self) -> bool:
        """Whether the status is "warn" or "fail"."""
        return self.status in RAISED

    @property
    def value_text(self) -> str:
        """The value as printed, with a further digit if it would look like the threshold without being it."""
        alike = self.value != self.threshold and written(self.value, self.unit) == self.threshold_text
        return written(self.value, self.unit, finer=int(alike))

    @property
    def threshold_text(self) -> str:
        """The threshold as printed; empty if there is none."""
        return written(self.threshold, self.unit)


class Concern(Record):
    """Findings of one cause. `first` is the cause, or the gravest of one check's findings."""

    title: str
    first: Finding
    others: tuple[Finding, ...] = ()

    @property
    def status(self) -> Status:
        return min((self.first, *self.others), key=urgency).status

    @property
    def also(self) -> str:
        """One sentence that names the other findings; empty if there are none."""
        alike = [each.named for each in self.others if each.code == self.first.code]
        following = dict.fromkeys(each.code for each in self.others if each.code != self.first.code)
        sentences = [f"Also raised for {wording.in_words(alike, 4)}."] if alike else []
        if following:
            sentences.append(f"This probably also causes {wording.in_words(following)}.")
        return " ".join(sentences)


def urgency(each: Finding | Concern) -> int:
    """A key that sorts the most pressing status first."""
    return STATUSES.index(each.status)


class Findings(Result):
    """Every check's findings on `model`, the subject. `error_budget` is the chance allowed of any false alarm."""

    stored_as = "findings"
    csv = "findings"

    model: str
    findings: tuple[Finding, ...]
    rules: tuple[Rule, ...] = ()
    error_budget: float = 0.05

    @property
    def table(self) -> pd.DataFrame:
        columns = ["key", "code", "model", "about", "status", "value", "threshold", "message"]
        columns += ["p_value", "anchor", "recommendation", "cause", "suspect"]
        rows = [[getattr(finding, name) for name in columns] for finding in self.findings]
        return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(("value", "threshold", "p_value"), float))

    def of(self, code: str) -> list[Finding]:
        """The findings of the check that has this code, or had it in an earlier release."""
        return [finding for finding in self.findings if code in (finding.code, FORMER_CODES.get(finding.code))]

    def at(self, anchor: str) -> list[Finding]:
        """The findings whose evidence is at this place in the document."""
        return [finding for finding in self.findings if finding.anchor == anchor]

    def rule(self, code: str) -> Rule:
        return next((rule for rule in self.rules if rule.code == code), Rule(code=code, title=code))

    def title_of(self, finding: Finding, labels: Mapping[str, str] | None = None) -> str:
        """Its check's title, with what it is about. `labels` are the columns' names for a reader."""
        about = (labels or {}).get(finding.about, finding.named)
        return self.rule(finding.code).title + (f": {about}" if about else "")

    def status_of(self, code: str) -> Status:
        """The most pressing status among a check's findings."""
        return min((finding.status for finding in self.of(code)), key=STATUSES.index, default="not_run")

    def codes_with(self, status: Status) -> list[str]:
        codes = dict.fromkeys(finding.code for finding in self.findings)
        return [code for code in codes if self.status_of(code) == status]

    @property
    def attention(self) -> list[Finding]:
        """The findings that warn or fail, failures first."""
        return sorted((finding for finding in self.findings if finding.needs_attention), key=urgency)

    @property
    def concerns(self) -> list[Concern]:
        """`attention`, with one check's findings together, and each finding under its probable cause."""
        by_key = {finding.key: finding for finding in self.attention}
        groups: dict[str, list[Finding]] = {}
        for finding in sorted(by_key.values(), key=lambda each: each.cause in by_key):
            groups.setdefault(by_key.get(finding.cause or "", finding).code, []).append(finding)
        concerns = [
            Concern(title=self.rule(code).title, first=first, others=tuple(others))
            for code, (first, *others) in groups.items()
        ]
        return sorted(concerns, key=urgency)

    @property
    def not_run(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.status == "not_run"]

    @property
    def undecided(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.status == "not_enough_data"]

    def may_be_chance(self, finding: Finding) -> bool:
        """Whether it is undecided only because there are many checks: it is material, and alone beyond noise."""
        if finding.status != "not_enough_data" or finding.value is None or finding.p_value is None:
            return False
        return finding.p_value <= self.error_budget and self.rule(finding.code).is_material(finding.value)

    @property
    def suspects(self) -> list[Concern]:
        """The undecided checks that are likely to fail on more data, each with its first such finding."""
        first = {finding.code: finding for finding in reversed(self.findings) if finding.suspect}
        return [Concern(title=self.rule(code).title, first=first[code]) for code in reversed(first)]

    @property
    def overrides(self) -> list[Rule]:
        return [rule for rule in self.rules if rule.convention is not None]

    @property
    def status(self) -> Status:
        """The report's status in a word. Checks that do not apply leave it a pass, unless that is every test of
        the model's performance. One that broke does not."""
        if self.attention:
            return self.attention[0].status
        if any(finding.broke for finding in self.findings):
            return "not_run"
        passed = map(self.rule, self.codes_with("pass"))
        is_tested = any(rule.tested and rule.anchor == "performance" for rule in passed)
        return "not_enough_data" if self.undecided else "pass" if is_tested else "not_run"

    @property
    def conclusion(self) -> str:
        """The result of the checks in words."""
        counts = Counter(map(self.status_of, {finding.code for finding in self.findings}))
        phrases: dict[Status, str] = {
            "fail": "failed",
            "warn": "raised a warning",
            "pass": "passed",
            "not_enough_data": "had too little data to tell",
            "not_run": "did not run",
        }
        parts = [f"{counts[status]} {phrase}" for status, phrase in phrases.items() if counts[status]]
        text = f"Of {wording.counted(counts.total(), 'check')}, {wording.in_words(parts)}."
        if suspects := [concern.first.code for concern in self.suspects]:
            text += f" A grave deviation is likely, though not proven, under {wording.in_words(suspects, 3)}."
        if broken := dict.fromkeys(finding.code for finding in self.findings if finding.broke):
            text += f" A fault stopped {wording.in_words(broken, 3)}."
        return text

    def trips(self, level: Literal["warn", "fail"]) -> bool:
        """Whether `--fail-on level` is reached: by a finding that grave, or by a check that a fault stopped."""
        return any(finding.broke or finding.status in ("fail", level) for finding in self.findings)

    def method_notes(self) -> dict[str, str]:
        tests = wording.counted(sum(rule.tested for rule in self.rules), "statistical check")
        return {"Checks": f"An error budget of {wording.percent(self.error_budget, 0)}, shared by {tests}"}
