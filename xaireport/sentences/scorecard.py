"""The section on a credit model's variables in their bins."""

from itertools import product

import numpy as np

from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import Findings
from xaireport.evidence.monitoring import CURRENT
from xaireport.evidence.scaling import ScoreScale
from xaireport.evidence.scorecard import CharacteristicAnalysis, InformationValues, PointsTable, Reversals
from xaireport.evidence.wording import counted, fixed, in_words, is_defined, number_label, percent, share
from xaireport.sentences.phrases import Row, paragraph, rows, upper_first

WEAK = 0.02
"""By convention, a variable with a lower information value does not predict."""
_MOST_SAMPLES, _MOST_REVERSALS, _MOST_PANELS, _MOST_BINS = 4, 10, 12, 300


def conclusion(evidence: Evidence, values: InformationValues) -> str:
    """Which variables carry the model, and whether their points hold on the held-out rows."""
    checks = evidence.find(Findings)

    def outcome(code: str, passed: str, raised: str) -> str:
        named = [each.named for each in checks.of(code) if each.needs_attention] if checks else []
        is_passed = checks and checks.of(code) and checks.status_of(code) == "pass"
        return raised.format(in_words(named, 4)) if named else passed if is_passed else ""

    card = evidence.find(PointsTable)
    flat = card.variables.feature[card.variables.lowest == card.variables.highest].tolist() if card else []
    return paragraph(
        strength(values),
        flat and f"All bins of {in_words(flat, 4)} have the same points, and so do not affect the ranking.",
        outcome("bin-reversal", "No bins change places materially and beyond noise.", "Bins of {} change places."),
        outcome("points-direction", "", "The points of {} run against the event rates."),
        outcome("variance-inflation", "", "The other variables largely repeat {}."),
    )


def strength(values: InformationValues) -> str:
    totals = values.totals
    tested = totals["test"] if "test" in totals else totals.iloc[:, 0]
    weak = tested.index[tested < WEAK]
    return paragraph(
        f"Of {counted(len(totals), 'variable')}, {tested.idxmax()} separates goods from bads best, with an "
        f"information value of {fixed(tested.max(), 2)} on the {tested.name} rows.",
        len(weak) and f"Taken alone, {in_words(weak, 4)} {'says' if len(weak) == 1 else 'say'} next to nothing.",
    )


def scaling(evidence: Evidence, card: PointsTable | None) -> str:
    """What the points mean, and the range of scores that the table allows."""
    found = evidence.find(ScoreScale, model=evidence.subject)
    if found is None or found.scaling.of != "points":
        return ""
    scale = found.scaling
    said = f"More points are {'safer' if scale.safer > 0 else 'riskier'}"
    said += "." if scale.assumed else f", and the odds double every {points(scale.points_to_double)} points."
    if card is None:
        return said
    ends = np.array([card.base_points + card.variables[end].sum() for end in ("lowest", "highest")])
    base = f" They include {points(card.base_points)} base points." if card.base_points else ""
    meaning = (
        ""
        if scale.assumed
        else ", which stand for probabilities of {} and {}".format(*map(share, scale.probability(ends)))
    )
    return f"{said} The table allows scores from {points(ends[0])} to {points(ends[1])}{meaning}.{base}"


def points(value: float | None) -> str:
    return number_label(round(value, 1 if abs(value) >= 10 else 2), 8) if is_defined(value) else ""


def samples(values: InformationValues) -> list[str]:
    """The samples that fit side by side."""
    return values.samples[:_MOST_SAMPLES]


def variables_headings(values: InformationValues, card: PointsTable | None) -> list[str]:
    of_card = [">Points, lowest to highest", ">Variance inflation"] if card else []
    return ["Variable", *(f">Information value, {name}" for name in samples(values)), *of_card]


def variables(values: InformationValues, card: PointsTable | None) -> list[list[str]]:
    """A row for each variable, the strongest first."""
    own = {row["feature"]: row for row in rows(card.variables)} if card else {}
    table = []
    for name, totals in values.totals[samples(values)].iterrows():
        table.append([str(name), *(fixed(each, 3) for each in totals)])
        if row := own.get(name):
            inflation = "" if row["vif"] is None else fixed(row["vif"], 2) if row["vif"] < 1e4 else "over 10,000"
            table[-1] += [f"{points(row['lowest'])} to {points(row['highest'])}", inflation]
    return table


def variables_reading(values: InformationValues) -> str:
    return paragraph(
        "The information value measures how far a variable alone separates goods from bads. By convention it is "
        f"useless below {WEAK}, weak to 0.1, medium to 0.3 and strong above. Chance raises it in small samples.",
        "Variance inflation is 1 for a variable whose points owe nothing to the others'."
        if values.own_bins
        else "The model has no bins of its own, so these are the audit's: about ten of equal weight.",
    )


def panels(values: InformationValues) -> list[list[str]]:
    """The strongest variables, three to a figure."""
    names = list(values.totals.index[:_MOST_PANELS])
    return [names[start : start + 3] for start in range(0, len(names), 3)]


def safest_bins(values: InformationValues, features: list[str]) -> str:
    """For a chart's reader who cannot see it: each feature's safest and riskiest bin."""
    first = values.table[values.table["sample"] == values.samples[0]].dropna(subset="woe")
    tables = (first[first.feature == name].sort_values("woe") for name in features)
    said = (
        f"{own.feature.iloc[0]} is safest in {own.bin.iloc[-1]} and riskiest in {own.bin.iloc[0]}."
        for own in tables
        if len(own)
    )
    return paragraph(*said) or "No bin holds both outcomes."


def bins_headings(values: InformationValues) -> list[str]:
    by_sample = (f">{what}, {name}" for what, name in product(("Bad rate", "WoE"), samples(values)[:3]))
    return ["Variable", "Bin", ">Points", f">Share, {values.samples[0]}", *by_sample]


def bins(values: InformationValues, card: PointsTable) -> list[list[str]]:
    """The points table with each bin's outcomes by sample. Pooled bins follow in rows of their own."""
    cells: dict[str, dict[str, dict[str, Row]]] = {name: {} for name in values.totals.index}
    listed = {(row["feature"], row["bin"]): row["points"] for row in rows(card.table)}
    for feature, label in listed:
        cells[feature][label] = {}
    for row in rows(values.table):
        cells[row["feature"]].setdefault(row["bin"], {})[row["sample"]] = row
    table = []
    for feature, own in cells.items():
        for place, (label, by_sample) in enumerate(own.items()):
            found = [by_sample.get(name, {}) for name in samples(values)[:3]]
            rates = [percent(each["observed"]) if each else "–" for each in found]
            weights = [fixed(each["woe"], 2) if each.get("woe") is not None else "–" for each in found]
            part = percent(found[0]["share"]) if found[0] else "–"
            table.append(
                [feature * (not place), label, points(listed.get((feature, label))), part, *rates, *weights]
            )
    return table[:_MOST_BINS]


def bins_caption(card: PointsTable) -> str:
    cut = f" The first {_MOST_BINS} bins are shown; points.csv has all." if len(card.table) > _MOST_BINS else ""
    return (
        "The points table, with the outcomes in each bin. A dash marks a bin that is empty, or is pooled with "
        f"others so that no row's outcome shows, or has no weight of evidence (WoE) for lack of goods or bads.{cut}"
    )


def reversed_pairs(found: Reversals) -> list[Row]:
    """The reversals on held-out rows, the clearest first."""
    return rows(found.table[found.table["sample"] != "train"].sort_values("p_value", kind="stable"))[
        :_MOST_REVERSALS
    ]


def reversals(found: Reversals) -> str:
    held_out = found.table[found.table["sample"] != "train"]
    pairs = sum(count for sample, count in found.pairs.items() if sample != "train")
    compared = f"In the held-out samples, {counted(pairs, 'pair')} of bins are neighbours in points."
    if not len(held_out):
        return f"{compared} In none does the bin that scores safer have the higher bad rate."
    clear = int((held_out.p_value <= 0.05).sum())
    return (
        f"{compared} In {len(held_out):,} of them the bin that scores safer has the higher bad rate, in "
        f"{clear or 'none'} with a p-value of 0.05 or less. Bins of similar points often change places by chance."
    )


def moves(found: CharacteristicAnalysis) -> str:
    """For each later sample, the change in the mean score and the variable that did most to it."""
    said = []
    for sample, own in list(found.table.groupby("sample", sort=False))[:_MOST_SAMPLES]:
        total, lead = own.points_moved.sum(), rows(own.iloc[[own.points_moved.abs().argmax()]])[0]
        way = f"{'higher' if total > 0 else 'lower'} ({'safer' if total * found.safer > 0 else 'riskier'})"
        where = (
            "in this period the mean score is" if sample == CURRENT else f"in the {sample} rows the mean score is"
        )
        if round(own.points_moved.abs().max(), 2) == 0:
            said.append(f"{where} as in the {found.reference} rows, and no variable has moved it.")
            continue
        said.append(
            f"{where} {fixed(abs(total), 2)} points {way} than in the {found.reference} rows. The largest move is "
            f"that of {lead['feature']} ({fixed(lead['points_moved'], 2, True)} points, with a stability index of "
            f"{fixed(lead['psi'], 3)})."
        )
    return paragraph(*map(upper_first, said))
