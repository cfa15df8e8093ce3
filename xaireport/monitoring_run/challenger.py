"""The audit's challenger, to be scored beside the model in each period."""

from pathlib import Path

from xaireport.data.source import Source
from xaireport.errors import InputError, NotRun, raise_if_fatal, suggestion
from xaireport.evidence.performance import Performance
from xaireport.monitoring.scanning import Scorer
from xaireport.monitoring_run.audited import Audited, audited_model
from xaireport.spec.audit import Spec


def challenger_of(audited: Audited, spec: Spec, folder: Path, source: Source, trust_code: bool) -> Scorer | None:
    """The challenger that the settings name, or else the one with the lowest test deviance that is at hand.

    None if the audit had none. Raises NotRun if none of them is at hand.
    """
    evidence, wanted = audited.version.evidence, spec.monitoring.challenger
    deviances = {
        each.model: value
        for each in evidence.find_all(Performance, sample="test")
        if each.model != evidence.subject and (value := each.estimate("deviance").value) is not None
    }
    if wanted and wanted not in deviances:
        choices = suggestion(wanted, deviances) if deviances else "It had none, so remove the setting."
        raise InputError(f'monitoring.challenger: the audit compared no challenger "{wanted}". {choices}')
    if wanted is False or not deviances or audited.baseline.ranks_only:
        return None
    names = [wanted] if wanted else sorted(deviances, key=lambda name: deviances[name])
    for name in names:
        try:
            scorer = audited.scorer(name, audited_model(audited, spec, folder, None, trust_code, name))
            if scorer.column and not source.has(scorer.column):
                raise InputError(f'The data has no column "{scorer.column}" for the challenger "{name}". Add it.')
            if scorer.model is None or audited.facts_of(name).digest:
                return scorer
            raise InputError(f'Nothing shows that the challenger "{name}" is still the audited one. Name another.')
        except InputError as error:
            raise_if_fatal(error)
            if wanted:
                raise
    raise NotRun(
        "No challenger of the audit is at hand, as a stored model, an unchanged file or a column of scores."
    )
