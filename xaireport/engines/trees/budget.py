"""Default sample sizes for tree models, from the size of the trees and never from the clock."""

import numpy as np

from xaireport import budgets
from xaireport.engines.base import Task
from xaireport.engines.trees.layout import TreeLayout

_ROUND_SIZES = [step * 10**power for power in range(1, 7) for step in (1, 2, 5)]


def affordable_rows(layout: TreeLayout, prediction: float, task: Task) -> int:
    """The largest round number of rows whose estimated work fits one budget, within the task's limits.

    `prediction` is the estimated nanoseconds of one prediction.
    """
    used = len(layout.cuts)
    on_path = layout.most[len(layout.splits) :].astype(float)
    per_row = {
        "permutation": 4 * prediction * min(used, 12),
        "effects": 200 * prediction,
        "interactions": 300 * prediction,
        "shap": on_path.sum(),
        "shap_background": 10 * on_path.sum(),
        "shap_interactions": max(
            (on_path**2).sum(), budgets.TREE_NANOSECONDS * layout.features**2 / budgets.TREE_INTERACTION_VALUES
        ),
    }[task]
    fewest, most = budgets.TREE_ROWS[task]
    fitting = [size for size in _ROUND_SIZES if size * per_row <= budgets.TREE_NANOSECONDS]
    return int(np.clip(max(fitting, default=0), fewest, most))
