"""The appendix's tables of GLM coefficients."""

from collections.abc import Sequence

from xaireport.evidence.coefficients import Coefficients
from xaireport.sentences.phrases import paragraph


def coefficients_caption(glm: Coefficients, shown: int) -> str:
    splines = ", without those of splines" if glm.splines else ""
    part = f": {shown} of {len(glm.table):,}{splines}" if shown < len(glm.table) else ""
    return paragraph(
        f"Coefficients of {glm.model}, on the {glm.link} scale{part}. Standard errors: {glm.errors}.",
        glm.after_selection
        and "The p-values are after selection: the terms were chosen on the same rows, so they are too small.",
    )


def coefficients_reading(glms: Sequence[Coefficients]) -> str:
    """The first model's base levels, and the meaning of each mark that occurs in the tables."""
    notes = " ".join(str(note) for glm in glms for note in glm.readable.note)
    bases = [
        f"{feature} {level if len(level) <= 35 else level[:27] + '...'}"
        for feature, level in glms[0].base_levels.items()
    ]
    listed = ", ".join(bases[:8]) + (" and so on" if bases[8:] else "")
    return paragraph(
        bases and f"Levels of {glms[0].model} are measured against {listed}.",
        "separation" in notes
        and "A term marked † separates the outcomes, so it has no finite estimate and is held by a weak prior.",
        "not estimated" in notes
        and "A term is not estimated if it is constant, rests on too few rows, or is explained by the terms "
        "before it.",
        "too few groups" in notes and "A term marked † with no standard error rests on too few groups to have one.",
        not all(glm.groups for glm in glms)
        and "Standard errors that are not said to be cluster-robust treat the rows as independent.",
        "All coefficients are in glm_coefficients.csv.",
    )
