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
    modules = {name: import_module(f"xaireport.sentences.{name}") for name in names}
    return {
        name: {
            key: function
            for key, function in inspect.getmembers(module, inspect.isfunction)
            if function.__module__ == module.__name__ and not key.startswith("_")
        }
        for name, module in modules.items()
    }
