"""A model's outcomes against its predictions, period by period, as a drawing the size of a word."""

from collections.abc import Sequence

from xaireport.evidence.pack import Period
from xaireport.evidence.wording import is_defined
from xaireport.render.look import data_uri

_WIDTH, _HEIGHT, _MARGIN = 150, 34, 3.5
_LEAST_REACH = 0.15


def sparkline(periods: Sequence[Period]) -> str | None:
    """An SVG data URI, or None without outcomes. The straight line is the predictions, and the grey band is noise.

    A period that called for action has a large red mark, and one without outcomes leaves its place empty.
    """
    points = [(place, each.point) for place, each in enumerate(periods) if each.point]
    known = [
        (place, point, point.level) for place, point in points if point.level and is_defined(point.level.value)
    ]
    if not known:
        return None
    centre = float(known[-1][1].relative)
    reach = max(_LEAST_REACH * centre, *(1.1 * abs(level.value - centre) for *_, level in known)) or 1.0
    step = (_WIDTH - 2 * _MARGIN) / len(periods)

    def y(value: float) -> float:
        return round(_HEIGHT / 2 - max(-1, min(1, (value - centre) / reach)) * (_HEIGHT / 2 - _MARGIN), 1)

    band, line, marks, calls = "", [], "", ""
    for place, point, level in known:
        x = round(_MARGIN + (place + 0.5) * step, 1)
        if is_defined(level.lower) and is_defined(level.upper):
            band += f"M{x - step / 2:.1f} {y(level.lower)}V{y(level.upper)}h{step:.1f}V{y(level.lower)}z"
        line.append(f"{x} {y(level.value)}")
        if point.verdict in ("recalibrate", "refit"):
            calls += f"M{x - 3:.1f} {y(level.value)}l3 -3l3 3l-3 3z"
        else:
            marks += f"M{x - 1:.1f} {y(level.value) - 1:.1f}h2v2h-2z"
    paths = [
        (band, 'fill="#dfe4e8"'),
        (f"M0 {_HEIGHT / 2}H{_WIDTH}", 'stroke="#8793a0" stroke-width=".6"'),
        ("M" + "L".join(line), 'fill="none" stroke="#1d2730" stroke-width=".9"'),
        (marks, 'fill="#1d2730"'),
        (calls, 'fill="#a82a1c"'),
    ]
    drawn = "".join(f'<path d="{path}" {style}/>' for path, style in paths if path)
    frame = (
        f'xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{_HEIGHT}" viewBox="0 0 {_WIDTH} {_HEIGHT}"'
    )
    return data_uri("image/svg+xml", f"<svg {frame}>{drawn}</svg>".encode())
