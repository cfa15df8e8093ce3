"""What a model's points mean, and what can be judged if nobody has said."""

from xaireport.evidence.document import Evidence
from xaireport.evidence.scaling import ScoreScale, ranks_only


def without_scaling(evidence: Evidence) -> str:
    """What is and is not judged of a subject that only ranks; empty for any other."""
    if not ranks_only(evidence):
        return ""
    if (scale := evidence.find(ScoreScale, model=evidence.subject)) and scale.scaling.of == "grades":
        return (
            "The grades have no PDs. Their ranking, order, concentration and migration can be judged, and their "
            "level and calibration cannot. Where this report shows a probability for them, that comes from a "
            "logistic curve fitted to their order in the audit, and is no claim of the rating system."
        )
    return (
        f"{evidence.subject} gives points and no probabilities. Its ranking, its stability, its variables and the "
        "decisions at a cut-off can be judged. Its level and its calibration cannot: those tests need the scaling, "
        "under points in the settings. Where this report shows a probability for it, that comes from a logistic "
        "curve fitted to the points in the audit. It serves to explain the score, and is no claim of the model."
    )


def borrowed_scale(evidence: Evidence) -> str:
    """For a section that explains a subject that only ranks: whose probabilities it shows. Empty for any other."""
    if not ranks_only(evidence):
        return ""
    return (
        f"{evidence.subject} states no probabilities. Those in this section, and the deviances, come from a curve "
        "fitted to its scores in the audit, and say nothing of its calibration."
    )
