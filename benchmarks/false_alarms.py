"""How often a whole audit of the true mean holds a warning or a failure from a statistical test.

python benchmarks/false_alarms.py [--scale 1.0] [--jobs 2] [--books Poisson "French severity"]
"""

from collections import Counter

import numpy as np
from books import BOOKS
from measure import print_table
from repeats import ALL_BOOKS, EVENTS, SIMULATED, chosen, options, scaled, tally

from xaireport.checks.register import checks_of
from xaireport.randomness import generator

RUNS_BY_ROWS = {2_000: 100, 20_000: 50, 100_000: 10, 500_000: 5}
RUNS_BY_EVENTS = {200: 50, EVENTS: 50}
TESTS = [check.code for check in checks_of("audit") if check.rule.tested]
ANY = "any"


def false_alarms(name, size, run):
    """The codes that one audit raises, and `ANY` if it raises one. `size` counts a simulation's rows, and a real
    book's test events. The challenger is nearly as good, and half the binary audits have a cut-off.
    """
    book = ALL_BOOKS[name]
    rows = book.rows_for(2 * size) if name in BOOKS else size
    rng = generator(run, "false alarms", name.lower(), str(size))
    setup = book.setup(rows, rng)
    middle = setup.frame[book.strongest].mean()
    setup.challengers["rival"] = lambda rows: book.true_mean(
        rows, spread=1 + 0.02 * np.sign(rows[book.strongest].to_numpy() - middle)
    )
    if book.family == "binomial" and run % 2:
        setup.keywords["analysis"] = {"add_challengers": False, "cutoff": 0.15}
        if name in BOOKS:
            # Real sexes differ in their features, so at a cut-off their error rates truly differ: no false alarm.
            setup.frame["sex"] = rng.permutation(setup.frame["sex"])
    codes = {finding.code for finding in setup.scored().findings(TESTS).attention if finding.code in TESTS}
    return codes and {ANY, *codes}


def report(heading, names, runs_by_size, arguments):
    if not (names := chosen(names, arguments)):
        return
    runs = {size: scaled(count, arguments) for size, count in runs_by_size.items()}
    counts = tally(false_alarms, {(name, size): runs[size] for size in runs for name in names}, arguments.jobs)

    def line(size):
        shares = [counts[name, size][ANY] / runs[size] for name in names]
        return [f"{size:,}", runs[size], *(f"{share:.1%}" for share in (*shares, np.mean(shares)))]

    print_table([heading, "Audits of each", *names, "All"], map(line, runs))
    by_code, audits = sum(counts.values(), Counter()), sum(runs.values()) * len(names)
    alarms = by_code.pop(ANY, 0)
    checks = ", ".join(f"`{code}` {count}" for code, count in sorted(by_code.items())) or "none"
    print(
        f"\nIn all, {alarms} of {audits:,} audits ({alarms / audits:.1%}) raised a false alarm. "
        f"By check: {checks}.\n"
    )


def main():
    arguments = options(__doc__).parse_args()
    report("Rows", SIMULATED, RUNS_BY_ROWS, arguments)
    report("Test events", BOOKS, RUNS_BY_EVENTS, arguments)


if __name__ == "__main__":
    main()
