"""The section on how outcomes and predictions move with each of the leading features."""

from collections.abc import Collection, Sequence

from xaireport.evidence.effects import Effect, Profile
from xaireport.evidence.wording import counted, fixed, in_words, number
from xaireport.sentences.phrases import paragraph


def conclusion(dependence: Sequence[Effect], profiles: Sequence[Profile], top: Collection[str]) -> str:
    """The range of the first two `top` features that move the prediction, and the bands in which it is off."""
    moving = [(each.feature, ends) for each in dependence if each.feature in top and (ends := each.extremes)]
    subjects = ["Over the usual values, and with all else unchanged, the mean prediction", "It"]
    ranges = [
        f"{what} runs from {number(float(ends['low']))} where {feature} is {ends['low_at']} "
        f"to {number(float(ends['high']))} where it is {ends['high_at']}."
        for what, (feature, ends) in zip(subjects, moving, strict=False)
    ]
    tested, missed = sum(each.bins_tested for each in profiles), sum(each.bins_missed for each in profiles)
    by_chance = fixed(0.05 * tested, 0 if tested >= 20 else 1)
    return paragraph(
        *ranges,
        dependence and not moving and "None of these features moves the mean prediction.",
        tested
        and f"On the test rows, the prediction lies outside the 95% interval of the observed mean in {missed} of "
        f"{counted(tested, 'band')}; chance alone would give about {by_chance}.",
        not (tested or dependence) and "The test rows are too few for intervals around the observed means.",
    )


def ranges(effects: Sequence[Effect], profiles: Sequence[Profile], features: Collection[str]) -> str:
    """In place of a chart of these features: each one's range of partial dependence, and its bands that are off."""
    spans = [
        f"Along {each.feature}, {each.model} runs from {number(float(ends['low']))} at {ends['low_at']} to "
        f"{number(float(ends['high']))} at {ends['high_at']}."
        for each in effects
        if each.kind == "pd" and each.feature in features and (ends := each.extremes)
    ]
    misses = [
        f"{each.bins_missed} of {each.bins_tested} for {each.feature}"
        for each in profiles
        if each.feature in features and each.sample == "test"
    ]
    off = misses and f"Bands whose observed mean is off the prediction: {in_words(misses)}."
    return paragraph(*spans[:8], off) or f"No prediction moves with {in_words(features)}."


def reading(dependence: Sequence[Effect], profiles: Sequence[Profile]) -> str:
    return paragraph(
        profiles
        and "Where observed and predicted means part, the model is off. Both also carry the effects of whatever "
        "else differs between the bands.",
        dependence
        and "Partial dependence sets the feature alone, in every row; ALE moves only the rows that lie near each "
        "value. They differ where the feature is tied to others, and partial dependence then leans on unrealistic "
        "rows. An ICE curve is one row's prediction. Usual values are the central 90% of a number's weight, and "
        "levels with 2% of it or more.",
    )


def caption(model: str, features: Sequence[str], explained: bool) -> str:
    return paragraph(
        f"Effects of {in_words(features)} in {model}.",
        explained
        and "Observed and predicted means are on the test rows, with 95% intervals. ALE is shifted to the mean "
        "prediction.",
    )


def residuals_caption(profiles: Sequence[Profile]) -> str:
    return paragraph(
        f"Observed less predicted means of {profiles[0].model}, with 95% intervals.",
        any(each.sample == "train" for each in profiles)
        and "A pattern on both samples is an effect that the model misses; one on the test rows alone is noise, "
        "overfitting or change.",
    )
