"""The validation design: leaks into the test rows, and how they differ from the training rows."""

from xaireport.evidence.design import Duplicates, Extrapolation, NewLevels, SampleShift, SingleFeatures
from xaireport.evidence.wording import fixed, in_words, number, percent
from xaireport.sentences.phrases import paragraph, rows


def duplicates(found: Duplicates, whole_copies: list[Duplicates]) -> str:
    if not found.share:
        return "No test row has the same features as a training row."
    how = "swapping one feature between similar test rows"
    if found.method == "groups":
        how = "dealing whole groups out again at random"
    return paragraph(
        f"{percent(found.share)} of the test rows have the same features as a training row.",
        f"Chance gives {percent(found.chance)}, as measured by {how}.",
        *(each.sentence for each in whole_copies),
    )


def single_features(alone: SingleFeatures) -> str:
    """Up to three features that mark the events, and up to three that explain deviance by themselves."""
    table = rows(alone.table)
    marking = [
        f"Where {row['feature']} {row['sign']}, {percent(row['value'])} of the rows are events."
        for row in table
        if row["sign"]
    ]
    explaining = [
        (row["feature"], percent(row["value"])) for row in table if not row["sign"] and row["value"] >= 0.0005
    ]
    if explaining:
        (feature, share), others = explaining[0], map(" ".join, explaining[1:3])
        explained = f"Taken alone, {in_words([f'{feature} explains {share} of the deviance', *others])}."
    else:
        explained = f"No {'other ' if marking else ''}feature explains any of the deviance alone."
    return paragraph(
        *marking[:3], explained, "A feature that is recorded after the outcome typically explains most of it."
    )


def coverage(shift: SampleShift | None, outside: Extrapolation | None, new: NewLevels | None) -> str:
    said = []
    if shift:
        most = rows(shift.table)[0]
        said.append(
            f"The feature that differs most between the samples is {most['feature']}, with a population stability "
            f"index (PSI) of {fixed(most['psi'], 3)}."
        )
        if shift.outcome:
            train, test = number(shift.outcome.train), number(shift.outcome.test)
            said.append(f"The mean outcome is {train} on the training rows and {test} on the test rows.")
    if outside and outside.table.empty:
        said.append("No test value lies outside its feature's training range.")
    if new and not new.levels:
        said.append(f"No test level is new to {new.model}.")
    elif new and new.policy:
        said.append(f"A level that is new to {new.model} is scored {new.policy}.")
    return paragraph(*said)
