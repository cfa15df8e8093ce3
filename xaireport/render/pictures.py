"""A document's figures. Other processes help to draw them, so that drawing overlaps with the analyses."""

import hashlib
import io
import pickle
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
from pydantic import BaseModel

from xaireport.processes import Allowance
from xaireport.render.helpers import MAX_HELPERS, Errand, Helpers, Run, run_here

_FIGURES_PER_HELPER = 8
"""A new process spends about as long on its imports as this many figures take to draw."""
_ALLOWANCE = Allowance(seconds=15, memory=10**9)


@dataclass(frozen=True)
class Order:
    """A call of the figure function `name`. `models` fixes each model's colour.

    `numbers` holds what the chart plots, as results or rows, if the results among its arguments do not.
    """

    name: str
    arguments: tuple[object, ...]
    options: Mapping[str, object]
    models: tuple[str, ...]
    numbers: object = None


@dataclass(frozen=True)
class Picture:
    png: bytes
    missing_glyphs: frozenset[str]


def _load_fonts() -> None:
    # The canvas brings all of matplotlib that drawing needs, so its import counts against no figure's allowance.
    from xaireport.figures import canvas

    canvas.fonts.families()


def _draw(order: Order) -> Picture:
    from xaireport.figures import canvas, fonts, style

    with style.model_order(order.models):
        figure = canvas.drawing_named(order.name)(*order.arguments, **order.options)
        png, texts = canvas.png_with_texts(figure)
        return Picture(png, fonts.missing_glyphs(texts))


class _ByValue(pickle.Pickler):
    """Pickles equal orders to equal bytes, in any process and however they share parts, so a hash is their key."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=4)
        self.fast = True

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, BaseModel):
            return type(value), tuple(getattr(value, name) for name in type(value).model_fields)
        if isinstance(value, pd.DataFrame):
            # By its cells, since a table that was stored and read again lies differently in memory.
            cells = value.astype(object).where(value.notna(), None)
            return list, ([list(cells.columns), *cells.to_numpy().tolist()],)
        return NotImplemented


class Pictures:
    """The figures asked for so far, by key. Each is drawn once, however often it is asked for.

    Helper processes only save time: `drawn` itself draws whatever they have not finished, for any reason.
    `known` are PNGs from an earlier document, and `shown` the pictures that `drawn` last gave.
    """

    def __init__(self, known: Mapping[str, bytes] | None = None) -> None:
        self.orders: dict[str, Order] = {}
        self.shown: dict[str, Picture] = {}
        self.helpers = Helpers(_load_fonts)
        self._known = {key: Picture(png, frozenset()) for key, png in (known or {}).items()}
        self._errands: dict[str, Errand[Picture]] = {}

    def order(
        self, name: str, arguments: Sequence[object], options: Mapping[str, object], models: Sequence[str]
    ) -> str:
        """Asks for a figure, and returns the key that `drawn` takes. Running helpers start on it at once."""
        # A user's macros.html may be older than these two options of the macro, and pass them on.
        own = {key: value for key, value in options.items() if key not in ("numbers", "numbered")}
        order, stream = Order(name, tuple(arguments), own, tuple(models), options.get("numbers")), io.BytesIO()
        _ByValue(stream).dump(order)
        key = hashlib.sha256(stream.getbuffer()).hexdigest()
        self.add({key: order})
        return key

    def add(self, orders: Mapping[str, Order]) -> None:
        """Takes on orders by key, such as those that templates placed in another process."""
        for key, order in orders.items():
            if key not in self.orders:
                self.orders[key] = order
                if key not in self._known:
                    self._errands[key] = self.helpers.offer(Errand(partial(_drawn_by, order)))

    def left(self, keys: Collection[str]) -> list[Errand[Picture]]:
        """The drawing of those of these pictures that are not drawn yet."""
        return [self._errands[key] for key in keys if key in self._errands and not self._errands[key].is_done]

    def drawn(self, keys: Collection[str], run: Run = run_here) -> dict[str, Picture]:
        """These pictures. `run` draws those that no helper has taken, and raises what their drawing raises."""
        if left := self.left(keys):
            run(None, _load_fonts)
            for errand in reversed(left):
                errand.attempt(run)
        self.shown = {key: self._known.get(key) or self._errands[key].result(run) for key in keys}
        return self.shown

    def helpers_worth(self, keys: Collection[str]) -> int:
        """How many processes it pays to start for these pictures."""
        return len(self.left(keys)) // _FIGURES_PER_HELPER

    @contextmanager
    def helped(self, most: int = MAX_HELPERS) -> Iterator[None]:
        """Within it, up to `most` helper processes draw on the spare cores."""
        with self.helpers.at_work(most):
            for errand in self.left(self.orders):
                self.helpers.offer(errand)
            yield


def _drawn_by(order: Order, run: Run) -> Picture:
    return run(_ALLOWANCE, _draw, order)
