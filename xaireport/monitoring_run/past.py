"""The periods that a model has been monitored in, as a run finds them and adds to them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from xaireport.archive.programme import StoredPeriod, stored_periods, tested_on
from xaireport.evidence.accumulation import Backtest
from xaireport.evidence.monitoring import CURRENT, SHOWN_PERIODS, Point, Trend
from xaireport.evidence.performance import Performance
from xaireport.monitoring.backtest import level_backtest
from xaireport.monitoring.ordering import Days, days_named, in_order, share_a_day
from xaireport.monitoring.standing import Call
from xaireport.monitoring_run.audited import Audited


@dataclass(frozen=True)
class Known:
    """One period's latest results. Only a `backtest` against the present audit adds to the evidence."""

    point: Point
    call: Call
    backtest: Backtest | None
    is_of_this_audit: bool = True


@dataclass
class Past:
    """This model's `periods`, in the order in which they were first monitored. `others` names all other folders.

    `replaced` are the calls of other models' periods. `spent` holds, by period, the days whose outcomes were judged
    against an earlier audit. The periods that a run is about to write again are `stale`, and count for nothing
    until it has.
    """

    periods: dict[str, Known]
    others: list[str]
    replaced: list[Call]
    spent: dict[str, Days]
    stale: set[str] = field(default_factory=set)

    @classmethod
    def stored_in(cls, folder: Path, audited: Audited) -> Self:
        (stored, damaged), audit = stored_periods(folder), audited.version.evidence
        own = [each for each in stored if each.is_of_the_model_in(audit)]
        periods = {each.name: known for each in own if (known := _known(each, audited))}
        others = [each for each in stored if each.name not in periods]
        earlier = (each for each in stored if each.name not in periods or not periods[each.name].is_of_this_audit)
        spent = {each.name: days for each in earlier if (days := _days_judged(each))}
        return cls(periods, sorted([*damaged, *(each.name for each in others)]), [x.call for x in others], spent)

    def add(self, period: str, known: Known) -> None:
        self.periods[period] = known
        self.stale.discard(period)

    def in_order(self, *more: str) -> list[str]:
        return in_order(
            [name for name in dict.fromkeys((*self.periods, *more)) if name not in self.stale or name in more]
        )

    def before(self, period: str) -> list[Backtest]:
        """The back-tests of the periods before this one, in order."""
        names = self.in_order(period)
        return list(self._backtests(names[: names.index(period)]))

    def counting(self, days: Days | None) -> set[str]:
        """The periods whose reports have counted outcomes of these days, against this audit or an earlier one."""
        spans = {name: each.days for name in self.periods for each in self._backtests([name])} | self.spent
        return {name for name, span in spans.items() if share_a_day(span, days)}

    def _backtests(self, names: Iterable[str]) -> Iterable[Backtest]:
        found = (self.periods[name].backtest for name in names)
        return (each for each in found if each and not each.counted_elsewhere)

    @property
    def calls(self) -> list[Call]:
        return [self.periods[name].call for name in self.in_order()]

    def trend(self, model: str, period: str, psi_limits: tuple[float | None, float | None]) -> Trend:
        """The latest periods, or those up to this one if it lies further back."""
        names = self.in_order()
        start = min(max(0, len(names) - SHOWN_PERIODS), names.index(period))
        shown = names[start : start + SHOWN_PERIODS]
        return Trend(
            model=model,
            period=period,
            points=tuple(self.periods[name].point for name in shown),
            left_out=tuple(name for name in self.others if name not in self.periods)[-SHOWN_PERIODS:],
            psi_limits=psi_limits,
            not_shown=len(names) - len(shown),
        )


def _days_judged(stored: StoredPeriod) -> Days | None:
    if stored.call.verdict == "await_labels":
        return None
    return backtest.days if (backtest := stored.evidence.find(Backtest)) else days_named(stored.name)


def _known(stored: StoredPeriod, audited: Audited) -> Known | None:
    """A period of format 1 has no back-test, but its performance gives the level."""
    if stored.point is None:
        return None
    if tested_on(stored.evidence) != tested_on(audited.version.evidence):
        return Known(stored.point, stored.call, None, is_of_this_audit=False)
    backtest, now = stored.evidence.find(Backtest), stored.evidence.find(Performance, sample=CURRENT)
    if backtest is None and now:
        backtest = level_backtest(stored.name, now, audited.performance)
    return Known(stored.point, stored.call, backtest)
