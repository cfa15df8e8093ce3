"""Runs one function over many items on a Dask cluster, whose workers see the same files under the same paths."""

import copyreg
import io
import pickle
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

from xaireport.errors import InputError
from xaireport.processes import Helper

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_CONNECT_SECONDS = 10


def run_each(work: Callable[[Item], Answer], items: Sequence[Item], scheduler: str) -> Iterator[Answer | Exception]:
    """Each item's answer in the items' order, or what it raised. Dask runs the work of a lost worker again."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('A scheduler needs Dask. Install it with: pip install "xaireport[dask]"') from error
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f'No Dask scheduler answers at "{scheduler}". Give the address that "dask scheduler" prints, such as '
            "tcp://127.0.0.1:8786."
        ) from error
    with client:
        # Bound to the function, an item is not searched by Dask for tasks of its own.
        packed = _packed(work)
        waiting = deque(client.submit(partial(_run_packed, packed, item), pure=False) for item in items)
        while waiting:
            try:
                answer: Answer | Exception = waiting.popleft().result()
            except Exception as error:
                answer = error
            yield answer


def _packed(work: object) -> bytes:
    """The work as a pickle, also where it holds a model with a patsy formula."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            # patsy refuses pickling because its format may change, which it cannot within one run. statsmodels gets
            # round that by parsing the formula again, where the functions that it calls are no longer defined.
            module = type(value).__module__
            if module.startswith(("patsy.", "statsmodels.base.data")) and getattr(value, "__dict__", None):
                return copyreg.__newobj__, (type(value),), vars(value)  # type: ignore[attr-defined]
            return super().reducer_override(value)

    try:
        Pickler(content := io.BytesIO()).dump(work)
    except (pickle.PicklingError, TypeError, NotImplementedError) as error:
        raise InputError(
            f"The model cannot be sent to the cluster's workers ({error}). Monitor it without a scheduler."
        ) from error
    return content.getvalue()


def _run_packed(packed: bytes, item: object) -> Any:
    return pickle.loads(packed)(item)


def in_own_process(work: Callable[[Item], Answer], item: Item) -> Answer:
    """The answer from a fresh process, so that a worker's threads share no library state, and outlive a crash."""
    with Helper(speaks=True) as helper:
        return helper.call(None, work, item)
