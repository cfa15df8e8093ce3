"""[thresholds]: the user's own thresholds for a check, by its code."""

from typing import Any

from pydantic import FiniteFloat, model_validator

from xaireport.evidence.findings import Rule
from xaireport.spec.base import Settings


class Threshold(Settings):
    """In the unit of the check's value: a share is written 0.05. A bare number stands for `warn`."""

    warn: FiniteFloat | None = None
    fail: FiniteFloat | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_a_number(cls, given: Any) -> Any:
        return {"warn": given} if isinstance(given, int | float) else given

    def applied_to(self, rule: Rule) -> Rule:
        """The rule with these thresholds. If only one is given and it passes the other, both take its value."""
        warn = rule.warn if self.warn is None else self.warn
        fail = rule.fail if self.fail is None else self.fail
        if rule.out_of_order(warn, fail):
            warn = fail = fail if self.warn is None else warn
        if (warn, fail) == (rule.warn, rule.fail):
            return rule
        return rule.model_copy(update={"warn": warn, "fail": fail, "convention": (rule.warn, rule.fail)})
