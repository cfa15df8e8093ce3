"""Whether an audit is of a lender's model, and how its cut-off decides."""

from xaireport.analysis.behaviour.approvals import Lending
from xaireport.analysis.behaviour.fairness import groups_of
from xaireport.analysis.lending.cutoffs import Risks
from xaireport.data.columns import with_columns
from xaireport.data.features import level_label
from xaireport.data.parsing import folded, words_of
from xaireport.data.sample import Sample
from xaireport.errors import InputError, refuse_if_any, suggestion
from xaireport.pipeline.study import Study

_DEFAULTS = {"default", "defaulted", "defaults", "bad", "delinquent", "delinquency"}


def is_lending(study: Study) -> bool:
    """Whether the event is a default, so that the favourable side of a cut-off is known.

    Points, grades or [decisions] say so, and so does a cut-off on a target with a name such as "default".
    """
    spec = study.spec
    named = spec.analysis.cutoff is not None and _DEFAULTS.intersection(words_of(study.outcome.target))
    stated = study.entries[study.subject].has_points or spec.grades.scale or spec.decisions.model_fields_set
    return study.outcome.is_binary and bool(stated or named)


def has_cutoffs(study: Study) -> bool:
    """Whether the lender's model has points or probabilities to cut at. Grades without PDs have neither."""
    entry = study.entries[study.subject]
    return is_lending(study) and (entry.has_points or not entry.ranking_only)


def risks_of(study: Study, name: str, sample: Sample) -> Risks:
    """A model's order of the rows: by its points if it has any, unless the cut-off is stated as a probability."""
    entry, scored = study.entries[name], study.scored(name, sample)
    if entry.scaling and entry.has_points and study.spec.analysis.cutoff is None:
        return Risks(scored, -entry.scaling.safer * entry.points(sample), in_points=True)
    return Risks(scored, scored.predicted)


def chosen_limit(study: Study) -> float | None:
    """The lender's cut-off, on the scale of the subject's `Risks`."""
    score, scaling = study.spec.decisions.cutoff_score, study.entries[study.subject].scaling
    return -scaling.safer * score if scaling and score is not None else study.spec.analysis.cutoff


def lending_for(study: Study, attribute: str) -> Lending:
    """How one protected attribute's groups are formed and compared on the test rows."""
    settings, limit = study.spec.decisions, chosen_limit(study)
    reference = settings.reference.get(attribute)
    return Lending(
        approved=None if limit is None else risks_of(study, study.subject, study.test).approved(limit),
        score=settings.cutoff_score,
        reference=None if reference is None else level_label(reference),
        age_from=age_split(study, attribute),
        ranking_only=study.entries[study.subject].ranking_only,
    )


def age_split(study: Study, attribute: str) -> float | None:
    """The age at which the attribute is split, if it is an age in years."""
    settings, [rows] = study.spec.decisions, with_columns([study.test], [attribute], study.spec.data)
    if rows.schema[0].kind != "numeric":
        return None
    # A few small numbers under such a name are the codes of age bands.
    is_age = attribute == settings.age if settings.age else "age" in words_of(attribute) and (rows.X > 20).any()
    return settings.age_from if is_age else None


def require_decisions(study: Study) -> None:
    """Refuses [decisions] that do not suit the target, the subject or the columns."""
    is_asked = study.spec.decisions.model_fields_set & {"cutoff_score"} or study.spec.analysis.cutoff is not None
    if is_asked and is_lending(study) and not has_cutoffs(study):
        raise InputError(
            "A cut-off needs points or PDs, and the grades have neither. Remove it, or give their PDs."
        )
    refuse_if_any(f"decisions.{key}: {problem}" for key, problem in _problems(study))
    if study.entries[study.subject].ranking_only and study.spec.analysis.cutoff is not None:
        raise InputError(
            "analysis.cutoff is a probability, and the model's points come without a scaling. Give the cut-off in "
            'points, as decisions.cutoff_score, or state the scaling under "points".'
        )


def _problems(study: Study) -> list[tuple[str, str]]:
    spec, entry, found = study.spec, study.entries[study.subject], []
    settings, protected, given = spec.decisions, spec.data.protected, sorted(spec.decisions.model_fields_set)
    if not study.outcome.is_binary:
        return [(key, "it needs a target of defaults and non-defaults. Remove it.") for key in given]
    if settings.cutoff_score is not None and not entry.has_points:
        found.append(("cutoff_score", "the model gives no points. Set analysis.cutoff to a probability instead."))
    elif settings.cutoff_score is not None and spec.analysis.cutoff is not None:
        found.append(("cutoff_score", "analysis.cutoff is given too. Keep one."))
    elif settings.cutoff_score is not None:
        approved = risks_of(study, study.subject, study.test).approved(chosen_limit(study) or 0.0)
        if approved.all() or not approved.any():
            points = entry.points(study.test)
            span = f"from {points.min():.6g} to {points.max():.6g}"
            found.append(("cutoff_score", f"it decides every test row alike: the scores run {span}. Correct it."))
    for name in settings.reasons:
        if name not in study.subject_features:
            found.append(
                ("reasons", f'the model has no variable "{name}". {suggestion(name, study.subject_features)}')
            )
    if entry.engine is None:
        of_reasons = (key for key in given if "reasons" in key)
        found += [
            (key, "a column of scores does not tell the reasons. Give the model itself.") for key in of_reasons
        ]
    elif not study.scorecard and "reasons_against" in given and settings.reasons_against == "best":
        found.append(("reasons_against", 'only a scorecard has best points. Set it to "average".'))
    for key, name in [("age", settings.age or ""), *(("reference", name) for name in settings.reference)]:
        if name and name not in protected:
            found.append((key, f'"{name}" is not among data.protected. Add it there.'))
        elif name and key == "age" and age_split(study, name) is None:
            found.append((key, f'"{name}" does not hold numbers. Give the age in years.'))
        elif name and key == "reference":
            [rows], wanted = with_columns([study.test], [name], spec.data), level_label(settings.reference[name])
            if folded(wanted) not in map(folded, labels := groups_of(rows, name, age_split(study, name))[1]):
                found.append((key, f'"{name}" has no group "{wanted}". {suggestion(wanted, labels)}'))
    if settings.reference and chosen_limit(study) is None:
        found.append(("reference", "approval rates need a cut-off. Set decisions.cutoff_score or analysis.cutoff."))
    if "age_from" in given and all(age_split(study, name) is None for name in protected):
        found.append(("age_from", 'no protected attribute is an age. Name it as "age", and under data.protected.'))
    return found
