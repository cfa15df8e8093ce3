import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.shapley_oracle import by_all_orderings, pair_by_formula
from xaireport.analysis.attribution import shapley


def table_game(worth):
    return lambda subsets: worth[:, subsets @ (1 << np.arange(subsets.shape[1]))]


def kernel_estimate(game, players, pairs, rng):
    regression = shapley.KernelRegression(players, pairs, rng)
    return regression.estimate(game(regression.subsets))


def of_sets(worth):
    return lambda subset: worth[0, sum(1 << player for player in subset)]


def smooth_game(players, seed=0):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(players, 6)) * 3 / np.sqrt(players), rng.normal(size=6)
    return (np.tanh(shapley.all_subsets(players) @ first) @ second)[None]


@given(st.integers(1, 6), st.integers(0, 1000))
def test_exact_values_are_the_mean_gain_over_all_orderings(players, seed):
    worth = np.random.default_rng(seed).normal(size=(1, 2**players))
    assert shapley.exact_values(worth)[0] == pytest.approx(by_all_orderings(of_sets(worth), range(players)))


@given(st.integers(2, 6), st.integers(0, 1000))
def test_interaction_values_follow_the_formula_and_sum_to_the_shapley_values(players, seed):
    worth = np.random.default_rng(seed).normal(size=(1, 2**players))
    values = shapley.exact_interactions(worth)[0]
    assert values[0, -1] == pytest.approx(pair_by_formula(of_sets(worth), range(players), 0, players - 1))
    assert values == pytest.approx(values.T)
    assert values.sum(axis=1) == pytest.approx(shapley.exact_values(worth)[0])


@pytest.mark.parametrize("players", [4, 5, 6, 9])
def test_the_kernel_regression_on_all_subsets_is_shapleys_formula(players):
    worth = np.random.default_rng(0).normal(size=(3, 2**players))
    estimate = kernel_estimate(table_game(worth), players, 2**players, np.random.default_rng(0))
    assert estimate.values == pytest.approx(shapley.exact_values(worth))
    assert not estimate.variances.any()


def test_paired_sampling_is_exact_when_only_pairs_interact():
    rng = np.random.default_rng(0)
    pairs = rng.normal(size=(40, 40))
    truth = (pairs.sum(axis=0) + pairs.sum(axis=1)) / 2

    def game(subsets):
        return np.einsum("sj,jk,sk->s", subsets, pairs, subsets)[None]

    kernel = kernel_estimate(game, 40, 80, rng)
    orderings = shapley.ordering_estimate(shapley.ordering_gains(game, 40, 2, rng))
    for estimate in (kernel, orderings):
        assert estimate.values[0] == pytest.approx(truth)
        assert estimate.variances.max() < 1e-18


@pytest.mark.parametrize(("method", "pairs"), [("kernel", 60), ("kernel", 400), ("orderings", 30)])
def test_sampled_values_add_up_and_their_stated_errors_are_their_real_ones(method, pairs):
    worth, rng = smooth_game(12), np.random.default_rng(1)
    game, truth = table_game(worth), shapley.exact_values(worth)
    estimates = [
        kernel_estimate(game, 12, pairs, rng)
        if method == "kernel"
        else shapley.ordering_estimate(shapley.ordering_gains(game, 12, pairs, rng))
        for _ in range(150)
    ]
    errors = np.concatenate([each.values - truth for each in estimates])
    stated = np.sqrt(np.concatenate([each.variances for each in estimates]))
    assert errors.sum(axis=1) == pytest.approx(0, abs=1e-10)
    assert np.mean(np.abs(errors) <= 2 * stated) > 0.92
    assert np.sqrt(np.mean(stated**2) / np.mean(errors**2)) == pytest.approx(1.1, abs=0.2)
