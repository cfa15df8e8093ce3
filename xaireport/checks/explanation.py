"""Checks of the explanations and of the model card."""

import math
from collections.abc import Iterator
from statistics import median

from xaireport.checks.context import CheckContext, raised
from xaireport.checks.definition import Basis, Graded, check
from xaireport.errors import TooLittleData
from xaireport.evidence.cases import Case, Lime
from xaireport.evidence.findings import Finding
from xaireport.evidence.governance import ModelCard
from xaireport.evidence.importance import Importance
from xaireport.evidence.surrogate import Surrogate
from xaireport.evidence.wording import counted, fixed, in_words, is_defined, percent

_POOR_LIME_FIT = 0.1
"""LIME sees each feature as one yes or no, so even a linear model gives it an R² of only 0.3 or so."""


@check(
    "unused-feature",
    "Unused features",
    Graded("share of all permutation importance", warn=0.001, low_is_bad=True),
    audit=Basis(("permutation",), "importance"),
)
def unused_feature(context: CheckContext) -> list[Finding]:
    """A feature is unused if the model ignores it, or if it does not help on test rows.

    The latter counts only where the rows are enough to detect 1% of all importance.
    """
    found = context.need(Importance, method="permutation", variant=None)
    errors = [each if is_defined(each) else 0.0 for each in found.std_errors] or [0.0] * len(found.values)
    rows = [row for row in zip(found.features, found.values, errors, strict=True) if is_defined(row[1])]
    rows = sorted((row for row in rows if context.reads(row[0])), key=lambda row: row[1])
    total = sum(max(0.0, value) for _, value, _ in rows)
    if not total:
        raise TooLittleData("No feature's shuffling raises the test deviance, so none stands out as unused.")
    # The test rows' own noise in an importance I is about the root of 2 I deviance / rows.
    noise = abs(found.baseline or 0) / found.rows if found.rows else math.inf
    advice = "Drop it, unless a rule requires it or it stands in for a dependent feature."
    findings = []
    for feature, value, error in rows:
        ignored = max(abs(value), error) <= 1e-9 * total
        status = context.rule.grade(max(0.0, value + 2 * error) / total)
        # To pass, a feature must be shown to help. To be raised, it must be shown not to.
        is_shown = value > 2 * math.hypot(error, math.sqrt(2 * max(0.0, value) * noise))
        if not (is_shown if status == "pass" else ignored or 0.01 * total > 8 * noise):
            status = "not_enough_data"
        message = f"Shuffling {feature} {'changes nothing' if ignored else 'does not worsen the test deviance'}."
        share = max(0.0, value) / total
        findings.append(context.finding(status, message, share, about=feature, recommendation=advice))
    if doubtful := [finding.about for finding in findings if finding.status == "not_enough_data"]:
        message = f"The test rows are too few to tell whether the model gains from {in_words(doubtful, 4)}."
        return raised(findings) or [context.finding("not_enough_data", message)]
    share = max(0.0, rows[0][1]) / total
    message = f"The least important feature, {rows[0][0]}, has {percent(share)} of all importance."
    return raised(findings) or [context.finding("pass", message, share)]


@check(
    "explanation-quality",
    "Quality of explanations",
    Graded("fidelity or agreement", "number", warn=0.5, low_is_bad=True),
    audit=Basis(("lime", "cases", "surrogate_tree"), "shap"),
)
def explanation_quality(context: CheckContext) -> Iterator[Finding]:
    surrogate = context.find(Surrogate)
    limes = context.evidence.find_all(Lime, model=context.subject) if surrogate else context.need_all(Lime)
    if surrogate and is_defined(surrogate.fidelity):
        yield context.graded(
            surrogate.fidelity,
            f"The surrogate tree explains {percent(max(0.0, surrogate.fidelity), 0)} of the predictions' variance.",
            about="surrogate",
            anchor="surrogate",
            recommendation="Describe the model by its effects and SHAP values, not by the tree's rules.",
        )
    if fits := [lime.r2 for lime in limes if lime.r2 is not None]:
        yield context.by_convention(_POOR_LIME_FIT, None).graded(
            median(fits),
            f"LIME's local models explain {percent(median(fits))} of the variation around a case, at the median "
            f"of {counted(len(fits), 'case')}.",
            about="LIME fit",
            recommendation="Explain single cases by SHAP, which adds up to the prediction.",
        )
    pairs = [(lime, context.find(Case, case=lime.case)) for lime in limes]
    if cosines := [cosine for lime, case in pairs if case and (cosine := lime.agreement(case)) is not None]:
        yield context.graded(
            median(cosines),
            f"LIME's and SHAP's contributions have a median cosine of {fixed(median(cosines), 2)}, where 1 is full "
            "agreement.",
            about="LIME against SHAP",
            recommendation="Expect strong interactions, and give customers reasons from SHAP alone.",
        )


@check(
    "missing-documentation",
    "Documentation",
    Graded("empty fields of the model card", "count", warn=1),
    audit=Basis(("card",), "card"),
)
def missing_documentation(context: CheckContext) -> Iterator[Finding]:
    card = context.need(ModelCard)
    gaps = [card.labels[key].lower() for key in card.gaps]
    if card.unexplained_features:
        gaps.append(f"a reason for {counted(len(card.unexplained_features), 'feature')}")
    yield context.graded(
        len(gaps),
        f"The model card lacks {in_words(gaps, 4)}." if gaps else "Every field of the model card is filled in.",
        recommendation="Complete [card] in audit.toml.",
    )
