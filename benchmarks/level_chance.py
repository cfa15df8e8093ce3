"""The chance that the tests of the level call for action within 24 periods, on counts alone.

It leaves out the rows and the other checks, and so affords thousands of histories.

python benchmarks/level_chance.py
"""

import numpy as np
from measure import print_table
from scipy.special import ndtri

from xaireport.checks.cumulative import LEVELS
from xaireport.checks.register import CHECKS, significance
from xaireport.monitoring.sequential import Errors, Null, Series, shifted_level, start_weights

PERIODS, RUNS = 24, 20_000


def called(levels, events, fitted_on, rng):
    """Whether each history is called. `levels` holds its true A/E, by period and history."""
    least, positions = CHECKS["global-bias"].rule.warn, np.arange(len(levels))
    base = np.full(levels.shape, float(events))
    series = Series(positions, positions, rng.poisson(levels * events) - base, base, base, base, base, True)
    log_ratios, own = shifted_level(least, 1 / fitted_on), series.total / base
    limits = -ndtri(significance("global-bias") / (positions[:, None] + 1) ** 3 / 2) / np.sqrt(events)
    found = ((np.abs(series.steadied(own)) > limits) & (np.abs(own) >= least)).any(axis=0)
    for end in range(2, len(levels) + 1):
        errors = Null().errors(series[:end])
        stacked = Errors(*(each.reshape(-1, 1) for each in vars(errors).values()))
        weighted = log_ratios(stacked).reshape(end, -1) + np.log(start_weights(positions[:end]))[:, None]
        size = np.take_along_axis(errors.found, weighted.argmax(axis=0)[None], axis=0)[0]
        found |= (np.exp(weighted).sum(axis=0) >= 1 / LEVELS["cumulative-level"]) & (np.abs(size) >= least)
    return found


def false_calls(events, fitted_on, runs, rng):
    """The share that is called, of stable histories whose model has the error of a fit on that many events."""
    levels = 1 + rng.normal(size=runs) / np.sqrt(fitted_on)
    return called(np.tile(levels, (PERIODS, 1)), events, fitted_on, rng).mean()


def main():
    rng = np.random.default_rng(0)

    def row(events, fitted_on):
        found = called(np.full((8, RUNS), 1.15), events, fitted_on, rng).mean()
        return [f"{events:,}", f"{fitted_on:,}", f"{false_calls(events, fitted_on, RUNS, rng):.1%}", f"{found:.1%}"]

    books = [(150, 2_000), (150, 4_000), (150, 8_000), (150, 100_000), (600, 2_000), (600, 8_000)]
    print_table(["Events a period", "Fitted on", "Stable: called", "Up 15%: within 8"], (row(*x) for x in books))


if __name__ == "__main__":
    main()
