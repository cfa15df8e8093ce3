"""Python code that fits a GLM in glum, without this package."""

import ast
import keyword
import re
from collections.abc import Collection
from textwrap import wrap

from xaireport.data.features import Feature
from xaireport.data.sample import Sample
from xaireport.evidence.inputs import Outcome
from xaireport.models.linear.factors import Zones
from xaireport.models.linear.glm import NOT_ESTIMATED, Glm

_LINE = 92
_TEXT = r""" "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*' """
_NAME_OR_LEVEL = re.compile(
    rf"""Q\((?P<called>{_TEXT})\) | `(?P<ticked>[^`]*)` | (?P<level>{_TEXT})
    | (?<![\w.])(?P<bare>[A-Za-z_]\w*+)(?![(.]|=[^=])""",
    re.VERBOSE,
)
_PLAIN_LEVEL = re.compile(r"[\w .<>=+/-]*")
_FUNCTIONS = ("C", "I", "Q", "np", "cr", "bs")


def _plain_names(names: Collection[str]) -> dict[str, str]:
    """A stand-in for each column whose name is no identifier, or is one that the formula needs for itself."""
    stand_ins: dict[str, str] = {}
    for name in names:
        plain = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")
        plain = plain if plain[:1].isalpha() else f"column_{plain}"
        if plain != name or keyword.iskeyword(name) or name in _FUNCTIONS:
            while plain in (*names, *stand_ins.values(), *_FUNCTIONS) or keyword.iskeyword(plain):
                plain += "_"
            stand_ins[name] = plain
    return stand_ins


def _plain_levels(features: Collection[Feature]) -> dict[str, str]:
    """A stand-in for each level that holds signs such as brackets, which glum reads even between quotes."""
    levels = dict.fromkeys(level for feature in features for level in feature.levels)
    prefix = "level_"
    while any(level.startswith(prefix) for level in levels):
        prefix += "_"
    awkward = [level for level in levels if not _PLAIN_LEVEL.fullmatch(level)]
    return {level: f"{prefix}{number}" for number, level in enumerate(awkward, 1)}


def _respelled(formula: str, names: dict[str, str], levels: dict[str, str]) -> str:
    def stand_in(found: re.Match[str]) -> str:
        if found["level"]:
            level = ast.literal_eval(found["level"])
            return repr(levels.get(level, level))
        name = ast.literal_eval(found["called"]) if found["called"] else found["bare"] or found["ticked"]
        # A column called True is always quoted, and the bare word is the value.
        return found[0] if found["bare"] and keyword.iskeyword(name) else names.get(name, found[0])

    return _NAME_OR_LEVEL.sub(stand_in, formula)


def _recoding(features: Collection[Feature], levels: dict[str, str]) -> dict[str, str]:
    """What the formula calls each value that it cannot hold as it is, such as an interval, by the value's text."""
    return {
        str(value): levels.get(level, level)
        for feature in features
        for value, level in zip(feature.values, feature.levels, strict=True)
        if level in levels or not isinstance(value, str | int | float)
    }


def _shrunk_first(model: Glm) -> tuple[str, list[float], int]:
    """The formula with the shrunk terms in front, the penalties up to the last one, and the columns after it."""
    shrunk = [term for term in model.terms if model.ridge.keys() & term.labels]
    # glum puts products after single factors, wherever the formula has them.
    ordered = sorted(model.terms, key=lambda term: (len(getattr(term, "factors", ())), term not in shrunk))
    labels = [label for term in ordered for label in term.labels if model.remarks.get(label) not in NOT_ESTIMATED]
    count = max((place for place, label in enumerate(labels, 1) if label in model.ridge), default=0)
    return (
        model.glum_formula(first=shrunk),
        [model.ridge.get(label, 0.0) for label in labels[:count]],
        len(labels) - count,
    )


def _with_zone_columns(formula: str, model: Glm) -> tuple[str, list[str]]:
    """The formula with a column in the place of each map, and the lines of code that look it up."""
    factors = (each for term in model.terms for each in getattr(term, "factors", ()))
    maps = {each.digit_for_glum: each for each in factors if isinstance(each, Zones)}
    code, name = [], "zone"
    for lookup, zones in maps.items():
        while name in formula or name in model.features:
            name += "_"
        formula, (x, y) = formula.replace(lookup, name), zones.expression.features
        code += [
            *wrap(
                f"north_to_south = {list(zones.cells)}", _LINE, initial_indent=" " * 4, subsequent_indent=" " * 8
            ),
            f"    x = np.digitize(rows[{x!r}].astype(float), {list(zones.x_edges)})",
            f"    y = np.digitize(rows[{y!r}].astype(float), {list(zones.y_edges)})",
            f"    rows[{name!r}] = np.array(list(map(list, north_to_south)), object)[-1 - y, x]",
        ]
    return formula, code


def glum_snippet(model: Glm, train: Sample, outcome: Outcome, goods_weight: float = 1.0) -> str:
    """It expects the training rows as the DataFrame `train`, and defines `model` and `predict(rows)`.

    The user's names and levels enter the formula only if they are plain, and the code only as string literals.
    It has the model's ridge penalties, both of credibility and against separation. `goods_weight` is the factor on
    the weight of down-sampled rows without an event.
    """
    schema, (formula, penalties, others) = train.schema, _shrunk_first(model)
    categorical = [schema[name] for name in model.features if schema[name].categorical]
    formula, mapping = _with_zone_columns(formula, model)
    aliases, stand_ins = _plain_names(model.features), _plain_levels(categorical)
    formula, lines = _respelled(formula, aliases, stand_ins), [""]
    recoding = _recoding(categorical, stand_ins)
    for piece in formula.split(" + "):
        if lines[-1] and len(lines[-1]) + len(piece) > _LINE:
            lines.append("")
        lines[-1] += f"{piece} + "
    lines[-1] = lines[-1].removesuffix(" + ")
    kinds = {name: schema[name].kind for name in model.features}
    dates = [name for name in kinds if kinds[name] == "date"]
    levels = [name for name in kinds if kinds[name] == "categorical"]
    numbers = [name for name in kinds if name not in levels]
    target, weight = f"train[{outcome.target!r}]", f"train[{outcome.weight!r}]"
    if outcome.is_binary and outcome.positive not in (None, "1"):
        target = f"({target}.astype(str).str.removesuffix('.0') == {outcome.positive!r})"
    target += f" / {weight}" if outcome.is_exposure else ".astype(float)"
    family = {"tweedie": f"tweedie ({outcome.power!r})", "fraction": "gaussian"}.get(outcome.family, outcome.family)
    factors = [weight] * bool(outcome.weight) + [f"{goods_weight!r} ** (1 - {target})"] * (goods_weight != 1)
    weighting = f", sample_weight={' * '.join(factors)}" * bool(factors)
    # Only the features, so that a stand-in meets no other column of its name.
    chosen = f"[{list(model.features)!r}]" * bool(aliases)
    code = [
        *["import numpy as np"] * bool(penalties or mapping),
        *["import pandas as pd"] * bool(dates or recoding),
        "from glum import GeneralizedLinearRegressor",
        "formula = (",
        *(f"    {line!r}" for line in lines),
        ")",
        "def prepared(rows):",
        f"    rows = rows{chosen}.astype(dict.fromkeys({levels!r}, object))",
        *[
            f"    plain = {recoding!r}",
            f"    for name in {levels!r}:",
            "        rows[name] = pd.Series([plain.get(str(x), x) for x in rows[name]], rows.index, object)",
        ]
        * bool(recoding),
        *[
            f"    for name in {dates!r}:",
            "        days = pd.to_datetime(rows[name]).dt.tz_localize(None) - pd.Timestamp(0)",
            "        rows[name] = days / pd.Timedelta(days=1)",
        ]
        * bool(dates),
        *mapping,
        f"    return rows.astype(dict.fromkeys({numbers!r}, float))"
        + f".rename(columns={aliases!r})" * bool(aliases),
        *[f"train = train[{weight} > 0]"] * bool(outcome.weight),
        *[f"ridge = {[float(f'{each / train.total_weight:.9g}') for each in penalties]} + [0] * {others}"]
        * bool(penalties),
        "model = GeneralizedLinearRegressor(",
        f"    formula=formula, family={family!r}, link={model.link.name!r}, drop_first=True, gradient_tol=1e-8,",
        "    alpha=1, l1_ratio=0, P2=np.array(ridge)" if penalties else "    alpha=0",
        f").fit(prepared(train), {target}{weighting})",
        "def predict(rows):",
        "    return model.predict(prepared(rows))",
    ]
    return "\n".join(code) + "\n"
