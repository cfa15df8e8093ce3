"""A surrogate tree, drawn from left to right so that its conditions can be read as lines of text."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from xaireport.evidence import wording
from xaireport.evidence.surrogate import Node, Surrogate
from xaireport.figures.canvas import canvas, drawing
from xaireport.figures.labels import label_at, shorten, text_width
from xaireport.figures.style import INK, MUTED, WIDTH, colour

_PITCH, _SIZE = 0.235, 7.6
_TREE_WIDTH, _BARS = 4.95, 0.8


@drawing
def tree(*results: Surrogate, depth: int = 4) -> Figure:
    """The trees' first `depth` levels, one below another. Each end shows its mean prediction and its weight."""
    ends = [_ends(result, depth) for result in results]
    height = _PITCH * (max(map(len, ends)) + 0.3)
    figure, panels = canvas(
        len(results) * (height + 0.3), 1, len(results), left=0.05, right=0.05, top=0.27, bottom=0.03, down=0.3
    )
    for panel, result, own in zip(panels, results, ends, strict=True):
        panel.set_axis_off()
        panel.set(xlim=(0, WIDTH - 0.1), ylim=(height / _PITCH - 0.6, -0.6))
        _branches(panel, result, own)
        _leaves(panel, result, [result.nodes[position] for position in own])
        fits = ", ".join(f"{wording.percent(r2)} ({sample})" for sample, r2 in result.r2.items())
        panel.set_title(f"{shorten(result.model, 1.5, 9)}: R² {fits}")
    return figure


def _ends(result: Surrogate, depth: int) -> list[int]:
    """The positions of the nodes that are the leaves of the tree when it is cut off at `depth`."""
    kept = [(i, node) for i, node in enumerate(result.nodes) if node.depth <= depth]
    return [i for i, node in kept if node.depth == depth or not node.children]


def _branches(panel: Axes, result: Surrogate, ends: list[int]) -> None:
    nodes = result.nodes
    levels = max(nodes[position].depth for position in ends)
    # The last level's conditions have one line only, and so get more room.
    step = _TREE_WIDTH / (levels + 0.3)
    heights = {position: float(row) for row, position in enumerate(ends)}
    segments, widths = [], []
    for position in reversed(range(len(nodes))):
        node = nodes[position]
        if position in ends or node.depth >= levels:
            continue
        heights[position] = sum(heights[child] for child in node.children) / 2
        for child in node.children:
            x, y, end = 0.02 + node.depth * step, heights[child], child in ends
            segments.append([(x, heights[position]), (x, y), (_TREE_WIDTH if end else x + step, y)])
            widths.append(0.5 + 2.2 * nodes[child].weight_share)
            _condition(panel, nodes[child], x + 0.06, y, (_TREE_WIDTH - x if end else step) - 0.1, end)
    if not segments:
        panel.text(0, 0, "No split: the predictions do not differ between sizeable sets of rows", va="center")
    panel.add_collection(LineCollection(segments, linewidths=widths, colors="#b4bdc5", joinstyle="round"))


def _condition(panel: Axes, node: Node, x: float, y: float, room: float, end: bool) -> None:
    """Writes above the branch. An inner branch has space under it too, for a condition that needs two lines."""
    text = f"{node.feature} {node.condition}"
    if not end and text_width(text, _SIZE) > room:
        label_at(panel, shorten(node.condition, room, _SIZE), (x, y), (0, -2.2), va="top", size=_SIZE)
        text = node.feature
    elif text_width(text, _SIZE) > room:
        name = shorten(node.feature, max(room - text_width(f" {node.condition}", _SIZE), 0.3 * room), _SIZE)
        text = f"{name} {shorten(node.condition, room - text_width(name, _SIZE) - 0.03, _SIZE)}"
    label_at(panel, shorten(text, room + 0.03, _SIZE), (x, y), (0, 3.4), size=_SIZE)


def _leaves(panel: Axes, result: Surrogate, leaves: list[Node]) -> None:
    values = [leaf.prediction for leaf in leaves]
    low, high = min(0.0, *values), max(0.0, *values)
    inch = _BARS / (high - low or 1)
    numbers, zero = _TREE_WIDTH + 0.52, _TREE_WIDTH + 0.58 - low * inch
    panel.barh(range(len(leaves)), [value * inch for value in values], 0.55, zero, color=colour(result.model))
    right: dict[str, Any] = {"ha": "right", "va": "center", "size": _SIZE}
    for row, leaf in enumerate(leaves):
        panel.text(numbers, row, wording.number(leaf.prediction), color=INK, **right)
        panel.text(WIDTH - 0.1, row, wording.percent(leaf.weight_share), color=MUTED, **right)
    panel.text(_TREE_WIDTH + 0.1, -0.95, "Mean prediction", color=MUTED, size=_SIZE)
    panel.text(WIDTH - 0.1, -0.95, "Share", color=MUTED, size=_SIZE, ha="right")
