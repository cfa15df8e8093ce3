"""What the benchmarks of error rates share: their options, their books, and repeats spread over processes."""

import argparse
import multiprocessing
import os
import sys
from collections import Counter, defaultdict

from audits import Simulated
from books import BOOKS
from threadpoolctl import threadpool_limits

SIMULATED = {
    family.capitalize(): Simulated(family) for family in ("poisson", "gamma", "binomial", "tweedie", "gaussian")
}
ALL_BOOKS = SIMULATED | BOOKS
EVENTS = 2_000
"""About how many claims or defaults the test rows of a real book hold, unless a table says otherwise."""


def options(description, books=ALL_BOOKS):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of runs")
    parser.add_argument(
        "--jobs", type=int, default=os.cpu_count(), help="processes; the figures do not depend on it"
    )
    parser.add_argument("--books", nargs="+", choices=books, metavar="BOOK", help="only these families or books")
    return parser


def chosen(names, arguments):
    """Those of the books that were asked for, or else those that can be read."""
    if arguments.books:
        return [name for name in names if name in arguments.books]
    if set(names) & set(BOOKS) and not os.environ.get("XAIREPORT_REFERENCE_DATA"):
        print("The real books are left out. Set XAIREPORT_REFERENCE_DATA to their folder.", file=sys.stderr)
        return [name for name in names if name not in BOOKS]
    return list(names)


def scaled(runs, arguments):
    return max(1, round(runs * arguments.scale))


def tally(work, runs, jobs):
    """For each cell of `runs`, how often each item is in `work(*cell, run)` over that many runs."""
    tasks = [(*cell, run) for cell, count in runs.items() for run in range(count)]
    with multiprocessing.Pool(jobs, threadpool_limits, (1,)) as pool:
        answers = pool.starmap(work, tasks, chunksize=1)
    counts = defaultdict(Counter)
    for task, answer in zip(tasks, answers, strict=True):
        counts[task[:-1]].update(answer)
    return counts
