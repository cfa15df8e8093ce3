"""The regulatory index: each clause of a framework beside the evidence that this run produced for it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from xaireport.errors import InputError, refuse_if_any, suggestion
from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import Findings
from xaireport.evidence.governance import CARD_LABELS, Clause, ModelCard, Pointer, RegulatoryIndex
from xaireport.evidence.grades import GradeTable
from xaireport.evidence.inputs import ModelFacts, SplitSummary
from xaireport.evidence.pools import PoolTable
from xaireport.evidence.register import register_of
from xaireport.evidence.samples import Slices
from xaireport.evidence.segments import Fairness
from xaireport.evidence.wording import MISSING
from xaireport.pipeline.study import Study
from xaireport.render.environment import TEMPLATES
from xaireport.spec.audit import Spec, parse_settings, read_toml
from xaireport.spec.frameworks import FrameworkSpec

_Test = Callable[[Evidence], bool]


@dataclass(frozen=True)
class EvidenceItem:
    """A kind of evidence that a clause can name. `held` says whether a report has it, for the subject.

    With the code of a `check`, the evidence is wherever that check's finding points.
    """

    title: str
    anchor: str
    held: _Test = lambda evidence: True
    check: str = ""

    def pointer(self, evidence: Evidence) -> Pointer:
        findings = evidence.find(Findings)
        anchors = [each.anchor for each in findings.of(self.check) if each.status != "not_run"] if findings else []
        return Pointer(title=self.title, anchor=anchors[0] if anchors else self.anchor)

    def gap(self, evidence: Evidence) -> str:
        undecided = "not_enough_data" in _statuses(evidence, self.check)
        return f"{self.title} (too little data to tell)" if undecided else self.title


def _result(*stored_as: str) -> _Test:
    """Tests for a result of each of these types. One that is about a model must be about the subject."""

    def held(evidence: Evidence) -> bool:
        own = [each for each in evidence.results if getattr(each, "model", evidence.subject) == evidence.subject]
        return set(stored_as) <= {each.stored_as for each in own}

    return held


def _statuses(evidence: Evidence, code: str) -> set[str]:
    return {each.status for findings in evidence.find_all(Findings) for each in findings.of(code)}


def _check(title: str, code: str) -> EvidenceItem:
    """A check is evidence once it has reached an answer, whichever it was."""
    return EvidenceItem(
        title, "findings", lambda found: bool(_statuses(found, code) & {"pass", "warn", "fail"}), code
    )


def _card_field(key: str) -> _Test:
    return lambda evidence: any(getattr(card, key) for card in evidence.find_all(ModelCard))


def _all_features_explained(evidence: Evidence) -> bool:
    return any(card.feature_reasons and not card.unexplained_features for card in evidence.find_all(ModelCard))


def _all_findings_answered(evidence: Evidence) -> bool:
    return evidence.holds("findings") and all(each.has_plan for each in register_of(evidence).open)


def _has_parameters(evidence: Evidence) -> bool:
    return any(facts.parameters for facts in evidence.find_all(ModelFacts, model=evidence.subject))


def _is_out_of_time(evidence: Evidence) -> bool:
    """Whether the split is by time, or all vintages of some held-out sample follow those of the training rows."""
    if by_vintage := evidence.find(Slices, is_vintage=True):
        places = by_vintage.cells.groupby("sample").place
        dated = MISSING not in set(by_vintage.cells.label)
        if dated and "train" in places.groups and (places.min() > places.max()["train"]).any():
            return True
    return bool(evidence.find(SplitSummary, method="time"))


def _tested(kind: type[GradeTable | PoolTable], test: str) -> _Test:
    """Tests for this row among the tests of a sample's grades or pools."""
    return lambda evidence: any(test in set(each.tests.test) for each in evidence.find_all(kind))


ITEMS = {
    **{key: EvidenceItem(label.lower(), "card", _card_field(key)) for key, label in CARD_LABELS.items()},
    "feature_reasons": EvidenceItem("a reason for each feature", "card", _all_features_explained),
    "recommendation": EvidenceItem("the validator's recommendation", "decision", _card_field("recommendation")),
    "model_type": EvidenceItem("model type", "models", _result("model")),
    "parameters": EvidenceItem("model parameters", "models", _has_parameters),
    "data": EvidenceItem("data summary and dictionary", "data", _result("data_profile")),
    "data_quality": _check("data quality check", "data-quality"),
    "reconciliation": _check("reconciliation to control totals", "reconciliation"),
    "holdout": EvidenceItem("hold-out design", "design", _result("split")),
    "out_of_time": EvidenceItem("out-of-time test", "design", _is_out_of_time),
    "leakage": _check("target leakage check", "target-leakage"),
    "representativeness": _check("shift between samples", "sample-shift"),
    "performance": EvidenceItem("test performance", "performance", _result("performance")),
    "calibration": EvidenceItem("calibration", "calibration", _result("calibration", "reliability")),
    "lift": EvidenceItem("lift and ranking", "ranking", _result("ranking", "calibration", "performance")),
    "overfitting": _check("overfitting check", "overfit"),
    "challengers": EvidenceItem("comparison with challengers", "comparison", _result("comparison")),
    "dislocation": EvidenceItem("dislocation", "comparison", _result("comparison", "disagreement")),
    "segments": _check("accuracy by segment", "segment-bias"),
    "production": _check("match with production scores", "score-mismatch"),
    "score_stability": EvidenceItem(
        "stability of the predictions", "samples-stability", _result("score_stability")
    ),
    "adverse_reasons": EvidenceItem("adverse-action reasons", "reasons", _result("reasons")),
    "approval_ratios": EvidenceItem(
        "approval rates by protected group",
        "protected-groups",
        lambda found: any(each.reference for each in found.find_all(Fairness)),
    ),
    "vintages": EvidenceItem(
        "results by vintage", "samples", lambda found: bool(found.find(Slices, is_vintage=True))
    ),
    "grades": EvidenceItem("tests of each grade's PD", "grades-pd", _tested(GradeTable, "hosmer_lemeshow")),
    "auc_change": EvidenceItem(
        "the grades' AUC against the initial one", "grades-scale", _tested(GradeTable, "auc_change")
    ),
    "concentration": EvidenceItem("Herfindahl index", "grades-scale", _tested(GradeTable, "herfindahl")),
    "concentration_by_amount": EvidenceItem(
        "Herfindahl index by amount", "grades-scale", _tested(GradeTable, "herfindahl_amount")
    ),
    "migration": EvidenceItem("migration matrix with its tests", "grades-migration", _result("migration")),
    "overrides": EvidenceItem("overrides", "grades-overrides", _result("overrides")),
    "pools": EvidenceItem("t-tests by pool", "pools", _result("pool_table")),
    "gauc_change": EvidenceItem(
        "generalised AUC against the initial one", "pools", _tested(PoolTable, "gauc_change")
    ),
    "importance": EvidenceItem("feature importance", "importance", _result("importance")),
    "effects": EvidenceItem("feature effects", "effects", _result("effect")),
    "interactions": EvidenceItem("interactions", "interactions", _result("interactions")),
    "surrogate": EvidenceItem("surrogate tree", "surrogate", _result("surrogate")),
    "cases": EvidenceItem("explanations of single cases", "shap", _result("case")),
    "coefficients": EvidenceItem(
        "the model's coefficients with intervals", "coefficients", _result("glm_coefficients")
    ),
    "fairness": _check("fairness by protected group", "fairness-gap"),
    "proxies": _check("proxy check", "proxy"),
    "robustness": _check("robustness", "robustness"),
    "findings": EvidenceItem("findings and thresholds", "findings", _result("findings")),
    "responses": EvidenceItem("a response to each open finding", "findings", _all_findings_answered),
    "changes": EvidenceItem("changes since the previous version", "changes"),
    "methods": EvidenceItem("methods and their limits", "methods"),
    "settings": EvidenceItem("settings, seeds, versions and fingerprints", "settings"),
}


def read_framework(name: str, folder: Path) -> FrameworkSpec:
    """One of the product's frameworks by its key, or the user's own by the path of its .toml file."""
    shipped = {path.stem: path for path in sorted((TEMPLATES / "frameworks").glob("*.toml"))}
    if not name.endswith(".toml") and name not in shipped:
        raise InputError(
            f'report.frameworks: there is no framework "{name}". {suggestion(name, shipped)} '
            "For your own, give the path of its .toml file."
        )
    path = shipped.get(name, folder / name)
    framework = parse_settings(FrameworkSpec, read_toml(path), path.name)
    refuse_if_any(
        f'{path.name}: the clause on "{clause.topic}" names the unknown evidence "{key}". {suggestion(key, ITEMS)}'
        for clause in framework.clauses
        for key in clause.evidence
        if key not in ITEMS
    )
    return framework


def index_of(key: str, framework: FrameworkSpec, evidence: Evidence) -> RegulatoryIndex:
    clauses = []
    for clause in framework.clauses:
        items = [ITEMS[name] for name in clause.evidence]
        held = tuple(item.pointer(evidence) for item in items if item.held(evidence))
        gaps = (*(item.gap(evidence) for item in items if not item.held(evidence)), *clause.elsewhere)
        clauses.append(Clause(reference=clause.reference, topic=clause.topic, evidence=held, gaps=gaps))
    return RegulatoryIndex(key=key, title=framework.title, scope=framework.scope, clauses=tuple(clauses))


def indexes_of(spec: Spec, folder: Path, evidence: Evidence) -> Iterator[RegulatoryIndex]:
    for name in dict.fromkeys(spec.report.frameworks):
        yield index_of(Path(name).stem, read_framework(name, folder), evidence)


def indexes(study: Study) -> Iterator[RegulatoryIndex]:
    return indexes_of(study.spec, study.folder, study.evidence)
