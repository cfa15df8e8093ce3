"""The terms that the user has struck out, and those that would say the same in other words."""

from collections.abc import Collection, Sequence

import numpy as np

from xaireport import budgets
from xaireport.advisor.terms import CandidateTerm
from xaireport.arrays import FloatArray
from xaireport.data.sample import Sample
from xaireport.errors import InputError
from xaireport.models.linear.base import Term
from xaireport.models.linear.formula import terms_of

ALIKE = 0.7
"""The correlation from which two terms say the same, beside the main effects that the GLM has."""


def source_of(term: Term) -> str:
    """The term as a formula spells it, or else its name."""
    return getattr(term, "source", term.name)


class Rejections:
    """`texts` are terms as in glm_suggestions.csv. Those of the starting GLM are rejected drops, and `kept`."""

    def __init__(self, texts: Sequence[str], start: Sequence[Term], train: Sample) -> None:
        self._schema, self._start = train.schema, start
        self._X = train.X[:: -(-len(train) // budgets.ADVISOR_REJECTION_ROWS)]
        own = {name: term for term in start for name in (term.name, source_of(term))}
        self.kept = {own[text.strip()] for text in texts if text.strip() in own}
        self._struck: list[Term] = []
        for text in (text for text in texts if text.strip() not in own):
            try:
                written = terms_of(text, train)
            except InputError as error:
                raise InputError(
                    f'advisor.reject: "{text:.100}" is not a term. Copy it from the column "term" of '
                    f"glm_suggestions.csv. {error}"
                ) from error
            self.kept |= {own[term.source] for term in written[:1] if term.source in own}
            self._struck += [term for term in written if term.source not in own]
        self._verdicts: dict[CandidateTerm, bool] = {}

    def names(self, features: Collection[int]) -> bool:
        """Whether a term of just these features is struck out, which bars their merges, classes and adjustments."""
        named = [*self._struck, *self.kept]
        return any({*term.columns(self._schema)} == {*features} for term in named)

    def bars(self, term: CandidateTerm) -> bool:
        if term not in self._verdicts:
            related = (each for each in self._struck if {*each.columns(self._schema)} <= {*term.features})
            self._verdicts[term] = any(self._is_alike(term, each) for each in related)
        return self._verdicts[term]

    def _is_alike(self, term: CandidateTerm, struck: Term) -> bool:
        mains = [each for each in self._start if each.columns(self._schema) in [(j,) for j in term.features]]
        basis = _centred(np.column_stack([self._X[:, :0], *(each.design(self._schema, self._X) for each in mains)]))
        both = _centred(np.column_stack([term.at(self._X), struck.design(self._schema, self._X)]))
        left = both - basis @ np.linalg.lstsq(basis, both)[0]
        sizes = np.linalg.norm(left, axis=0)
        return bool(np.any((np.abs(left[:, 0] @ left[:, 1:]) > ALIKE * sizes[0] * sizes[1:]) & (sizes[1:] > 1e-6)))


def _centred(columns: FloatArray) -> FloatArray:
    columns = columns - columns.mean(axis=0)
    return columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
