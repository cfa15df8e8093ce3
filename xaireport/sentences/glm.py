"""The section on where the GLM falls short, and the changes that mend it."""

from math import exp, floor, log10

from xaireport.evidence.advice import Advice, Diagnosis, FactorClass, Relativities, Suggestion
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.findings import Findings
from xaireport.evidence.wording import MISSING, counted, fixed, in_words, is_defined, number, percent
from xaireport.sentences.phrases import paragraph, points, span

_ABOUT_TERMS = ("segment-bias", "miscalibration", "challenger-better")


def _gap(gap: Estimate, unit: str = "points") -> str:
    value, lower, upper = points(gap)
    return paragraph(fixed(value, 2), unit, is_defined(lower) and f"(95% interval {span(lower, upper)})")


def conclusion(advice: Advice, diagnosis: Diagnosis | None, findings: Findings | None = None) -> str:
    """What the search achieved on the test rows. `warning` and `largest_gain` follow it."""
    if advice.verdict != "improved":
        return _without_suggestions(advice, diagnosis, findings)
    changes, gain = len(advice.suggestions), advice.test_gain
    text = (
        f"{counted(changes, 'change')} to {advice.model} {'takes' if changes == 1 else 'take'} its test pseudo R² "
        f"from {percent(advice.own_test_pseudo_r2, 2)} to {percent(advice.final.test_pseudo_r2, 2)}, with "
        f"{counted(advice.final.n_coefficients, 'coefficient')} in place of {fixed(advice.start.n_coefficients)}."
    )
    if gain.side_of(0) == 0:
        return f"{text} The test rows are too few or too noisy to confirm the difference."
    if gain.side_of(0) > 0 and gain.value and diagnosis and diagnosis.gap.side_of(0) > 0 and diagnosis.gap.value:
        closed = gain.value / diagnosis.gap.value
        part = "the whole" if closed >= 1 else f"{percent(closed, 0)} of the"
        return f"{text} That closes {part} gap to {diagnosis.black_box}."
    return text


def _without_suggestions(advice: Advice, diagnosis: Diagnosis | None, findings: Findings | None) -> str:
    """The terms are called good enough only if the findings are at hand, and nothing says otherwise."""
    own = findings.findings if findings and findings.model == advice.model else ()
    against = [each for each in own if each.needs_attention and each.code in _ABOUT_TERMS]
    beaten = diagnosis is not None and diagnosis.gap.side_of(0) > 0
    titles = in_words(dict.fromkeys(f"“{findings.title_of(each)}”" for each in against if findings), 3)
    return paragraph(
        f"No change to the terms of {advice.model} is suggested:",
        "on the training rows, no bend, flag or interaction gains more than noise."
        if advice.verdict == "good_enough"
        else "the training rows show that they miss something, but no single readable term was confirmed.",
        diagnosis and beaten and f"Yet {diagnosis.black_box} is better on the test rows.",
        against
        and f"That does not answer {titles} in the findings, which rest on other rows and may have a cause "
        "that the search cannot see, such as a change between the samples or a feature that it may not use.",
        findings is not None
        and advice.verdict == "good_enough"
        and not (against or beaten)
        and "As far as these rows can show, they are good enough.",
    )


def warning(advice: Advice) -> str:
    """Empty unless the changes do harm on the test rows, beyond noise."""
    harms = advice.verdict == "improved" and advice.test_gain.side_of(0) < 0
    return f"The test rows contradict the gain seen in validation: keep {advice.model}." if harms else ""


def largest_gain(advice: Advice) -> str:
    if advice.verdict != "improved":
        return ""
    best = max(advice.suggestions, key=lambda each: each.validation_gain).description
    return f"The largest gain: {best[:1].lower()}{best[1:]}"


def conclusion_without_search(diagnosis: Diagnosis) -> str:
    return (
        f"On the test rows, the pseudo R² of {diagnosis.black_box} less that of {diagnosis.model} is "
        f"{_gap(diagnosis.gap)}. No terms were sought."
    )


def performance(advice: Advice | None, diagnosis: Diagnosis | None) -> str:
    """How much better than the GLM the audit's black box does, and what refitting the GLM changes."""
    gap = diagnosis and (
        f"On the test rows, the advantage of {diagnosis.black_box} over {diagnosis.model} is "
        f"{_gap(diagnosis.gap, 'points of pseudo R²')}."
    )
    if not advice:
        return paragraph(gap)
    rows = counted(advice.validation_rows, "held-back training row")
    return paragraph(
        gap,
        advice.trees > 0 and f"On {rows}, that of trees fitted on top of the GLM is {_gap(advice.gap)}.",
        advice.refitting_matters
        and "Estimating the GLM's own terms afresh on the training rows moves its test pseudo R² from "
        f"{percent(advice.own_test_pseudo_r2, 2)} to {percent(advice.start.test_pseudo_r2, 2)}; the search starts "
        "from there.",
    )


def differences(diagnosis: Diagnosis) -> dict[str, str]:
    """The largest difference of each kind that was found, by the kind's title."""
    found = {}
    for top in diagnosis.importance[:1]:
        found["Importance"] = (
            f"The models differ most on {top.features[0]}: shuffling it changes test deviance by "
            f"{percent(top.black_box, sign=True)} in {diagnosis.black_box}, and by {percent(top.glm, sign=True)} "
            f"in {diagnosis.model}."
        )
    if features := in_words(list(diagnosis.effects)[:3]):
        found["Main effects"] = f"The partial dependence curves lie furthest apart for {features}."
    for top in diagnosis.interactions[:1]:
        found["Interactions"] = (
            f"The strongest that {diagnosis.model} lacks is {' × '.join(top.features)}: {number(top.black_box, 2)} "
            f"on the link scale, against {number(top.glm, 2)}."
        )
    return found


def reading(advice: Advice, shown: int) -> str:
    """How to read the table of the first `shown` suggestions."""
    shrunk = sum((each.credibility or 1) < 1 for each in advice.suggestions)
    steps = list(enumerate(advice.suggestions[:shown], 1))
    faint = [str(step) for step, each in steps if (each.lower or 0) < 0 < (each.upper or 0)]
    return paragraph(
        "Size counts coefficients.",
        any(": in all, " in each.description for _, each in steps)
        and "“In all” is the effect of all terms that read the feature, with interactions averaged over the "
        "training rows.",
        shown < len(advice.suggestions) and f"The first {shown} of {len(advice.suggestions)} steps are shown.",
        advice.folds > 0
        and "“Returned” is the share of resamples of the training groups in which a change earns its place.",
        shrunk and f"Credibility shrinks the effects of {counted(shrunk, 'change')} towards none.",
        bool(faint)
        and f"Taken alone, the {'terms of steps' if faint[1:] else 'term of step'} {in_words(faint, 12)} "
        f"{'are' if faint[1:] else 'is'} within noise.",
        "The training rows chose the terms, so gains and intervals flatter them; the test rows had no say. The "
        "terms describe the data and are not causes: keep those that make business sense, and strike out the "
        "others with advisor.reject.",
        advice.rejected and f"The settings strike out {counted(len(advice.rejected), 'term')}.",
        advice.closed and f"No suggestion uses {in_words(advice.closed, 8)}.",
        advice.directions
        and f"Terms in {in_words(advice.directions, 8)} keep to the declared direction in the final model.",
    )


def steps_caption(advice: Advice, first: int, last: int) -> str:
    steps = f"Step {first}" if first == last else f"Steps {first} to {last}"
    return (
        f"{steps} on {'training' if advice.folds else 'validation'} rows of the segment named in grey: "
        f"{advice.unit}, observed with 95% intervals, and predicted before and after the step."
    )


def class_effect(advice: Advice, one: FactorClass) -> str:
    """A zone's or a group's relativity, or its additive effect, with the interval."""
    ends = (one.effect.value, one.effect.lower, one.effect.upper)
    adds = advice.link == "identity"
    value, *interval = (number(each, 3, True) if adds else fixed(exp(each), 2) for each in ends if each is not None)
    return f"{value} ({' to '.join(interval) or 'base'})"


def class_name(suggestion: Suggestion, one: FactorClass) -> str:
    """The class, with the first of a group's levels."""
    if suggestion.kind == "zones" or one.label == MISSING:
        return one.label
    return f"{one.label}: {in_words(one.levels, 6) or 'all other levels'}"


def interaction_effect(rating: Relativities, value: float, unit: str | None) -> str:
    """A factor per unit is raised to the power of many units, so its distance from 1 keeps three digits."""
    adds = rating.link == "identity"
    if not unit:
        return number(value, 3, adds)
    is_faint = not adds and is_defined(value) and 0 < abs(value - 1) < 0.1
    return fixed(value, min(2 - floor(log10(abs(value - 1))), 15)) if is_faint else number(value, 4, adds)


def rating_caption(rating: Relativities, abridged: bool) -> str:
    """How the rating table gives a prediction. An `abridged` one leaves out features or interactions."""
    title, base, verb = {
        "identity": ("Additive effects", "value", "added to"),
        "logit": ("Odds ratios", "odds", "multiplied by"),
    }.get(rating.link, ("Relativities", "rate", "multiplied by"))
    return (
        f"{title} of improved_glm. The base {base} of {number(rating.table.relativity.iloc[0], 4)} is {verb} one "
        "entry per feature and every interaction that applies. glm_relativities.csv lists "
        f"{'every feature and ' if abridged else ''}more values."
    )
