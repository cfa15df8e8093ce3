import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.samples import FEATURES, portfolio, sample_of
from tests.tree_models import engines
from xaireport.compiled import on_threads
from xaireport.models.trees.bagging import fit_forest

KERNEL = """
from xaireport.compiled import compiled

@compiled
def double(x):
    return 2 * x

print(double(21), sum(double.stats.cache_hits.values()))
"""


def run_kernel(folder, home):
    kept = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    env = kept | {"HOME": str(home), "XDG_CACHE_HOME": str(home), "PYTHONPATH": str(Path(__file__).parents[1])}
    done = subprocess.run(
        [sys.executable, folder / "kernel.py"], env=env, capture_output=True, text=True, check=True
    )
    return done.stdout.split()


def test_a_kernel_is_compiled_once(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)
    assert [run_kernel(tmp_path, tmp_path), run_kernel(tmp_path, tmp_path)] == [["42", "0"], ["42", "1"]]


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)
    # Files in the place of both cache folders stop even an administrator, whom permissions would not.
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    assert run_kernel(tmp_path, tmp_path / "home") == ["42", "0"]
    assert not list(tmp_path.rglob("*.nbi"))


def test_work_on_threads_may_itself_use_threads(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 2)
    assert on_threads(lambda n: sum(on_threads(abs, range(n))), range(3, 7)) == [3, 6, 10, 15]


def test_the_first_failing_part_gives_the_error(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    with pytest.raises(ValueError, match="'first'"):
        on_threads(int, [1, 2, "first", "second", 3, "third"])


def test_results_are_the_same_bytes_on_any_number_of_threads(monkeypatch):
    sample = sample_of(portfolio(5000), FEATURES, "frequency", "exposure", "poisson")
    few = sample.take(np.arange(300))

    def results(threads):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        model = fit_forest(sample, {"n_estimators": 12}, 0)
        for engine in engines(model, sample.schema):
            yield engine.predict(sample.X)
            yield list(engine.permuted(sample.X, [((0,), np.arange(5000)[::-1])]))
            yield engine.dependence_at_rows(few, [(0,), (0, 2), (1, 2, 3, 4)])
        yield engine.shap_tree_path(few.X)[0]
        yield engine.shap_interactions(few.X, few)[0]

    for one, several in zip(list(results(1)), list(results(3)), strict=True):
        assert_array_equal(one, several)
