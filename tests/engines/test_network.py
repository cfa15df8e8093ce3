import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from tests.samples import FEATURES, portfolio
from xaireport import Explainer, InputError
from xaireport.engines.network import NetworkEngine

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

FRAME = portfolio(5000).assign(y=lambda rows: np.where(rows["claims"] > 0, "bad", "good"))
NUMBERS = FRAME[["power", "density", "age"]] / 10
SMALL = {"hidden_layer_sizes": (20, 3), "max_iter": 2, "random_state": 0}


@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh", "relu"])
def test_a_bare_network_predicts_what_the_library_does(activation):
    fitted = MLPRegressor(activation=activation, **SMALL).fit(NUMBERS, FRAME["claims"])
    explainer = Explainer(fitted, NUMBERS[["age", "density", "power"]], family="gaussian")
    assert isinstance(explainer.engine, NetworkEngine)
    assert_allclose(explainer.predict(), fitted.predict(NUMBERS), atol=1e-12)
    with pytest.raises(InputError, match="NaN"):
        explainer.predict(NUMBERS[:2].assign(age=np.nan))


@pytest.mark.parametrize("hidden", [(), (300, 7)])
def test_many_rows_get_the_same_bytes_on_any_number_of_threads(hidden, monkeypatch):
    fitted = MLPRegressor(**SMALL | {"hidden_layer_sizes": hidden}).fit(NUMBERS[:200], FRAME["claims"][:200])
    engine, X = Explainer(fitted, NUMBERS, family="gaussian").engine, NUMBERS.to_numpy(float, copy=True)
    found = []
    for threads in (1, 2):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        with threadpool_limits(threads, "blas"):
            found.append(engine.predict(X))
    assert_array_equal(*found)
    assert_allclose(found[0], fitted.predict(NUMBERS), atol=1e-12)
    X[-1, 0] = np.nan
    with pytest.raises(InputError, match="NaN"):
        engine.predict(X)


@pytest.mark.parametrize("event", [0, 1])
def test_a_classifier_gives_the_probability_of_either_event(event):
    fitted = MLPClassifier(**SMALL).fit(NUMBERS, FRAME["y"])
    explainer = Explainer(fitted, NUMBERS.assign(y=FRAME["y"]), target="y", positive=fitted.classes_[event])
    assert isinstance(explainer.engine, NetworkEngine)
    assert_allclose(explainer.predict(), fitted.predict_proba(NUMBERS)[:, event], atol=1e-12)


@pytest.mark.parametrize("sparse_threshold", [0, 1])
def test_a_pipeline_that_ends_in_a_network_is_called_in_batches(sparse_threshold):
    levels = (OneHotEncoder(), ["region", "fuel"])
    steps = make_column_transformer(levels, remainder=StandardScaler(), sparse_threshold=sparse_threshold)
    fitted = make_pipeline(steps, MLPClassifier(**SMALL)).fit(FRAME[FEATURES], FRAME["y"])
    explainer = Explainer(fitted, FRAME[[*FEATURES, "y"]], target="y", positive="bad")
    assert_allclose(explainer.predict(), fitted.predict_proba(FRAME[FEATURES])[:, 0], atol=1e-12)
