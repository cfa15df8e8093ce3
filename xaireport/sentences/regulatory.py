"""The regulatory index."""

from collections import Counter

from xaireport.evidence.governance import RegulatoryIndex
from xaireport.evidence.wording import counted, in_words


def conclusion(indexes: list[RegulatoryIndex]) -> str:
    counts: Counter[str] = Counter(clause.coverage for index in indexes for clause in index.clauses)
    lacking = {"partial": "part of the evidence on", "gap": "none on"}
    held = [f"evidence on {counts['indexed']}"]
    held += [f"{words} {counts[key]}" for key, words in lacking.items() if counts[key]]
    return (
        f"Of {counted(counts.total(), 'topic')} in {counted(len(indexes), 'framework')}, this report holds "
        f"{in_words(held)}. The index says where to look. It does not say that a clause is met."
    )
