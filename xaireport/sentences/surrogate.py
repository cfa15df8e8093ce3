"""The section on the small tree that imitates the model."""

from xaireport.evidence.surrogate import Surrogate
from xaireport.evidence.wording import is_defined, number, percent, share


def conclusion(tree: Surrogate, weight_word: str) -> str:
    if len(tree.leaves) < 2:
        return (
            f"The tree has no split: the predictions of {tree.model} do not differ between any two sets of ten "
            "rows or more."
        )
    fidelity = percent(max(tree.fidelity, 0), 0) if is_defined(tree.fidelity) else "an undefined share"
    rows = "the test rows" if len(tree.r2) > 1 else "the rows that it was fitted on"
    top = max(tree.leaves, key=lambda leaf: leaf.prediction)
    rule = top.short_rule if len(top.short_rule) <= 245 else top.short_rule[:239] + "…"
    return (
        f"A tree of {len(tree.leaves)} rules reproduces {fidelity} of the variation in the predictions of "
        f"{tree.model} on {rows}. Its highest prediction is {number(top.prediction)}, for the "
        f"{share(top.weight_share)} of the {weight_word} where {rule}."
    )


def caption(tree: Surrogate, weight_word: str) -> str:
    part = f", to its fourth level of {tree.depth}" if tree.depth > 4 else ""
    return (
        f"The surrogate tree, read from left to right{part}. What is predicted: {tree.unit}. Shares are of the "
        f"{weight_word}."
    )
