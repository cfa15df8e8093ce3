"""The sentences as templates see them."""

import inspect
import pkgutil
from collections.abc import Callable
from functools import cache
from importlib import import_module

import xaireport.sentences


@cache
def catalogue() -> dict[str, dict[str, Callable[..., object]]]:
    """Each module's own public functions, so that a template calls `say.performance.conclusion(evidence)`.

    Templates get these and not the modules, through which they could reach whatever those import.
    """
    names = [each.name for each in pkgutil.iter_modules(xaireport.sentences.__path__) if each.name != "catalogue"]
    return {name: _own_functions(f"xaireport.sentences.{name}") for name in names}


def _own_functions(module: str) -> dict[str, Callable[..., object]]:
    functions = inspect.getmembers(import_module(module), inspect.isfunction)
    return {name: each for name, each in functions if each.__module__ == module and not name.startswith("_")}
