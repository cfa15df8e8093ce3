"""The check of a fraction's estimates, pool by pool."""

import numpy as np

from xaireport.checks.context import CheckContext, one_per_sample
from xaireport.checks.definition import Basis, Tested, check
from xaireport.evidence.findings import RAISED, Finding
from xaireport.evidence.pools import PoolTable
from xaireport.evidence.wording import in_words, on_sample, percent

_HEAVY_SHARE = 0.05
"""The check passes only if it rules out a grave excess in every pool with this share of the weight."""


@check(
    "pool-estimate",
    "Estimates of the pools",
    Tested("excess of a pool's realised value over its estimate", warn=0.05, fail=0.15),
    audit=Basis(("pools",), "pools"),
    monitoring=Basis(("pools",), "pools"),
    applies=lambda evidence: evidence.holds("pool_table"),
)
def pool_estimate(context: CheckContext) -> list[Finding]:
    tables = [each for each in context.need_all(PoolTable) if each.sample != "train"]
    findings, tests = [], sum(len(each.pools) - 1 for each in tables)
    for table in tables:
        pools = table.pools[:-1]
        excess = pools.observed - pools.estimated
        one_sided = np.where(excess > 0, pools.p_value / 2, 1 - pools.p_value / 2)
        material = [context.rule.is_material(each) for each in excess]
        pools = pools.assign(excess=excess, chance=np.minimum(1, tests * one_sided), material=material)
        sure = pools[pools.material & (pools.chance <= context.level)].sort_values("excess", ascending=False)
        named = sure if len(sure) else pools.sort_values(["material", "p_value"], ascending=[False, True])[:1]
        worst = (pools.upper - pools.estimated)[pools.weight >= _HEAVY_SHARE * pools.weight.sum()].max()
        value, p_value = max(0.0, named.excess.max()), named.chance.min()
        status = context.status(value, p_value, worst)
        places = in_words(
            (
                f"{each.pool} realised {percent(each.observed)} against {percent(each.estimated)}"
                for each in named.itertuples()
            ),
            3,
        )
        message = f"No pool's estimate is shown to be too low {on_sample(table.sample)}."
        if status in RAISED or named.material.any():
            message = f"Estimates fall short {on_sample(table.sample)}: pool {places}."
        about = context.about_sample(table.sample)
        advice = "Raise the estimates of these pools, or add a margin of conservatism."
        findings.append(
            context.finding(status, message, value, about=about, p_value=p_value, recommendation=advice)
        )
    return one_per_sample(findings)
