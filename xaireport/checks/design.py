"""Checks that the test is a fair one: no leak into it, and rows like those that the model was fitted on."""

from collections.abc import Iterator
from dataclasses import replace

from xaireport.checks.context import CheckContext, multiplied, raised_or_one
from xaireport.checks.definition import Basis, Graded, Tested, check
from xaireport.checks.verdicts import is_grave
from xaireport.errors import NotRun
from xaireport.evidence.design import Duplicates, Extrapolation, MeanGap, NewLevels, SampleShift, SingleFeatures
from xaireport.evidence.findings import Finding, Status, urgency
from xaireport.evidence.inputs import DataSummary, SplitSummary, UnseenLevel, unseen_count
from xaireport.evidence.wording import OTHER, counted, fixed, in_words, number, percent

STABILITY_INDEX = Tested("population stability index", "number", warn=0.10, fail=0.25)

_COARSE = 0.9
"""Where chance repeats more than this share of the rows, more rows would not help to find copies."""

_MEAN_GAP = (0.15, 0.5)
"""The shares by which one sample's mean outcome lies below the other's that warn and fail."""

_PLAUSIBLE = {"rare": (0.4, 0.8), "common": (0.75, 0.95), "measurement": (0.9, 0.98)}
"""The shares of deviance at which one feature warns and fails, by the kind of target."""


@check(
    "group-leakage",
    "Groups across the split",
    Graded("share of test weight in groups seen in training", warn=0.0, fail=0.05),
    audit=Basis((), "design"),
)
def group_leakage(context: CheckContext) -> Iterator[Finding]:
    split = context.need(SplitSummary)
    if split.method == "holdout":
        raise NotRun("It needs training rows, and every row is held out.")
    if split.group is None:
        raise NotRun("No group is named, so each row is taken to stand alone.")
    share = split.shared_test_weight_share
    shared = f"{counted(split.shared_groups, 'group')}, with {percent(share)} of the test weight"
    if not split.shared_groups:
        yield context.finding("pass", "No group has both training and test rows.", 0.0)
    elif split.method == "time":
        message = f"Groups recur by design in a split by time: here {shared}."
        yield context.finding("pass", message, share, threshold=None)
    else:
        yield context.graded(
            share,
            f"Training and test rows share {shared}, so the test score flatters a model that remembers them.",
            recommendation="Split by whole groups, refit the model and audit it again.",
        )


@check(
    "duplicate-leakage",
    "Duplicates across the split",
    Tested("share of test rows repeated beyond chance", warn=0.02, fail=0.10),
    audit=Basis(("duplicates",), "design", "leakage"),
)
def duplicate_leakage(context: CheckContext) -> Iterator[Finding]:
    measures = context.need_all(Duplicates)
    finding = min((_repeats(context, found, len(measures)) for found in measures), key=urgency)
    if finding.status == "not_enough_data" and measures[0].chance > _COARSE:
        raise NotRun(f"{measures[0].sentence} Features this coarse cannot tell a copy from a coincidence.")
    yield finding


def _repeats(context: CheckContext, found: Duplicates, tests: int) -> Finding:
    """The finding on one measure of duplicates.

    A copy cannot be seen among the rows that repeat by chance, so the worst case is a share of the other rows.
    """
    return context.tested(
        max(0.0, found.excess),
        multiplied(found.p_value, tests),
        (found.excess + 2 * found.std_error) / (1 - found.chance) if found.chance < 1 else 1.0,
        found.sentence,
        cause="group-leakage",
        recommendation="Remove copied rows, or name what they share in split.group; then split and fit again.",
    )


@check(
    "target-leakage",
    "Target leakage",
    Tested("share of the outcome that one feature gives away", warn=0.40, fail=0.80),
    audit=Basis(("single_features",), "design", "leakage"),
)
def target_leakage(context: CheckContext) -> list[Finding]:
    alone = context.need(SingleFeatures)
    context = context.by_convention(*_PLAUSIBLE[alone.target])
    advice = "Confirm that it is known before the outcome is. If not, remove it and refit."
    findings = []
    for row in alone.table.itertuples():
        p_value, value = multiplied(row.p_value, 4 * len(alone.table)), max(0.0, row.value)
        status = context.status(row.value, p_value, row.value + 2 * row.std_error)
        if row.sign:
            message = f"Where {row.feature} {row.sign}, {percent(row.value)} of the rows are events."
        else:
            message = f"{row.feature} alone explains {percent(value)} of the deviance."
        findings.append(
            context.finding(status, message, value, about=row.feature, p_value=p_value, recommendation=advice)
        )
    return raised_or_one(findings, "No feature does better.")


@check(
    "sample-shift",
    "Shift between samples",
    replace(STABILITY_INDEX, measure="stability index, or relative gap of the mean outcomes"),
    audit=Basis(("sample_shift",), "design", "coverage"),
)
def sample_shift(context: CheckContext) -> list[Finding]:
    shift = context.need(SampleShift)
    tests = len(shift.table) + 1
    findings = [
        context.tested(
            row.psi,
            multiplied(row.p_value, tests),
            row.upper,
            f"Between training and test rows, {row.feature} has a population stability index of "
            f"{fixed(row.psi, 3)}.",
            about=row.feature,
            recommendation="Find out why the samples differ, and which of them resembles the business to come.",
        )
        for row in shift.table.itertuples()
    ]
    findings += [_mean_gap(context.by_convention(*_MEAN_GAP), shift.outcome, tests)] if shift.outcome else []
    return raised_or_one(findings, "No feature shifts more, and the mean outcomes agree.")


def _mean_gap(context: CheckContext, gap: MeanGap, tests: int) -> Finding:
    size, worst = (None if ratio is None else 1 - ratio for ratio in (gap.ratio, gap.worst))
    return context.tested(
        size,
        multiplied(gap.p_value, tests),
        worst,
        f"The mean outcome is {number(gap.train)} on the training rows and {number(gap.test)} on the test rows.",
        about="mean outcome",
        unit="percent",
        recommendation="Find out why. If one sample was down-sampled, give the weights that undo it; if the test "
        "rows are later, check that their outcomes are complete.",
    )


@check(
    "unseen-level",
    "Unseen levels",
    Graded("share of test weight", warn=0.001, fail=0.05),
    audit=Basis(("new_levels",), "design"),
)
def unseen_level(context: CheckContext) -> list[Finding]:
    new = context.need(NewLevels)
    by_feature: dict[str, list[UnseenLevel]] = {}
    for level in new.levels:
        by_feature.setdefault(level.feature, []).append(level)
    findings = [
        context.graded(
            sum(level.weight_share for level in levels),
            f"{feature} has {unseen_count(levels)} that the model was not fitted on, in "
            f"{counted(sum(level.rows for level in levels), 'test row')}{_heaviest(levels)}."
            + (f" They are scored {new.policy}." if new.policy else ""),
            about=feature,
            recommendation="Map each to a known level, or refit with a level that pools rare and new ones.",
        )
        for feature, levels in by_feature.items()
    ]
    sound = context.finding("pass", "No test row has a level that is new to the model.", 0.0)
    return [*(findings or [sound]), *_unknown(context, new.unknown, "levels")]


def _heaviest(levels: list[UnseenLevel]) -> str:
    named = [each.level for each in levels if each.level != OTHER]
    return f": {in_words(named)}" if len(named) == len(levels) <= 4 else f", led by {in_words(named[:3])}"


def _unknown(context: CheckContext, features: tuple[str, ...], what: str) -> list[Finding]:
    message = f"Neither the model nor any training rows give the training {what} of {in_words(features, 4)}."
    return [context.finding("not_run", message, about="other features")] if features else []


@check(
    "extrapolation",
    "Extrapolation",
    Graded("share of test weight", warn=0.01, fail=0.10),
    audit=Basis(("extrapolation",), "design", "coverage"),
)
def extrapolation(context: CheckContext) -> list[Finding]:
    outside = context.need(Extrapolation)
    word = context.need(DataSummary).outcome.weight_word
    findings = [
        context.finding(
            _beyond_chance(context, row.weight_share, outside.chance),
            f"For {percent(row.weight_share, 2)} of the test {word}, {row.feature} lies outside the training "
            f"range, {row.low} to {row.high}.",
            row.weight_share,
            about=row.feature,
            cause=f"sample-shift:{row.feature}",
            recommendation="Cap the feature, refit on rows that cover it, or exclude such cases from its use.",
        )
        for row in outside.table.itertuples()
    ]
    sound = context.finding("pass", "Every test value lies within its feature's training range.", 0.0)
    closing = "That is below the threshold, or no more than chance gives."
    found = raised_or_one(findings, closing) if findings else [sound]
    return [*found, *_unknown(context, outside.unknown, "range")]


def _beyond_chance(context: CheckContext, share: float, chance: float) -> Status:
    """The status of a share of rows outside the range. Within `chance` it passes, or if grave is undecided."""
    if share > chance:
        return context.rule.grade(share)
    return "not_enough_data" if is_grave(context.rule, share) else "pass"
