"""When the tests of the level call for action within 24 periods, on counts alone.

It leaves out the rows and the other checks, and so affords thousands of histories.

python benchmarks/level_chance.py
"""

import numpy as np
from measure import print_table
from scipy.special import ndtri

from xaireport.checks.cumulative import LEVELS
from xaireport.checks.register import CHECKS, significance
from xaireport.monitoring.sequential import Null, Series, drifting_level, shifted_level, start_weights

PERIODS, RUNS = 24, 20_000


def first_calls(levels, events, fitted_on, rng):
    """When each history is called, or infinity. `levels` holds its true A/E, by period and history."""
    least, positions = CHECKS["global-bias"].rule.warn, np.arange(len(levels))
    base = np.full(levels.shape, float(events))
    series = Series(positions, positions, rng.poisson(levels * events) - base, base, base, base, base, True)
    steps, drift = (each(least, 1 / fitted_on) for each in (shifted_level, drifting_level))
    own = series.total / base
    limits = -ndtri(significance("global-bias") / (positions[:, None] + 1) ** 3 / 2) / np.sqrt(events)
    found = (np.abs(series.steadied(own)) > limits) & (np.abs(own) >= least)
    for end in range(2, len(levels) + 1):
        errors, weights = Null().errors(series[:end]), start_weights(positions[:end])[:, None]
        sudden, gradual = (weights * np.exp(np.minimum(each(errors), 100)) for each in (steps, drift))
        size = np.take_along_axis(errors.found, sudden.argmax(axis=0)[None], axis=0)[0]
        found[end - 1] |= ((sudden + gradual).sum(axis=0) >= 1 / LEVELS["cumulative-level"]) & (
            np.abs(size) >= least
        )
    return np.where(found.any(axis=0), found.argmax(axis=0) + 1, np.inf)


def called(levels, events, fitted_on, rng):
    return np.isfinite(first_calls(levels, events, fitted_on, rng))


def false_calls(events, fitted_on, runs, rng):
    """The share that is called, of stable histories whose model has the error of a fit on that many events."""
    levels = 1 + rng.normal(size=runs) / np.sqrt(fitted_on)
    return called(np.tile(levels, (PERIODS, 1)), events, fitted_on, rng).mean()


def drift_calls(events, fitted_on, runs, rng):
    """The periods in which a level that rises by 1% a period is called."""
    return first_calls(np.tile(1 + np.arange(1, PERIODS + 1)[:, None] / 100, runs), events, fitted_on, rng)


def main():
    rng = np.random.default_rng(0)

    def row(events, fitted_on):
        shares = [false_calls(events, fitted_on, RUNS, rng)]
        shares += [called(np.full((8, RUNS), level), events, fitted_on, rng).mean() for level in (1.15, 0.85)]
        drift = np.median(drift_calls(events, fitted_on, RUNS // 10, rng))
        return [f"{events:,}", f"{fitted_on:,}", *(f"{each:.1%}" for each in shares), f"{drift:.0f}"]

    books = [(150, 2_000), (150, 4_000), (150, 8_000), (150, 100_000), (600, 2_000), (600, 8_000)]
    titles = ["Events a period", "Fitted on", "Stable: called", "Up 15%: within 8", "Down 15%", "Drift: median"]
    print_table(titles, (row(*x) for x in books))


if __name__ == "__main__":
    main()
