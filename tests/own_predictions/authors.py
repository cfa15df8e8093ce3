"""How people fit models of each library. From a table and a target, an author gives a model and its predictions."""

import zlib

import catboost
import lightgbm
import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from glum import GeneralizedLinearRegressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
    VotingRegressor,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler, TargetEncoder


def _is_text(column):
    return pd.api.types.infer_dtype(column) == "string"


def _levelled(table):
    return [name for name, column in table.items() if column.dtype.kind not in "iufmM"]


def _with_categories(table):
    return table.astype({name: "category" for name, column in table.items() if _is_text(column)})


def _as_text(table):
    """The usual way to give CatBoost truth values, and codes that have gaps."""
    whole = [name for name, column in table.items() if column.dtype.kind in "biuf" and column.nunique() <= 6]
    return table.astype(dict.fromkeys(whole, str))


def _author(make, prepare=lambda table: table):
    def fit(table, y):
        model = make(table)
        if hasattr(model, "predict_proba"):
            model.fit(prepare(table), (y > np.median(y)).astype(int))
            return model, model.predict_proba(prepare(table))[:, 1]
        return model.fit(prepare(table), y), model.predict(prepare(table))

    return fit


def _lightgbm(kind=lightgbm.LGBMRegressor):
    return kind(n_estimators=6, min_child_samples=3, min_data_per_group=3, learning_rate=0.5, verbose=-1, n_jobs=1)


def _xgboost(kind=xgboost.XGBRegressor):
    return kind(n_estimators=6, max_depth=4, enable_categorical=True, n_jobs=1)


def _catboost(table):
    levelled = [name for name in _levelled(table) if table[name].dtype.kind != "b"]
    return catboost.CatBoostRegressor(
        8, 0.5, 4, cat_features=levelled, thread_count=1, verbose=0, allow_writing_files=False
    )


def _pipeline(last, *encoding):
    def make(table):
        rest = [name for name in table if name not in _levelled(table)]
        branches = [(make_pipeline(*(step() for step in encoding)), _levelled(table))]
        branches += [(make_pipeline(StandardScaler(), SimpleImputer()), [name]) for name in rest]
        return make_pipeline(make_column_transformer(*branches, sparse_threshold=0), last())

    return _author(make)


def _one_hot():
    return OneHotEncoder(handle_unknown="ignore")


def _ordinal():
    return OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)


def _formula(table, y):
    fitted = smf.glm("y ~ " + " + ".join(table), table.assign(y=y), family=sm.families.Gaussian(), missing="raise")
    return (results := fitted.fit()), results.predict(table)


def _glum_formula(table, y):
    fitted = GeneralizedLinearRegressor(formula=" + ".join(table), alpha=0.01, drop_first=True).fit(table, y)
    return fitted, fitted.predict(table)


def fingerprint(rows):
    """A number for each row that changes with any cell's value, type or missing marker, and with any dtype."""
    columns = (
        [zlib.crc32(f"{column.dtype!r} {cell!r}".encode()) / 2**32 for cell in column.tolist()]
        for _, column in rows.items()
    )
    return np.sum(list(columns), axis=0)


def _calendar(rows):
    """Reads the day of the month from dates and from their text alike."""
    days = (column.astype(str).str.extract(r"^\d{4}-\d\d-(\d\d)")[0] for _, column in rows.items())
    return 20 + np.sum([day.astype(float).fillna(0) for day in days], axis=0)


def _around_a_pipeline(table, y):
    model, own = _pipeline(Ridge, _one_hot)(table, y)
    return (lambda rows: model.predict(rows)), own


def _boosters(name, make, classifier):
    wrappers = {
        name: make,
        f"{name} in a search": lambda: GridSearchCV(make(), {"max_depth": [3]}, cv=2, error_score="raise"),
        f"{name} calibrated": lambda: CalibratedClassifierCV(make(classifier), cv=2),
        f"{name} in a vote": lambda: VotingRegressor([("first", make()), ("second", make())]),
        f"{name} behind a transformer": lambda: make_pipeline(
            make_column_transformer((StandardScaler(), ["x"]), remainder="passthrough").set_output(
                transform="pandas"
            ),
            make(),
        ),
        f"{name} on a log target": lambda: TransformedTargetRegressor(make(), func=np.log, inverse_func=np.exp),
    }
    return {key: _author(lambda table, each=each: each(), _with_categories) for key, each in wrappers.items()}


FUNCTIONS = {
    "function": lambda table, y: (fingerprint, fingerprint(table)),
    "function of the calendar": lambda table, y: (_calendar, _calendar(table)),
    "function around a pipeline": _around_a_pipeline,
}
AUTHORS = {
    **FUNCTIONS,
    **_boosters("LightGBM", _lightgbm, lightgbm.LGBMClassifier),
    **_boosters("XGBoost", _xgboost, xgboost.XGBClassifier),
    "CatBoost": _author(_catboost),
    "CatBoost in a pipeline": _author(lambda table: make_pipeline("passthrough", _catboost(table))),
    "CatBoost on text": _author(lambda table: _catboost(_as_text(table)), _as_text),
    "forest": _author(lambda table: RandomForestRegressor(3, random_state=0)),
    "gradient boosting": _author(lambda table: GradientBoostingRegressor(n_estimators=5, random_state=0)),
    "histogram boosting": _author(lambda table: HistGradientBoostingRegressor(max_iter=5), _with_categories),
    "histogram boosting on listed columns": _author(
        lambda table: HistGradientBoostingRegressor(max_iter=5, categorical_features=_levelled(table) or None)
    ),
    "ridge": _author(lambda table: Ridge()),
    "one-hot pipeline": _pipeline(Ridge, _one_hot),
    "imputing pipeline": _pipeline(Ridge, lambda: SimpleImputer(strategy="constant", fill_value="gap"), _one_hot),
    "target-encoding pipeline": _pipeline(_xgboost, lambda: TargetEncoder(target_type="continuous")),
    "ordinal pipeline": _pipeline(_lightgbm, _ordinal),
    "glum": _author(
        lambda table: GeneralizedLinearRegressor(alpha=0.01, cat_missing_method="convert"), _with_categories
    ),
    "glum with a formula": _glum_formula,
    "statsmodels with a formula": _formula,
    "statsmodels": lambda table, y: ((fitted := sm.OLS(y, table).fit()), fitted.predict(table)),
}
