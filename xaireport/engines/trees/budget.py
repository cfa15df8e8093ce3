"""Default sample sizes for tree models, from the size of the trees and never from the clock."""

import numpy as np

from xaireport.engines.base import Task
from xaireport.engines.trees.layout import TreeLayout

_ROUND_SIZES = [step * 10**power for power in range(1, 7) for step in (1, 2, 5)]
_NANOSECONDS = 2e9
_MOST_INTERACTION_CELLS = 10_000_000
_LIMITS: dict[Task, tuple[int, int]] = {
    "permutation": (2_000, 200_000),
    "effects": (200, 2_000),
    "interactions": (200, 20_000),
    "shap": (200, 10_000),
    "shap_background": (50, 1_000),
    "shap_interactions": (20, 2_000),
}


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
        "shap_interactions": max((on_path**2).sum(), _NANOSECONDS * layout.features**2 / _MOST_INTERACTION_CELLS),
    }[task]
    fewest, most = _LIMITS[task]
    fitting = [size for size in _ROUND_SIZES if size * per_row <= _NANOSECONDS]
    return int(np.clip(max(fitting, default=0), fewest, most))
