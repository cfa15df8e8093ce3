"""The values that features take, kept so that a stored GLM can be tabulated later without the rows."""

from collections.abc import Iterable

import numpy as np

from xaireport.analysis.pricing.book import Book
from xaireport.analysis.pricing.tabulation import plain_levels
from xaireport.data.family import Family
from xaireport.data.features import Feature, Schema
from xaireport.data.sample import Sample
from xaireport.evidence.export import Domain, Domains

_NUMBERS, _MIXED_ROWS = 101, 20_000


def domains(book: Book, names: Iterable[str], as_levels: Iterable[str]) -> tuple[Domain, ...]:
    """All values are kept of the numbers that a model reads `as_levels`."""
    found, listed = [], set(as_levels)
    for name in names:
        feature, column = book.schema[name], book[name]
        numbers = (
            np.empty(0) if feature.categorical else column.known if name in listed else column.spread(_NUMBERS)
        )
        numbers = np.union1d(numbers, column.known[column.known % 1 != 0][:1])
        found.append(
            Domain(
                name=name,
                kind=feature.kind,
                levels=plain_levels(feature),
                numbers=numbers.tolist(),
                missing=column.has_missing,
            )
        )
    return tuple(found)


def book_of(stored: Domains) -> Book:
    """Made-up rows in which every stored value occurs, mixed at random."""
    rng, columns = np.random.default_rng(0), []
    count = max([_MIXED_ROWS, *(len(each.levels or each.numbers) + 1 for each in stored.domains)])
    for each in stored.domains:
        values = np.array([*(each.numbers or range(len(each.levels))), *[np.nan] * each.missing], dtype=np.float64)
        columns.append(rng.permutation(np.resize(values, count)))
    schema = Schema(tuple(Feature(each.name, each.kind, each.levels) for each in stored.domains))
    X, groups = np.reshape(columns, (-1, count)).T, np.arange(count, dtype=np.uint64)
    return Book(Sample("all", schema, Family.named("gaussian"), X, np.full(count, np.nan), np.ones(count), groups))
