"""A document's figures. Other processes help to draw them, so that drawing overlaps with the analyses."""

import hashlib
import io
import pickle
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any

import pandas as pd
from joblib import cpu_count
from pydantic import BaseModel

from xaireport.processes import Allowance, Helper, Stopped

Run = Callable[..., Any]
"""Calls a function like `Helper.call`, in this process or in another."""

_MAX_HELPERS = 4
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


def run_here(allowance: Allowance | None, function: Callable[..., Any], *arguments: object) -> Any:
    """A `Run` that calls the function in this process, without limits."""
    return function(*arguments)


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
        self._drawn = {key: Picture(png, frozenset()) for key, png in (known or {}).items()}
        self._turns: dict[str, Lock] = {}
        self._waiting: SimpleQueue[str | None] | None = None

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
                self.orders[key], self._turns[key] = order, Lock()
                if self._waiting:
                    self._waiting.put(key)

    def drawn(self, keys: Collection[str], run: Run = run_here) -> dict[str, Picture]:
        """These pictures. `run` draws those that no helper has taken, and raises what their drawing raises."""
        if left := [key for key in keys if key not in self._drawn]:
            with self.helped(len(left) // _FIGURES_PER_HELPER):
                run(None, _load_fonts)
                for wait in (False, True):
                    for key in reversed(left):
                        self._draw_once(key, run, wait)
        self.shown = {key: self._drawn[key] for key in keys}
        return self.shown

    @contextmanager
    def helped(self, most: int = _MAX_HELPERS) -> Iterator[None]:
        """Within it, up to `most` helper processes draw on the spare cores. They end with the block."""
        if self._waiting:
            yield
            return
        waiting = self._waiting = SimpleQueue()
        for key in self.orders:
            waiting.put(key)
        with ExitStack() as ending:
            ending.callback(setattr, self, "_waiting", None)
            # Where the system refuses another process or thread, the drawing only takes longer.
            with suppress(OSError, RuntimeError):
                for _ in range(min(most, _MAX_HELPERS, cpu_count() - 1)):
                    helper = ending.enter_context(Helper())
                    thread = Thread(target=self._assist, args=(helper, waiting), daemon=True)
                    thread.start()
                    ending.callback(_dismiss, helper, thread, waiting)
            yield

    def _assist(self, helper: Helper, waiting: SimpleQueue[str | None]) -> None:
        """Passes waiting keys to one helper until it meets None, which it puts back for the other threads."""
        with suppress(Exception):
            helper.call(None, _load_fonts)
            while key := waiting.get():
                try:
                    self._draw_once(key, helper.call, wait=False)
                except Stopped:
                    return
                except Exception:
                    # `drawn` meets the same error, and raises it where it can be reported.
                    continue
            waiting.put(None)

    def _draw_once(self, key: str, run: Run, wait: bool) -> None:
        """Draws the picture unless that is done. If another thread is at it, waits only if `wait` is set."""
        if self._turns[key].acquire(blocking=wait):
            try:
                if key not in self._drawn:
                    self._drawn[key] = run(_ALLOWANCE, _draw, self.orders[key])
            finally:
                self._turns[key].release()


def _dismiss(helper: Helper, thread: Thread, waiting: SimpleQueue[str | None]) -> None:
    helper.kill()
    waiting.put(None)
    thread.join()
