"""The engines against the fastest peer for each piece of work, warm, in one run and with equal results.

    python benchmarks/engines.py [motor xgboost lightgbm forest glm network] [--work pd h] [--small] [--share 0.1]

A peer that fails, is stopped or gives other numbers is named on standard error and not counted. If no peer that
ran agrees with us, the run stops.
"""

import argparse
import signal
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
import pandas as pd
import shap
from engine_subjects import SUBJECTS, Subject
from measure import print_table, timed
from model_diagnostics.xai import compute_partial_dependence, compute_permutation_importance
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.inspection import partial_dependence, permutation_importance
from woodelf import WoodelfExplainer
from woodelf.pdp import woodelf_fast_pdp

from xaireport.analysis.attribution.shap import shap_values
from xaireport.analysis.feature_importance.importance import permutation_importance as our_permutation_importance
from xaireport.data.sample import Sample

GRID_POINTS = 49
PAIRED_FEATURES = 7
LONGEST_SECONDS = 120


@dataclass(frozen=True)
class Work:
    """`tolerance` is relative to the largest value; some peers compute in single precision.

    A peer in `shortened` does only that many of the first rows, and its time, linear in the rows, is scaled up.
    """

    title: str
    ours: Callable[[], np.ndarray]
    peers: dict[str, Callable[[], np.ndarray]]
    tolerance: float = 1e-4
    shortened: dict[str, int] = field(default_factory=dict)


class Wrapped(RegressorMixin, BaseEstimator):
    """A function as a fitted estimator, for scikit-learn's inspection tools."""

    def __init__(self, function: Callable) -> None:
        self.function = function

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Wrapped":
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.function(X)


def first(subject: Subject, count: int, skip: int = 0) -> tuple[Sample, np.ndarray]:
    """Rows for us and for the peers, of equal weight: not every peer takes weights."""
    rows = np.arange(skip, skip + count)
    return replace(subject.test.take(rows), weight=np.ones(count)), subject.numbers[rows]


def named(subject: Subject, numbers: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(numbers, columns=subject.test.schema.names)


def prediction(subject: Subject, count: int) -> Work:
    peers = {subject.library: lambda: subject.predict(subject.numbers[:count])}
    return Work(f"Predict {count:,} rows", lambda: subject.engine.predict(subject.test.X[:count]), peers)


def permutation(subject: Subject, count: int) -> Work:
    sample, X, engine = subject.test.take(np.arange(count)), subject.numbers[:count], subject.engine

    def predict(rows: np.ndarray) -> np.ndarray:
        return engine.on_scale(subject.predict(rows), "response").astype(float)

    def deviance(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
        return sample.family.deviance(np.asarray(y), np.asarray(predicted), np.asarray(weights))

    def by_scikit_learn() -> np.ndarray:
        def score(model: Wrapped, rows: np.ndarray, y: np.ndarray) -> float:
            return -deviance(y, model.predict(rows), sample.weight)

        found = permutation_importance(Wrapped(predict), X, sample.y, scoring=score, n_repeats=4, random_state=0)
        return found.importances_mean

    def by_model_diagnostics() -> np.ndarray:
        found = compute_permutation_importance(predict, X, sample.y, None, deviance, sample.weight, 4, count, rng=0)
        return found["difference_mean"].to_numpy()[np.argsort([int(name) for name in found["feature"]])]

    noise = our_permutation_importance(engine, sample, 0, 4)[0]
    return Work(
        f"Permutation importance, {count:,} rows, 4 repeats",
        lambda: np.array(our_permutation_importance(engine, sample, 0, 4)[0].values),
        {"scikit-learn": by_scikit_learn, "model-diagnostics": by_model_diagnostics},
        # Each tool draws its own shuffles, so they agree within noise only.
        tolerance=max(0.1, 5 * np.max(noise.std_errors) / np.abs(noise.values).max()),
    )


def dependence(subject: Subject, count: int) -> Work:
    sample, X = first(subject, count)
    # A grid is given as rows, since we and the peers may number the levels differently.
    grids = []
    for column in X.T:
        values, rows = np.unique(column, return_index=True)
        # Missing comes last, and is a point only in a column that holds nothing else.
        rows = rows[: max(1, np.count_nonzero(~np.isnan(values)))]
        grids.append(rows[np.unique(np.linspace(0, len(rows) - 1, GRID_POINTS).astype(int))])

    def curves(curve: Callable[[int, np.ndarray], np.ndarray]) -> Callable[[], np.ndarray]:
        return lambda: np.concatenate([curve(j, rows) for j, rows in enumerate(grids)])

    def ours() -> np.ndarray:
        # An engine may remember a background, which must not carry over from one timing to the next.
        fresh = replace(sample)
        return curves(lambda j, rows: subject.engine.partial_dependence(fresh, (j,), fresh.X[rows, j, None]))()

    def by_scikit_learn(j: int, rows: np.ndarray) -> np.ndarray:
        found = partial_dependence(Wrapped(subject.predict), X, [j], custom_values={j: X[rows, j]}, method="brute")
        return found["average"][0]

    def by_woodelf() -> np.ndarray:
        points = named(
            subject, np.column_stack([np.resize(X[rows, j], GRID_POINTS) for j, rows in enumerate(grids)])
        )
        found = woodelf_fast_pdp(subject.fitted, points, named(subject, X), verbose=False)
        return curves(lambda j, rows: found[points.columns[j]][: len(rows)])() + subject.predict(X).mean()

    peers = {
        "scikit-learn": curves(by_scikit_learn),
        "model-diagnostics": curves(
            lambda j, rows: compute_partial_dependence(subject.predict, X, j, X[rows, j], n_max=count)
        ),
    }
    return Work(
        f"PD of all features, {count:,} rows, {GRID_POINTS} points",
        ours,
        peers | ({"Woodelf": by_woodelf} if "Woodelf" in subject.explainers else {}),
    )


def pairwise_h(subject: Subject, count: int) -> Work:
    sample, X = first(subject, count)
    features = range(min(X.shape[1], PAIRED_FEATURES))
    pairs = list(combinations(features, 2))
    subsets = [(j,) for j in features] + pairs

    def strengths(effects: np.ndarray) -> np.ndarray:
        centred = effects - effects.mean(axis=1, keepdims=True)
        joint = zip(pairs, centred[len(features) :], strict=True)
        return np.array([np.sqrt(np.mean((both - centred[j] - centred[k]) ** 2)) for (j, k), both in joint])

    def stacked(columns: tuple[int, ...]) -> np.ndarray:
        points, point_of = np.unique(X[:, columns], axis=0, return_inverse=True)
        _, kept, copies = np.unique(np.delete(X, columns, axis=1), axis=0, return_index=True, return_counts=True)
        hybrids = np.tile(X[kept], (len(points), 1))
        hybrids[:, columns] = points.repeat(len(kept), axis=0)
        return (subject.predict(hybrids).reshape(len(points), -1) @ copies / count)[point_of]

    return Work(
        f"Pairwise H, {len(pairs)} pairs, {count:,} rows",
        lambda: strengths(subject.engine.dependence_at_rows(replace(sample), subsets)),
        {"stacked predictions": lambda: strengths(np.array([stacked(columns) for columns in subsets]))},
    )


def tree_explainers(
    subject: Subject, X: np.ndarray, method: str, background: np.ndarray | None = None, shap_rows: int | None = None
) -> dict:
    """shap and Woodelf. Without a background they read the model beforehand, as our engine has."""

    def explainer(name: str) -> Callable[[], np.ndarray]:
        if name == "Woodelf":
            read = WoodelfExplainer(subject.fitted, None if background is None else named(subject, background))
            return lambda: getattr(read, method)(named(subject, X), verbose=False)
        if background is None:
            paths = shap.TreeExplainer(subject.fitted)
            return lambda: getattr(paths, method)(X[:shap_rows])
        masker = shap.maskers.Independent(background, max_samples=len(background))
        return lambda: shap.TreeExplainer(subject.fitted, masker).shap_values(X[:shap_rows], check_additivity=False)

    return {name: explainer(name) for name in subject.explainers}


def tree_path(subject: Subject, count: int) -> Work:
    sample, X = first(subject, count)
    own = {subject.library: lambda: subject.contributions(X)} if subject.contributions else {}
    peers = own | tree_explainers(subject, X, "shap_values")
    return Work(f"Tree-path SHAP, {count:,} rows", lambda: subject.engine.shap_tree_path(sample.X)[0], peers)


def interventional(subject: Subject, count: int, others: int) -> Work:
    (sample, X), (background, B) = first(subject, count), first(subject, others, count)

    # shap visits every pair of a row and a background row.
    shap_rows = min(count, 40_000 // others)
    if subject.explainers:
        peers = tree_explainers(subject, X, "shap_values", B, shap_rows)
    else:
        all_subsets = shap.explainers.Exact(subject.predict, shap.maskers.Independent(B, others))
        # Its first call compiles.
        all_subsets(X[:1], silent=True)
        peers = {"shap": lambda: all_subsets(X[:shap_rows], silent=True).values}
    return Work(
        f"Interventional SHAP, {count:,} rows on {others:,}",
        lambda: shap_values(subject.engine, sample.X, replace(background), np.random.default_rng(0)).values,
        peers,
        shortened={"shap": shap_rows} if shap_rows < count else {},
    )


def interaction_values(subject: Subject, count: int) -> Work:
    sample, X = first(subject, count)
    own = {subject.library: lambda: subject.interactions(X)} if subject.interactions else {}
    peers = own | tree_explainers(subject, X, "shap_interaction_values")
    return Work(
        f"SHAP interaction values, {count:,} rows", lambda: subject.engine.shap_interactions(sample.X)[0], peers
    )


KINDS = {
    "predict": (prediction, (100,)),
    "permutation": (permutation, (200,)),
    "pd": (dependence, (20,)),
    "h": (pairwise_h, (20,)),
    "path": (tree_path, (5,)),
    "shap": (interventional, (5, 10)),
    "interactions": (interaction_values, (1,)),
}
"""Each kind of work, with its rows at the small size, where the cost of a call outweighs that of the rows."""


def all_work(subject: Subject, kinds: Sequence[str], small: bool, share: float) -> Iterator[Work]:
    """Each kind of work that the subject has, at its own sizes or at the small ones."""
    sizes = subject.sizes
    large = {
        "predict": [(len(subject.test),)],
        "permutation": [(sizes.permutation,)],
        "pd": [(sizes.dependence,)],
        "h": [(sizes.pairs,)],
        "path": [(count,) for count in sizes.path],
        "shap": [sizes.interventional],
        "interactions": [(sizes.interactions,)] * bool(sizes.interactions),
    }
    for kind in kinds:
        work, few = KINDS[kind]
        for counts in [few] if small and large[kind] else large[kind]:
            yield work(subject, *(max(1, round(count * share)) for count in counts))


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Stops a peer that can no longer be the fastest: on deep trees some would take hours."""

    def stop(*_: object) -> None:
        raise TimeoutError(f"stopped after {seconds:.0f} s")

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def compared(work: Work) -> tuple[str, ...]:
    work.ours()
    seconds, ours = timed(work.ours, patience=1)
    agreeing, differing = {}, []
    for name, peer in work.peers.items():
        try:
            with time_limit(min(agreeing.values()) + 2 if agreeing else LONGEST_SECONDS):
                peer_seconds, theirs = timed(peer, patience=1)
        except Exception as error:
            print(f"{work.title}: {name} fails ({type(error).__name__}: {error!s:.80})", file=sys.stderr)
            continue
        if rows := work.shortened.get(name):
            name, peer_seconds = f"{name}, scaled from {rows} rows", peer_seconds * len(ours) / rows
        if (gap := np.abs(theirs - ours[:rows]).max() / np.abs(ours).max()) <= work.tolerance:
            agreeing[name] = peer_seconds
        else:
            differing.append(name)
            print(f"{work.title}: {name} differs by {gap:.2g} of the largest value", file=sys.stderr)
    assert agreeing or not differing, f"{work.title}: no peer agrees"
    if not agreeing:
        return work.title, f"{seconds:.3g}", "none can", "", ""
    fastest = min(agreeing, key=agreeing.__getitem__)
    ratio = agreeing[fastest] / seconds
    return work.title, f"{seconds:.3g}", fastest, f"{agreeing[fastest]:.3g}", f"{ratio:,.{int(ratio < 10)}f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", help=f"any of {', '.join(SUBJECTS)}; by default all")
    parser.add_argument("--work", nargs="+", choices=KINDS, default=list(KINDS), help="by default all")
    parser.add_argument("--small", action="store_true", help="use 1 to 200 rows")
    parser.add_argument("--share", type=float, default=1.0, help="the share of the rows to use, for a quick check")
    given = parser.parse_args()
    if unknown := set(given.models) - set(SUBJECTS):
        parser.error(f"no such model: {', '.join(sorted(unknown))}")
    warnings.simplefilter("ignore")

    def lines() -> Iterator[tuple[str, ...]]:
        for title, build in (SUBJECTS[key] for key in given.models or SUBJECTS):
            subject = build()
            for index, work in enumerate(all_work(subject, given.work, given.small, given.share)):
                yield "" if index else title, *compared(work)

    print_table(("Model", "Work", "Ours, s", "Fastest peer", "Peer, s", "Ratio"), lines())


if __name__ == "__main__":
    main()
