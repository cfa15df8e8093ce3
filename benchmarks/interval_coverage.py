"""How often the 95% intervals cover the truth: on simulated portfolios, on real books, and by kind of claim size.

XAIREPORT_REFERENCE_DATA=... python benchmarks/interval_coverage.py [--runs 1000] [simulated] [books] [tails]
"""

import argparse
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
from books import BOOKS
from measure import print_table, reference_folder
from populations import FAMILIES, draw, mean_of, scored
from scipy import stats

from xaireport.analysis.accuracy import calibration
from xaireport.analysis.accuracy.comparison import compare
from xaireport.analysis.accuracy.performance import performance
from xaireport.analysis.uncertainty.cells import CellSummer, cell_statistics
from xaireport.data.family import Family
from xaireport.data.features import Schema
from xaireport.data.sample import Sample, Scored
from xaireport.demo import demo_data
from xaireport.evidence.estimates import METRICS
from xaireport.evidence.wording import is_defined

TRUTH_ROWS = 4_000_000
BOOK_TRUTH_ROWS, BOOK_EVENTS = 1_000_000, 2_000
CLAIMS = (100, 2_000, 50_000)
BY_CELL = "Actual / expected of a band of predictions"


def figures(subject, challenger, constant):
    """Each figure's (value, lower, upper)."""
    estimates = {METRICS[name][0]: each for name, each in performance(subject, constant).metrics.items()}
    comparison = compare(subject, challenger, constant)
    estimates["Paired difference in deviance"] = comparison.deviance
    estimates["Paired difference in Gini"] = comparison.gini
    fine = calibration.fine_sums(subject, calibration.fine_bins(subject))
    estimates["Calibration slope"] = calibration.calibration_slope(fine)
    return {name: (each.value, each.lower, each.upper) for name, each in estimates.items()}, fine


def print_coverage(columns):
    """`columns` maps each heading to the share of covering intervals by figure."""
    names = dict.fromkeys(name for each in columns.values() for name in each)
    rows = [[name, *(f"{each[name]:.1%}" if name in each else "" for each in columns.values())] for name in names]
    print_table(["Figure", *columns], rows)


def simulated_figures(family, rows, rng):
    """For the true model, whose challenger lacks one effect."""
    frame = draw(family, rows, rng)
    subject = scored(family, frame)
    found, _ = figures(
        subject, replace(subject, predicted=mean_of(family, frame, (1, 0, 1))), FAMILIES[family].mean
    )
    tenth = cell_statistics(CellSummer(subject)((frame["x1"].to_numpy() > -1.28).astype(np.int64), 2)).iloc[0]
    return found | {
        "Actual / expected of a tenth of the rows": (tenth.actual_to_expected, tenth.lower, tenth.upper)
    }


def simulated_coverage(family, runs):
    rng, covered = np.random.default_rng(0), defaultdict(int)
    truth = simulated_figures(family, TRUTH_ROWS, rng)
    for _ in range(runs):
        for name, (_, lower, upper) in simulated_figures(family, FAMILIES[family].rows, rng).items():
            if is_defined(truth[name][0]):
                covered[name] += lower <= truth[name][0] <= upper
    return {name: count / runs for name, count in covered.items()}


def simulated(runs):
    print_coverage({family.capitalize(): simulated_coverage(family, runs) for family in FAMILIES})


def sample_of(family, y, weight, group):
    family = Family.named(family, 1.5 if family == "tweedie" else None)
    return Sample("test", Schema(()), family, np.empty((len(y), 0)), y, weight, pd.util.hash_array(group))


def book_models(book, rows, rng):
    """The true model on drawn rows, and a challenger that lacks its strongest effect."""
    frame = book.draw(rows, rng)
    typical = book.source().table[book.strongest].iloc[::100].mean()
    group = frame["customer"].to_numpy() + rng.integers(2**40)
    sample = sample_of(book.family, frame["y"].to_numpy(float), frame["weight"].to_numpy(float), group)
    return Scored("true", sample, book.true_mean(frame)), Scored(
        "without", sample, book.true_mean(frame.assign(**{book.strongest: typical}))
    )


def book_truth(book, rng):
    """The figures' true values, and the constant.

    Even a million rows leave noise under heavy tails. So outcomes are replaced by their means wherever a figure is
    linear in them, which is everywhere but in a part of the losses that large amounts hardly move.
    """
    subject, challenger = book_models(book, BOOK_TRUTH_ROWS, rng)
    sample, mean = subject.sample, subject.predicted
    exact, constant = replace(sample, y=mean), sample.mean(mean)
    found, _ = figures(replace(subject, sample=exact), replace(challenger, sample=exact), constant)
    truth = {name: value for name, (value, _, _) in found.items()}
    deviance, power = sample.deviance(mean), sample.family.power
    if power and power > 1:
        deviance -= sample.mean(2 * mean ** (1 - power) / (power - 1) * (sample.y - mean))
    gain = exact.deviance(np.full(len(mean), constant))
    return truth | {METRICS["deviance"][0]: deviance, METRICS["pseudo_r2"][0]: gain / (deviance + gain)}, constant


def book_coverage(book, runs):
    rng, covered = np.random.default_rng(0), defaultdict(float)
    (truth, constant), rows = book_truth(book, rng), book.rows_for(BOOK_EVENTS)
    for _ in range(runs):
        found, fine = figures(*book_models(book, rows, rng), constant)
        for name, (_, lower, upper) in found.items():
            covered[name] += lower is not None and lower <= truth[name] <= upper
        bands = cell_statistics(fine.merged(calibration.bands_of(fine)))
        covered[BY_CELL] += np.mean((bands.lower <= 1) & (bands.upper >= 1))
    return {name: count / runs for name, count in covered.items()}


def books(runs):
    print_coverage({name: book_coverage(book, runs // 2) for name, book in BOOKS.items()})


def claim_sizes():
    """Pools of claim sizes to draw from, and distributions."""
    australian, costs = pd.read_parquet(reference_folder() / "data_car.parquet"), demo_data()["cost"]
    pools = {
        "French motor": BOOKS["French severity"].source().claim_sizes,
        "Belgian motor": BOOKS["Belgian severity"].source().claim_sizes,
        "Australian motor": australian["claimcst0"][australian["numclaims"] == 1].to_numpy(),
        "Medical costs of the demo": costs[costs > 0].to_numpy(),
    }
    shapes = {f"Pareto, index {index}": stats.pareto(index) for index in (1.1, 1.5, 3)}
    shapes |= {f"Lognormal, σ = {sigma}": stats.lognorm(sigma) for sigma in (1, 2)}
    shapes["Gamma, shape 2"] = stats.gamma(2)
    return {
        name: (lambda count, rng, pool=pool: rng.choice(pool, count), pool.mean()) for name, pool in pools.items()
    } | {
        name: (lambda count, rng, shape=shape: shape.rvs(count, random_state=rng), shape.mean())
        for name, shape in shapes.items()
    }


def tail_cell(sizes, mean, claims, runs):
    """The coverage of the true mean, then how often the interval excludes half of it, and three times it."""
    rng, group, ends = np.random.default_rng(0), np.arange(claims), []
    for _ in range(runs):
        sample = sample_of("gamma", sizes(claims, rng), np.ones(claims), group)
        level = cell_statistics(CellSummer(Scored("true", sample, np.full(claims, mean))).whole())
        ends.append((level.lower[0], level.upper[0]))
    lower, upper = np.array(ends).T
    return f"{np.mean((lower <= 1) & (upper >= 1)):.1%} / {np.mean(lower > 1 / 2):.0%} / {np.mean(upper < 3):.0%}"


def tails(runs):
    lines = (
        [name, *(tail_cell(*kind, claims, runs // 2) for claims in CLAIMS)] for name, kind in claim_sizes().items()
    )
    print_table(["Claim sizes", *(f"{claims:,} claims" for claims in CLAIMS)], lines)


def main():
    tables = {table.__name__: table for table in (simulated, books, tails)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="the books and the tails get half as many")
    parser.add_argument("tables", nargs="*", help=f"only these of {', '.join(tables)}")
    arguments = parser.parse_args()
    for name in arguments.tables or tables:
        tables[name](arguments.runs)
        print()


if __name__ == "__main__":
    main()
