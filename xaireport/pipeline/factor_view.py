"""The study as explanations see it: a column that is bands or groups of another is part of that one."""

from dataclasses import replace

from xaireport.data.features import Schema
from xaireport.engines.sourced import by_factor
from xaireport.pipeline.study import Study
from xaireport.spec.audit import Spec


def factor_view(study: Study) -> Study:
    """The study with only the factors as features; the same object if no feature has a source.

    Its engines derive the bands for every row that they score. It shares the study's ledger.
    """
    schema = study.test.schema
    if not schema.sources:
        return study
    entries = {
        name: replace(entry, engine=by_factor(entry.engine)) if entry.engine else entry
        for name, entry in study.entries.items()
    }
    view = replace(study, spec=_by_source(study.spec, schema), data=study.data.of_factors, entries=entries)
    vars(view)["ledger"] = study.ledger
    return view


def _by_source(spec: Spec, schema: Schema) -> Spec:
    """The settings, in which a band's name stands for its source."""

    def sources(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(schema.source_of, names)))

    given = spec.analysis
    cases = tuple(
        case.model_copy(update={"values": {k: v for k, v in case.values.items() if k not in schema.sources}})
        for case in given.cases
    )
    groups = {name: sources(members) for name, members in given.feature_groups.items()}
    named = {"cases": cases, "feature_groups": groups, "pairs": tuple(map(sources, given.pairs))}
    data = spec.data.model_copy(update={"protected": sources(spec.data.protected)})
    return spec.model_copy(update={"analysis": given.model_copy(update=named), "data": data})
