"""Reads the totals of outcomes out of a results.json, as someone would who wants to subtract them."""

import numpy as np
import pandas as pd

WITHOUT_TOTALS = {
    *("associations", "card", "case", "ceteris_paribus", "commentary", "comparison", "cross_validation"),
    *("data_profile", "deterioration", "drift", "duplicates", "effect", "effects_plan", "extrapolation"),
    *("findings", "glm_coefficients", "glm_diagnosis", "ice", "importance", "importance_shift", "interactions"),
    *("leakage_experiment", "lime", "model", "monitoring_origin", "monitoring_quality", "monotonicity"),
    *("new_levels", "parameter_search", "production_scores", "proxy", "refit_shapley", "regulatory_index"),
    *("relativities", "response", "robustness", "shap_baseline", "shap_interactions", "shap_summary"),
    *("feature_domains", "impact", "rating_form", "tariff"),
    *("conditional_shap", "effect_map"),
    *("expected", "joint_drift", "standing", "treatment"),
    *("characteristic_analysis", "points_table", "reasons", "score_scale"),
    *("grade_scale", "migration", "pools", "score_stability"),
    *("single_features", "surrogate", "written_finding", "outline", "own_section"),
}
"""The types of result that hold no sum or mean of outcomes. Every other type has a method of `Reader`."""


def frame(stored):
    return pd.DataFrame({each["name"]: pd.Series(each["values"], dtype=each["type"]) for each in stored})


def table(weight, mean):
    """Each cell's weight and total, and those up to each cut and beyond it."""
    cells = np.column_stack([weight, np.multiply(weight, mean)])
    cells = cells[np.isfinite(cells).all(axis=1)]
    parts = np.vstack([cells, cells.cumsum(axis=0)])
    return np.vstack([parts, cells.sum(axis=0) - parts])


class Reader:
    """`rows` are the rows behind the results, with weight, split and, where the reader knows it, score."""

    def __init__(self, results, rows):
        self.results, self.rows = results, rows
        self.judged = rows[rows.split == "test"]
        self.weight, self.all_weight = self.judged.weight.sum(), rows.weight.sum()

    def figures(self):
        """The weight and the total of every figure, with the type of the result that holds it."""
        return [
            (result["type"], found)
            for result in self.results
            if result["type"] not in WITHOUT_TOTALS
            for found in getattr(self, result["type"])(result)
        ]

    def advice(self, result):
        for each in result["suggestions"]:
            for picture in filter(None, (each["before"], each["after"])):
                yield from self.profile(picture)
            counted = [one for one in each.get("classes") or [each] if one.get("events") is not None]
            # Events are a total of outcomes only where outcomes count them.
            if counted and np.allclose((self.rows.weight * self.rows.y + 0.5) % 1, 0.5):
                yield np.array([[one["weight"], one["events"]] for one in counted])

    def accumulated(self, result):
        """The path repeats the back-tests' levels, of which the last is this report's."""
        if result["unit"] is None and len(path := frame(result["path"])):
            [judged] = (each for each in self.results if each["type"] == "backtest")
            yield table([judged["weight"]], [path.level.iloc[-1] * judged["predicted"]])

    def backtest(self, result):
        yield table([result["weight"]], [result["observed"]])
        # The cells' weights are not stored, so only the totals can be told.
        for cells in filter(None, (result["bands"], *result["columns"].values(), *result["groups"].values())):
            totals = np.add(cells["totals"], cells["bases"])
            yield np.column_stack([np.zeros(len(totals)), totals])

    def correction_effect(self, result):
        bands = frame(result["bands"])
        yield table(bands.weight, bands.observed)

    def baseline(self, result):
        if "score" not in self.rows:
            return
        predictions = result["predictions"]
        fine = np.searchsorted(predictions["bins"]["edges"], self.judged.score)
        weight, expected = self._sums(self.judged, fine)
        yield table(weight, expected / weight + predictions["residuals"])
        yield self._from_errors(predictions["errors"], self.judged, np.array(predictions["band_of"])[fine])
        for column in result["columns"]:
            bins = column["bins"]
            for rows in (self.judged, self.rows):
                values = rows[bins["feature"]]
                if bins["kind"] == "categorical":
                    codes = pd.Index(bins["levels"]).get_indexer(values) % (len(bins["levels"]) + 1)
                else:
                    codes = np.searchsorted(bins["edges"], values)
                yield self._from_errors(column["errors"], rows, np.where(values.isna(), -1, codes))

    def _sums(self, rows, codes):
        return np.bincount(codes, rows.weight), np.bincount(codes, rows.weight * rows.score)

    def _from_errors(self, errors, rows, bins):
        weight, expected = self._sums(rows, np.array(errors["cell_of"])[bins])
        corrected = expected * (rows.weight @ rows.y) / expected.sum()
        deviation, variance = (np.array(errors[name])[: len(weight)] for name in ("deviations", "variances"))
        with np.errstate(all="ignore"):
            return table(weight, corrected * ((1 + deviation / 2) ** 2 - variance / 4) / weight)

    def calibration(self, result):
        cells = frame(result["cells"])
        yield table(cells.weight, cells.observed)

    def confusion(self, result):
        counts = result["counts"]
        events = np.array([counts["false_negative"], counts["true_positive"]])
        weight = events + np.array([counts["true_negative"], counts["false_positive"]])
        yield table(weight, events / weight)

    def cutoffs(self, result):
        for row in frame(result["table"]).itertuples():
            weight = result["weight"][row.sample] * np.array([row.approved, 1 - row.approved])
            yield table(weight, [row.bad_rate_approved, row.bad_rate_declined])

    def information_value(self, result):
        for _, cells in frame(result["table"]).groupby(["sample", "feature"]):
            yield table(cells.weight, cells.observed)

    def reversals(self, result):
        """It repeats the rates of bins, so it holds no total that the information values do not."""
        [bins] = (frame(each["table"]) for each in self.results if each["type"] == "information_value")
        assert set(frame(result["table"])[["safer_rate", "riskier_rate"]].stack()) <= set(bins.observed)
        return ()

    def swap_sets(self, result):
        sets = frame(result["table"])
        yield table(sets.weight, sets.observed)

    def data_summary(self, result):
        yield np.array([[result["total_weight"], float(result["total_outcome"])]])

    def decision(self, result):
        yield table([self.weight], [result["point"]["observed"] or 0])

    def disagreement(self, result):
        cells = frame(result["double_lift"])
        yield table(cells.weight, cells.observed)

    def fairness(self, result):
        groups = frame(result["groups"])
        yield table(groups.weight, groups.observed)
        if "selected" in groups:
            yield table(
                groups.weight * groups.selected, groups.observed * (1 - groups.false_negative) / groups.selected
            )

    def grade_table(self, result):
        cells = frame(result["cells"])
        yield table(cells.weight, cells.default_rate)

    def normal_test(self, result):
        periods = frame(result["periods"])
        yield table(periods.weight, periods.default_rate)

    def overrides(self, result):
        directions = frame(result["directions"])
        yield table(directions.weight, directions.default_rate)

    def pool_table(self, result):
        pools = frame(result["pools"])[:-1]
        yield table(pools.weight, pools.observed)

    def sample_fit(self, result):
        yield from (*self.calibration(result["bands"]), *self.reliability(result["reliability"]))

    def slices(self, result):
        yield from (table(own.weight, own.observed) for _, own in frame(result["cells"]).groupby("sample"))

    def area_map(self, result):
        cells = frame(result["table"])
        yield table(cells.weight, cells.observed)

    def claim_sizes(self, result):
        bands = frame(result["table"])
        yield table(bands.weight, bands.total / bands.weight)
        if result["largest_rows"]:
            yield np.array([[result["largest_weight"], result["largest_share"] * bands.total.sum()]])

    def large_losses(self, result):
        caps, total = frame(result["table"]).query("rows_above > 0"), self.judged.weight @ self.judged.y
        above = caps.excess_share * total + caps.threshold * caps.rows_above
        yield np.column_stack([caps.weight_above, above])
        yield np.column_stack([self.weight - caps.weight_above, total - above])

    def level_groups(self, result):
        yield from self.calibration(result)

    def loss_ratios(self, result):
        cells = frame(result["cells"])
        yield table(cells.weight, cells.total / cells.weight)

    def mix_split(self, result):
        yield table([self.weight], [result["observed"] or 0])

    def performance(self, result):
        yield table([result["weight"]], [result["observed"]])

    def profile(self, result):
        yield table(result["weights"], result["observed"])

    def ranking(self, result):
        steps = frame(result["curve"]).diff().dropna()
        yield table(steps.weight_share * self.weight, steps.outcome_share * result["observed"] / steps.weight_share)

    def reconciliation(self, result):
        yield from (np.array([[self.all_weight, each["found"]]]) for each in result["totals"])

    def reliability(self, result):
        curve = frame(result["curve"])
        yield table(curve.weight, curve.recalibrated)

    def sample_shift(self, result):
        if gap := result.get("outcome"):
            yield table(
                [self.rows.weight[self.rows.split == "train"].sum(), self.weight], [gap["train"], gap["test"]]
            )

    def segments(self, result):
        for row in frame(result["table"]).query("found != 'other half'").itertuples():
            yield table([row.weight_share * self.weight], [row.observed])

    def split(self, result):
        samples = frame(result["table"])
        yield from (table([row.weight], [row.mean_outcome]) for row in samples.itertuples())

    def tariff_factor(self, result):
        if "observed" in (rows := frame(result["rows"])):
            yield table(rows.weight, rows.observed)

    def trend(self, result):
        yield table([self.weight], [result["points"][-1]["observed"] or 0])
