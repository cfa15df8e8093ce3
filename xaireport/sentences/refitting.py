"""The validation design: what fitting the built-in models again shows."""

from xaireport.evidence.refitting import CrossValidation, LeakageExperiment, ParameterSearch
from xaireport.evidence.wording import counted, in_words, number, percent
from xaireport.sentences.phrases import paragraph, points, rows


def random_split(experiments: list[LeakageExperiment]) -> str:
    flattered = [each for each in experiments if (each.optimism.lower or 0) > 0]
    if not flattered:
        models = in_words(each.model for each in experiments)
        return (
            f"A random split does not flatter {models} beyond noise. A more flexible model may still gain from one."
        )
    worst, *others = sorted(flattered, key=lambda each: -(each.optimism.value or 0))
    gain, lower, upper = (number(each, 2) for each in points(worst.optimism))
    return paragraph(
        f"A random split would flatter {worst.model}: its pseudo R² would read {percent(worst.random.value)} "
        f"instead of {percent(worst.grouped.value)}, which is {gain} points more "
        f"(95% interval {lower} to {upper}).",
        others
        and f"It would also flatter {in_words(each.model for each in others)}, by up to "
        f"{number(points(others[0].optimism)[0], 2)} points.",
    )


def folds_reading(validation: CrossValidation) -> str:
    return paragraph(
        "Each fold is scored by a model fitted afresh on the others. The spread shows how much a score depends on "
        "the rows held out.",
        validation.rows < validation.available
        and "Scores on part of the rows are rough, and can lie well above or below the test figures; "
        "analysis.cross_validation = true uses all rows.",
    )


def search(result: ParameterSearch) -> str:
    scores = {row["candidate"]: percent(row["pseudo_r2"]) for row in rows(result.table)}
    best, tried = next(iter(scores)), counted(len(scores) - 1, "random candidate")
    return paragraph(
        f"The defaults and {tried} were scored on {result.folds} grouped folds of the training rows.",
        f"The best was kept: its pseudo R² is {scores[best]}, against {scores[0]} for the defaults."
        if best
        else "The defaults did best, and were kept.",
    )
