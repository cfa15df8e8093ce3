"""How often a whole audit of the true mean holds a warning or a failure from a statistical test.

python benchmarks/false_alarms.py [--scale 1.0]
"""

import argparse
from collections import Counter

import numpy as np
from audits import Setup, portfolio, true_mean
from measure import print_table

from xaireport.checks.register import checks_of
from xaireport.randomness import generator

FAMILIES = ("poisson", "gamma", "binomial", "tweedie", "gaussian")
RUNS = {2_000: 200, 20_000: 100, 100_000: 20, 500_000: 10}
TESTS = [check.code for check in checks_of("audit") if check.rule.tested]


def false_alarms(family, rows, run):
    """The codes that one audit raises. Its challenger is nearly as good; half the binary ones have a cut-off."""
    frame = portfolio(family, rows, generator(run, "false alarms", family, str(rows)))
    rival = {"rival": lambda rows: true_mean(family, rows, spread=1 + 0.02 * np.sign(rows["density"].to_numpy()))}
    setup = Setup(family, frame, challengers=rival)
    if family == "binomial" and run % 2:
        setup.keywords["analysis"] = {"add_challengers": False, "cutoff": 0.15}
    return {finding.code for finding in setup.findings(TESTS).attention if finding.code in TESTS}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the number of runs")
    scale, by_code = parser.parse_args().scale, Counter()

    def line(rows, runs):
        alarms = {family: [false_alarms(family, rows, run) for run in range(runs)] for family in FAMILIES}
        by_code.update(code for each in alarms.values() for codes in each for code in codes)
        shares = [np.mean([bool(codes) for codes in each]) for each in alarms.values()]
        return [f"{rows:,}", runs, *(f"{share:.1%}" for share in (*shares, np.mean(shares)))]

    lines = (line(rows, max(1, round(runs * scale))) for rows, runs in RUNS.items())
    print_table(["Rows", "Audits per family", *(family.capitalize() for family in FAMILIES), "All"], lines)
    print("\nBy check:", ", ".join(f"{code} {count}" for code, count in by_code.most_common()) or "none")


if __name__ == "__main__":
    main()
