"""How often each planted defect is raised under the right code, and how often its check passes all the same.

The test rows hold about 2,000 events. Each run draws one sound book, and plants every defect in it in turn.

python benchmarks/defects.py [--scale 1.0] [--jobs 2] [--books Poisson "French severity"] [--codes CODE ...]
"""

from collections.abc import Callable
from dataclasses import dataclass

import lightgbm
import numpy as np
import pandas as pd
from audits import TEST_SHARE
from books import BOOKS
from credit_defects import CASES, SOUND, credit_outcome
from defect_plots import ROWS, Plot
from measure import print_table
from repeats import ALL_BOOKS, chosen, options, scaled, tally

SIMULATED_RUNS, REAL_RUNS = 60, 30
CREDIT_RUNS, SOUND_RUNS = 10, 100
WITH_EXPOSURE = ("poisson", "tweedie")


@dataclass(frozen=True)
class Defect:
    """`plant(plot)` gives the audit. The finding must have `code`, and name `about` in its key: a column, or the
    attribute of the book or its traits that names one."""

    words: str
    code: str
    plant: Callable
    about: str = ""
    families: tuple = ("poisson", "gamma", "binomial", "tweedie")


CATALOGUE = []


def defect(words, code, **more):
    return lambda plant: CATALOGUE.append(Defect(words, code, plant, **more))


@defect("Forgotten offset: counts per row taken for rates", "global-bias", families=WITH_EXPOSURE)
def _(plot):
    return plot.too_low(1 / plot.frame["weight"].mean())


@defect("Predictions 15% too high", "global-bias")
def _(plot):
    return plot.too_low(1 / 1.15)


@defect("Predictions half of what they should be", "global-bias")
def _(plot):
    return plot.too_low(2)


@defect("Swapped positive class", "global-bias", families=("binomial",))
def _(plot):
    return plot.audit(model=lambda rows: 1 - plot.book.true_mean(rows))


@defect("Wrong level codes: two levels swapped", "segment-bias", about="factor")
def _(plot):
    factor, levels = plot.book.factor, plot.traits.levels

    def model(rows):
        swapped = rows[factor].cat.rename_categories(dict(zip(levels, levels[::-1], strict=True)))
        return plot.book.true_mean(rows.assign(**{factor: swapped}))

    return plot.audit(model=model)


def a_fifth(plot):
    low, high = plot.quantile("age", 0.51), plot.quantile("age", 0.71)
    return lambda rows: rows["age"].between(low, high, inclusive="left")


@defect("One segment (a fifth of the rows) costs 75% more than predicted", "segment-bias", about="age")
def _(plot):
    return plot.too_low(1.75, a_fifth(plot))


@defect("One segment (a fifth of the rows) costs 50% more than predicted", "segment-bias", about="age")
def _(plot):
    return plot.too_low(1.5, a_fifth(plot))


@defect("A segment of two features (a twelfth of the rows) costs twice as much", "segment-bias")
def _(plot):
    factor, rising, level = plot.book.factor, plot.traits.rising, plot.traits.levels[1]
    values = plot.frame[rising][plot.frame[factor] == level]
    shares = values.value_counts().sort_index(ascending=False).cumsum() / len(plot.frame)
    lowest = (shares - 1 / 12).abs().idxmin()
    return plot.too_low(2, lambda rows: (rows[factor] == level) & (rows[rising] >= lowest))


@defect("Flattened predictions: effects at 60%", "miscalibration")
def _(plot):
    return plot.audit(model=lambda rows: plot.book.true_mean(rows, spread=0.6))


@defect("Exaggerated predictions: effects at 140%", "miscalibration")
def _(plot):
    return plot.audit(model=lambda rows: plot.book.true_mean(rows, spread=1.4))


@defect("Short policies claim at twice the rate", "exposure-bias", families=WITH_EXPOSURE)
def _(plot):
    return plot.with_excess(lambda frame: np.where(frame["weight"] < 0.4, 2, 1))


@defect("Predictions unrelated to the outcome", "no-skill")
def _(plot):
    return plot.audit(model=lambda rows: plot.rng.permutation(plot.book.true_mean(rows)))


@defect("Overfitted boosting: 63 leaves, 40 rounds at rate 0.3", "overfit")
def _(plot):
    features, family = plot.book.features, plot.book.family
    train = plot.frame[plot.frame["split"] == "train"]
    settings = {"num_leaves": 63, "learning_rate": 0.3, "min_data_in_leaf": 5, "verbosity": -1, "num_threads": 1}
    rows = lightgbm.Dataset(train[features], train["y"], weight=train["weight"])
    booster = lightgbm.train(settings | {"objective": "binary" if family == "binomial" else family}, rows, 40)
    return plot.audit(model=lambda rows: booster.predict(rows[features], num_threads=1))


@defect("The strongest feature is left out, and a challenger has it", "challenger-better")
def _(plot):
    book, usual = plot.book, {plot.book.strongest: plot.frame[plot.book.strongest].mean()}
    return plot.audit(model=lambda rows: book.true_mean(rows.assign(**usual)), challengers={"full": book.true_mean})


@defect("Groups across the split: rows drawn at random", "group-leakage")
def _(plot):
    # In some real books each row is a customer, so customers are made of two rows.
    customer = plot.frame["customer"] // (2 if plot.frame["customer"].is_unique else 1)
    split = np.where(plot.rng.random(len(customer)) < TEST_SHARE, "test", "train")
    return plot.audit(plot.frame.assign(customer=customer, split=split))


def copied(plot, one_in):
    """Some of the test rows replaced by training rows under new customers' numbers."""
    test, train = (plot.frame[plot.frame["split"] == name] for name in ("test", "train"))
    copies = train.sample(len(test) // one_in, random_state=plot.rng).assign(split="test")
    copies["customer"] = -1 - np.arange(len(copies))
    return pd.concat([train, test.iloc[len(copies) :], copies], ignore_index=True)


@defect("A fifth of the test rows are copies of training rows", "duplicate-leakage")
def _(plot):
    return plot.audit(copied(plot, 5))


@defect("A tenth of the test rows are copies of training rows", "duplicate-leakage")
def _(plot):
    return plot.audit(copied(plot, 10))


@defect("The same, with no groups named", "duplicate-leakage")
def _(plot):
    return plot.audit(copied(plot, 10), split={"column": "split"})


@defect("A leaking feature: the outcome with 30% noise", "target-leakage", about="reserve")
def _(plot):
    family, noise = plot.book.family, plot.rng.normal(0, 0.3, len(plot.frame))
    total = plot.frame["y"] * (1 if family == "gamma" else plot.frame["weight"])
    return plot.with_feature("reserve", total * np.exp(noise) if family in ("gamma", "tweedie") else total + noise)


@defect(
    "A feature filled in only for a third of the events",
    "target-leakage",
    about="handler",
    families=("binomial", *WITH_EXPOSURE),
)
def _(plot):
    filled = (plot.frame["y"] > 0) & (plot.rng.random(len(plot.frame)) < 1 / 3)
    return plot.with_feature("handler", np.where(filled, plot.rng.integers(1, 9, len(filled)), np.nan))


@defect("Test rows half a standard deviation off in one feature", "sample-shift", about="strongest")
def _(plot):
    values = plot.frame[plot.book.strongest]
    moved = values + 0.5 * values.std() * (plot.frame["split"] == "test")
    return plot.audit(plot.frame.assign(**{plot.book.strongest: moved}))


@defect("Training keeps a third of the rows without an event", "sample-shift", families=("poisson", "binomial"))
def _(plot):
    frame = plot.frame
    return plot.audit(frame[(frame["split"] == "test") | (frame["y"] > 0) | (plot.rng.random(len(frame)) < 1 / 3)])


@defect("A level only in the test rows", "unseen-level", about="factor")
def _(plot):
    factor = plot.book.factor
    new = (plot.frame["split"] == "test") & (plot.rng.random(len(plot.frame)) < 0.02)
    frame = plot.frame.assign(**{factor: plot.frame[factor].cat.add_categories("new").mask(new, "new")})
    return plot.audit(frame, lambda rows: plot.book.true_mean(plot.frame))


@defect("Training lacks the oldest seventh", "extrapolation", about="age")
def _(plot):
    frame = plot.frame
    return plot.audit(frame[(frame["split"] == "test") | (frame["age"] <= plot.quantile("age", 6 / 7))])


@defect("A broken monotone effect: a 15% dip at one level", "monotonicity", about="rising")
def _(plot):
    factor, rising, level = plot.book.factor, plot.traits.rising, plot.traits.levels[0]
    value = plot.quantile(rising, 0.7)
    dipping = plot.too_low(1 / 0.85, lambda rows: (rows[rising] == value) & (rows[factor] == level))
    return plot.audit(model={"model": dipping.model}, columns={rising: {"monotone": "increasing"}})


@defect("Production caps a feature that the model does not", "score-mismatch")
def _(plot):
    book, rising = plot.book, plot.traits.rising
    live = book.true_mean(plot.frame.assign(**{rising: plot.frame[rising].clip(upper=plot.quantile(rising, 0.85))}))
    return plot.audit(
        plot.frame.assign(live=live), {"model": lambda rows: book.true_mean(rows), "production": "live"}
    )


@defect("A protected group costs a third less than predicted", "fairness-gap", about="sex")
def _(plot):
    return plot.with_excess(lambda frame: np.where(frame["sex"] == "f", 2 / 3, 1))


@defect("A proxy: a feature agrees with the attribute in 85% of rows", "proxy", about="sex")
def _(plot):
    return plot.with_feature("job", 1 * ((plot.frame["sex"] == "f") ^ (plot.rng.random(len(plot.frame)) < 0.15)))


def applying(name, codes=None):
    family = ALL_BOOKS[name].family
    return [each for each in CATALOGUE if family in each.families and each.code in (codes or [each.code])]


def outcomes(name, codes, run):
    plot = Plot(name, run)
    return [(each.words, plot.outcome(each)) for each in applying(name, codes)]


def report(names, runs, arguments):
    if not any(applying(name, arguments.codes) for name in names) or not (names := chosen(names, arguments)):
        return
    runs, codes = scaled(runs, arguments), tuple(arguments.codes)
    counts = tally(outcomes, {(name, codes): runs for name in names}, arguments.jobs)

    def cell(each, name):
        shares = (counts[name, codes][each.words, outcome] / runs for outcome in ("raised", "passed"))
        return " / ".join(f"{100 * share:.0f}" for share in shares) if each in applying(name) else ""

    planted = [each for each in CATALOGUE if any(each in applying(name, codes) for name in names)]
    print(f"Percent raised / percent passed, of {runs} audits each:\n")
    lines = ([each.words, f"`{each.code}`", *(cell(each, name) for name in names)] for each in planted)
    print_table(["Defect", "Code", *names], lines)
    print()


def report_credit(arguments):
    """The lender's checks have a book of their own. A rate of false alarms takes more runs than a power does."""
    cases = [words for words, (code, _) in CASES.items() if code in (arguments.codes or [code])]
    if arguments.books or not cases:
        return
    runs = {(words,): scaled(SOUND_RUNS if words in SOUND else CREDIT_RUNS, arguments) for words in cases}
    counts = tally(credit_outcome, runs, arguments.jobs)
    lines = (
        [
            *key,
            f"`{CASES[key[0]][0]}`",
            count,
            *(f"{counts[key][each] / count:.0%}" for each in ("raised", "passed")),
        ]
        for key, count in runs.items()
    )
    print_table(["Book", "Code", "Audits", "Raised", "Passed"], lines)


def main():
    parser = options(__doc__)
    parser.add_argument("--codes", nargs="+", default=[], help="only the defects of these checks")
    arguments = parser.parse_args()
    report(ROWS, SIMULATED_RUNS, arguments)
    report(BOOKS, REAL_RUNS, arguments)
    report_credit(arguments)


if __name__ == "__main__":
    main()
