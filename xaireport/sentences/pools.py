"""The back-tests of a fraction, by pool."""

from collections.abc import Sequence

from xaireport.evidence.pools import Pools, PoolTable
from xaireport.evidence.wording import in_words, on_sample, percent
from xaireport.sentences.grades import by_sample, held_out, lights_in_words, thresholds
from xaireport.sentences.phrases import paragraph


def headline(tables: Sequence[PoolTable]) -> str:
    """One sentence on the traffic lights of the held-out samples."""
    parts = {
        each.sample: lights_in_words(list(each.pools.pool[:-1]), lights[:-1], "pool", lights[-1])
        for each in held_out(tables)
        for lights in [list(each.pools.light)]
    }
    return f"By the t-test of the estimates, {by_sample(parts)}." if parts else ""


def conclusion(tables: Sequence[PoolTable]) -> str:
    levels = [
        f"{percent(whole.observed)} against an estimate of {percent(whole.estimated)} {on_sample(table.sample)}"
        for table in tables
        if table.sample != "train"
        for whole in [table.pools.iloc[-1]]
    ]
    return paragraph(f"The realised mean is {in_words(levels)}.", headline(tables))


def how_to_read(pools: Pools) -> str:
    by = f"weighted by {pools.amount}" if pools.amount else "with the rows' weights as exposures"
    return paragraph(
        f"A small p-value means that the estimate is too low: {thresholds(pools.lights)}.",
        "This is the supervisor's test, one pool at a time, so among many pools some turn amber by chance.",
        f"The shortfall is the share of the realised loss that the estimates do not cover, {by}.",
        "Thin pools are joined to their neighbours.",
    )
