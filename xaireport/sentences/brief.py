"""Page one's answers in plain words: what the model does, what drives it, how good it is and what changed."""

import re

from xaireport.evidence.document import Evidence
from xaireport.evidence.effects import Effect
from xaireport.evidence.findings import Findings
from xaireport.evidence.geography import LevelGroups
from xaireport.evidence.importance import by_importance
from xaireport.evidence.inputs import DataSummary, ModelFacts
from xaireport.evidence.performance import Performance
from xaireport.evidence.version_info import VersionInfo
from xaireport.evidence.wording import counted, in_words, is_defined, number, share
from xaireport.sentences import changes, impact, performance, samples
from xaireport.sentences.phrases import Row, paragraph

_DRIVERS = 6


def task(evidence: Evidence) -> str:
    """What is predicted, and from how many features."""
    data, facts = evidence.find(DataSummary), evidence.find(ModelFacts, model=evidence.subject)
    if not data:
        return ""
    outcome = data.outcome
    predicted = outcome.noun if outcome.is_binary else outcome.unit
    inputs = f" from {counted(len(facts.features), 'feature')}" if facts and facts.features else ""
    # The training rows of a scorecard are often down-sampled, so their mean would mislead.
    own = evidence.find(Performance, model=evidence.subject, sample="test")
    mean = f" ({(share if outcome.is_binary else number)(own.observed)} on average in the test rows)" if own else ""
    verb = "ranks the rows by" if own and own.ranking_only else "predicts"
    return f"It {verb} {predicted}{mean}{inputs}."


def drivers(evidence: Evidence) -> list[Effect]:
    """The partial dependence of the subject's most important features that move its predictions."""
    found = evidence.find_all(Effect, model=evidence.subject, by=None, scale="response")
    moving = {each.feature: each for each in found if each.kind == "pd" and each.extremes}
    return [moving[name] for name in by_importance(evidence, list(moving))[:_DRIVERS]]


def driver_rows(effects: list[Effect]) -> list[Row]:
    """The numbers under the chart of `drivers`."""
    return [
        {"feature": each.feature} | {name: ends[name] for name in ("low_at", "low", "high_at", "high")}
        for each in effects
        if (ends := each.extremes)
    ]


def what_drives(evidence: Evidence) -> str:
    """The three leading features, and which way each moves the prediction."""
    facts = evidence.find(ModelFacts, model=evidence.subject)
    if not (leading := drivers(evidence)[:3]):
        is_scored = facts and facts.origin == "scored"
        return "Only its scores were supplied, so this was not measured." if is_scored else ""
    ways: dict[str, list[str]] = {}
    numbered = {each.feature for each in evidence.find_all(LevelGroups)}
    for each in leading:
        ends = each.extremes or {}
        if ends["trend"]:
            ways.setdefault("rises with" if ends["trend"] == 1 else "falls with", []).append(each.feature)
        elif each.grid.kind != "categorical":
            ways.setdefault("both rises and falls with", []).append(each.feature)
        elif each.feature in numbered and re.fullmatch(r"group \d+", str(ends["high_at"])):
            # The groups' numbers mean nothing to someone who has read only this page.
            ways.setdefault("differs between the levels of", []).append(each.feature)
        else:
            ways.setdefault("is highest where", []).append(f"{each.feature} is {ends['high_at']}")
    said = "; it ".join(f"{way} {in_words(names)}" for way, names in ways.items())
    return f"Mostly {in_words(each.feature for each in leading)}. Over their usual values, the prediction {said}."


def how_good(evidence: Evidence) -> str:
    """Separation, level and the best challenger, after a warning if the model is not shown to have any skill."""
    if not (own := evidence.find(Performance, model=evidence.subject, sample="test")):
        return ""
    checks = evidence.find(Findings)
    skill = checks.status_of("no-skill") if checks else "not_run"
    doubt = {"not_enough_data": "It is not shown to beat", "fail": "It does not usefully beat"}.get(skill)
    key = "auc" if own.is_binary else "pseudo_r2" if own.is_signed else "gini"
    value = own.reading(key).value
    measure = {
        "auc": f"Its AUC is {value}, where 0.5 is guessing.",
        "pseudo_r2": f"It explains {value} of the variation.",
        "gini": f"Its Gini is {value}, where 0 is guessing.",
    }[key]
    return paragraph(
        doubt and f"{doubt} one prediction for everyone.",
        performance.separation(evidence, own),
        is_defined(own.estimate(key).value) and not doubt and measure,
        performance.level(evidence, own),
        checks
        and any(map(checks.may_be_chance, checks.of("global-bias")))
        and "That is not yet a finding, as among so many checks it may be chance.",
        performance.challenge(evidence, own),
    )


def other_samples(evidence: Evidence) -> str:
    """Ranking and level on every sample. Empty unless there is one beyond train and test."""
    found = samples.performances(evidence, evidence.subject)
    return samples.conclusion(found, not found[0].ranking_only) if found else ""


def since_last(version: VersionInfo) -> str:
    """What changed since the previous version, and for whom if the model did. Empty for a draft."""
    previous = version.previous
    if not previous:
        return "" if version.version is None else "This is the first version."
    before = (version.numbers_from and version.numbers_from.previous) or previous
    moved = before.impact and before.impact.impact
    against = moved and impact.headline(moved.model_copy(update={"incumbent": f"the model of {before.label}"}))
    return paragraph(against, changes.conclusion(version))
