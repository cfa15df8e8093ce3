"""Rating grades: what the supervisor's tests show."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from xaireport.evidence.grades import ALL, GradeTable, Lights, Migration, NormalTest, Overrides
from xaireport.evidence.pools import PoolTable
from xaireport.evidence.wording import counted, fixed, in_words, number_label, on_sample, p_value, percent, share
from xaireport.sentences.phrases import Row, paragraph, rows, upper_first

Table = TypeVar("Table", GradeTable, PoolTable)

_TESTS = {
    "hosmer_lemeshow": ("Hosmer-Lemeshow", "the PDs miss the default rates, either way", 1),
    "auc": ("AUC of the grades", "", 3),
    "auc_change": ("Change in AUC", "the grades rank worse than at first", 3),
    "herfindahl": ("Herfindahl index", "the obligors crowd into fewer grades than at first", 3),
    "herfindahl_amount": ("Herfindahl index by amount", "", 3),
    "mwb_upper": ("Bandwidth of downgrades", "", 3),
    "mwb_lower": ("Bandwidth of upgrades", "", 3),
    "t_test": ("Realised less estimated", "the estimates are too low", 3),
    "gauc": ("Generalised AUC", "", 3),
    "gauc_change": ("Change in generalised AUC", "the pools rank worse than at first", 3),
    "loss_shortfall": ("Loss shortfall", "", 3),
}
"""Each test's name, what a small p-value means, and the decimals of its value."""

_LIGHT_STATUS = {"green": "pass", "amber": "warn", "red": "fail"}


def light_class(light: str) -> str:
    """The status whose colour a traffic light takes."""
    return _LIGHT_STATUS[light]


def rate(value: float | None) -> str:
    """A PD or a default rate for a table; a dash if there is none."""
    return "–" if value is None else percent(value, 3 if 0 < value < 0.001 else 2)


def chance(value: float | None) -> str:
    """A p-value for a table; a dash if there is none."""
    return "–" if value is None else p_value(value)


def held_out(tables: Sequence[Table]) -> list[Table]:
    return [each for each in tables if each.sample != "train"]


def headline(tables: Sequence[GradeTable]) -> str:
    """One sentence on the traffic lights of the held-out samples or, without PDs, on the grades' order."""
    if not (judged := [each for each in held_out(tables) if each.judged]):
        return ""
    if not judged[0].has_pds:
        return (
            f"The grades have no PDs. The default rate {by_sample({each.sample: _order(each) for each in judged})}."
        )
    return f"By the Jeffreys test of the PDs, {by_sample({each.sample: _lights(each) for each in judged})}."


def on_page_one(tables: Sequence[GradeTable]) -> str:
    return paragraph(headline(tables), _not_green(tables))


def by_sample(clauses: Mapping[str, str]) -> str:
    """Each sample's clause with the sample named. What holds for several is said once."""
    samples: dict[str, list[str]] = {}
    for sample, clause in clauses.items():
        samples.setdefault(clause, []).append(on_sample(sample))
    return "; ".join(f"{clause} {in_words(places)}" for clause, places in samples.items())


def _lights(table: GradeTable) -> str:
    return lights_in_words(list(table.cells.grade), list(table.cells.light), "grade", table.grades.light.iloc[-1])


def _order(table: GradeTable) -> str:
    cells = table.cells
    if len(cells) < 2 or not cells.default_rate.any():
        return "cannot be compared between grades"
    if falling := list(cells.grade[cells.default_rate.diff() < 0]):
        return f"is lower than in the better grade before it in {in_words(falling, 5)}"
    return "never falls from one grade to the next worse"


def lights_in_words(names: Sequence[str], lights: Sequence[str], noun: str, whole: str) -> str:
    """Which of the grades or pools are red and amber, or else that none is. `whole` is the portfolio's light."""
    parts = [f"the portfolio as a whole is {whole}"] * (whole in ("red", "amber"))
    for light in ("red", "amber"):
        if own := [name for name, shown in zip(names, lights, strict=True) if shown == light]:
            many = len(own) > 1
            parts.append(f"{noun}{'s' * many} {in_words(own, 5)} {'are' if many else 'is'} {light}")
    return in_words(parts) or f"no {noun} is amber or red"


def thresholds(lights: Lights) -> str:
    amber, red = (f"{number_label(100 * each)}%" for each in (lights.amber, lights.red))
    return f"the light is amber below {amber} and red below {red}"


def conclusion(tables: Sequence[GradeTable]) -> str:
    judged = [each for each in held_out(tables) if each.judged]
    if not judged:
        return "The outcomes are not judged, so only the spread of the obligors over the grades is shown."
    levels = [
        paragraph(
            rate(whole.default_rate),
            table.has_pds and f"against a mean PD of {rate(whole.pd)}",
            on_sample(table.sample),
        )
        for table in judged
        for whole in [table.grades.iloc[-1]]
    ]
    return paragraph(headline(tables), f"The portfolio's default rate is {in_words(levels)}.")


def how_to_read(table: GradeTable) -> str:
    return paragraph(
        table.has_pds
        and f"A small p-value means that the PD is too low: {thresholds(table.lights)}, if the default rate "
        "exceeds the PD. These are the supervisor's tests, one grade at a time, so among many grades some turn "
        "amber by chance.",
        "The findings register raises only what is material and beyond noise for all grades together.",
        "“Order” is small where a grade is shown to default more than the better one before it.",
        table.correlation
        and f"“Correlated” is the binomial test at an asset correlation of {share(table.correlation)}.",
    )


def caption(table: GradeTable) -> str:
    where = on_sample(table.sample)
    if not table.judged:
        return f"The grades {where}."
    return paragraph(
        f"Defaults {'against the PD of' if table.has_pds else 'in'} each grade {where}.",
        table.weighted
        and "Rows and defaults are counts. Shares and rates are weighted, and the tests use the effective "
        "number of obligors.",
        table.sample == "train" and "They raise no finding, as the model may have been fitted on them.",
    )


def grade_rows(table: GradeTable) -> list[Row]:
    """The grades, each pool after its last grade, and the portfolio. `kind` is "grade", "pool" or "all"."""
    grades, pools, found = rows(table.grades), {row["grade"]: row for row in rows(table.pools)}, []
    last = {row["pool"]: row["grade"] for row in grades}
    for row in grades:
        found.append(row | ({"grade": "All", "kind": ALL} if row["grade"] == ALL else {"kind": "grade"}))
        if row["pool"] and last[row["pool"]] == row["grade"]:
            found.append(pools[row["pool"]] | {"grade": f"{row['pool']} together", "kind": "pool"})
    return found


def thin_grades(tables: Sequence[GradeTable]) -> str:
    if any(each.shows_thin for each in tables):
        return "The settings show every grade by itself, so a thin grade can give away single obligors' outcomes."
    if not any(len(each.pools) for each in tables):
        return ""
    return (
        "Where a grade's own defaults would give away single obligors' outcomes, they are shown and tested "
        "together with a neighbour's."
    )


def rows_of_tests(tables: Sequence[Table]) -> list[Row]:
    """For each test that any sample has: its name, its meaning, and by sample its value, p-value and light."""
    found = []
    for key, (name, meaning, decimals) in _TESTS.items():
        own = [next(iter(rows(each.tests[each.tests.test == key])), None) for each in tables]
        cells = [
            row and row | {"value": fixed(row["value"], decimals, sign=key.endswith("_change"))} for row in own
        ]
        if any(cells):
            is_tested = any(cell and cell["light"] for cell in cells)
            found.append({"name": name, "meaning": meaning if is_tested else "", "cells": cells})
    return found


def _not_green(tables: Sequence[GradeTable]) -> str:
    places: dict[str, list[str]] = {}
    for table in held_out(tables):
        for row in rows(table.tests[table.tests.light.isin(["amber", "red"])]):
            places.setdefault(_TESTS[row["test"]][0], []).append(f"{row['light']} {on_sample(table.sample)}")
    return " ".join(f"{name} is {in_words(lights)}." for name, lights in places.items())


def scale_tests(tables: Sequence[GradeTable]) -> str:
    """Which tests of the scale as a whole are not green, and what "at first" refers to."""
    tested = any(each.tests.light.any() for each in held_out(tables))
    initial = next((each.initial for each in tables[::-1] if each.initial and each.initial.auc), None)
    return paragraph(
        _not_green(tables) or (tested and "The tests of the scale as a whole are green."),
        initial and f"The AUC is compared with its value of {fixed(initial.auc, 3)} {initial.name}.",
    )


def migration(result: Migration) -> str:
    moves = result.moves
    off = moves[moves.p_value < result.lights.amber]
    places = in_words((f"{row.previous} to {row.grade}" for row in off.itertuples()), 4)
    whole = moves[(moves.share == 1) & (moves.previous != moves.grade)]
    untested = in_words(
        (f"{row.previous} to {row.grade} ({counted(row.rows, 'row')})" for row in whole.itertuples()), 4
    )
    return paragraph(
        f"{upper_first(on_sample(result.sample))}, {percent(1 - result.upgraded - result.downgraded, 0)} kept "
        f"their previous grade, {percent(result.upgraded, 0)} were upgraded and "
        f"{percent(result.downgraded, 0)} downgraded.",
        result.new_rows and f"Left out, for want of a previous grade: {counted(result.new_rows, 'row')}.",
        f"More obligors moved from {places} than to the grade one step nearer, each by itself beyond noise."
        if len(off)
        else "No move is shown to be commoner than the one a step shorter.",
        len(whole) and f"The test is undefined where a whole grade made the same move: {untested}.",
    )


def overrides(results: Sequence[Overrides]) -> str:
    parts = []
    for result in [each for each in results if each.sample != "train"]:
        up, same, down = rows(result.directions)
        of_rows = share(up["row_share"] + down["row_share"])
        parts.append(
            f"{upper_first(on_sample(result.sample))}, the final grade differs from the model's for "
            f"{of_rows} of the rows ({up['rows']:,} upgraded, {down['rows']:,} downgraded)."
        )
        if same["weight"] is not None:
            moved = up["weight"] + down["weight"]
            if (of_weight := share(moved / (moved + same["weight"]))) != of_rows:
                parts.append(f"They hold {of_weight} of the weight.")
        if up["default_rate"] is not None and up["final_pd"] is not None:
            parts.append(
                f"The upgraded defaulted at {rate(up['default_rate'])}, where their final grades predict "
                f"{rate(up['final_pd'])} and the model's {rate(up['model_pd'])}."
            )
    return paragraph(*parts)


def any_override(results: Sequence[Overrides]) -> bool:
    return any(each.directions.rows.iloc[[0, 2]].any() for each in results)


def over_periods(test: NormalTest) -> str:
    above, count = int((test.periods.default_rate > test.periods.pd).sum()), len(test.periods)
    return (
        f"The default rate exceeded the mean PD in {above} of {count} periods, and differed from it by "
        f"{fixed(100 * test.mean_excess, 2, sign=True)} points on average. The normal test is {test.light} "
        f"(p-value {p_value(test.p_value)})."
    )
