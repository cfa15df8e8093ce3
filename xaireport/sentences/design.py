"""The validation design: how the rows were split."""

from xaireport.evidence.inputs import DataSummary, SplitSummary
from xaireport.evidence.wording import counted, percent
from xaireport.sentences.phrases import paragraph, rows


def conclusion(split: SplitSummary, data: DataSummary) -> str:
    samples = {row["sample"]: row for row in rows(split.table)}
    training, test = samples.get("train"), samples["test"]
    judged, word = f"The models are judged on {counted(test['rows'], 'test row')}", data.outcome.weight_word
    if not training:
        return f"{judged}. There are no training rows, so overfitting and leakage cannot be measured."
    return f"{judged}, {percent(test['weight'] / data.total_weight, 0)} of the {word}. {_overlap(split, word)}"


def _overlap(split: SplitSummary, weight_word: str) -> str:
    if not split.group:
        return "No groups are named or found, so each row counts as independent of the others."
    if not split.shared_groups:
        return f"No group ({split.group}) lies in both the training and the test rows."
    if split.method == "time":
        return (
            f"As the split is by time, groups recur by design: {percent(split.shared_test_weight_share)} of the "
            f"test {weight_word} belongs to groups seen in training."
        )
    return (
        f"Groups overlap: {counted(split.shared_test_rows, 'test row')} in {counted(split.shared_groups, 'group')} "
        f"({split.group}) also have training rows, which flatters the test figures."
    )


def method(split: SplitSummary, subject: str) -> str:
    grouped = (
        f"Rows are grouped by {split.group}; the largest group has {counted(split.largest_group, 'row')}, and all "
        "intervals allow for the groups."
    )
    declared = (
        f"The model {subject} arrived fitted. That it has not seen the test rows is declared by the user, and this "
        "audit cannot prove it."
    )
    return paragraph(split.description, split.group and grouped, split.declared and declared)
