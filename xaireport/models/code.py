"""Models whose loading can run code. Each is refused unless the user has said that the code is trusted."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from importlib import import_module, invalidate_caches
from pathlib import Path
from typing import Protocol

from xaireport.errors import InputError, listing
from xaireport.models.base import ModelContext
from xaireport.models.external import blaming

_CONSENT = "If you trust its author, pass --trust-code (in Python, trust_code=True)."
_PLAIN_DATA = ("numpy.dtype", "builtins.object")


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    sys.path.insert(0, entry := str(folder.absolute()))
    invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(entry)


class Consent(Protocol):
    """The folder of audit.toml, and whether the user trusts the code that it names."""

    @property
    def folder(self) -> Path: ...
    @property
    def trust_code(self) -> bool: ...


def imported(reference: str, context: Consent, setting: str = "python") -> object:
    """The function or fitted model that "module:name" stands for. Modules beside audit.toml come first."""
    module, _, name = reference.partition(":")
    module = module.removesuffix(".py")
    if not (module and name):
        raise InputError(f'{setting} = "{reference}" names no function. Write it as "module:function".')
    if not context.trust_code:
        raise InputError(f'{setting} = "{reference}" runs code. {_CONSENT}')
    # Two audits in one process may each have a module of this name beside them.
    beside = (context.folder / f"{module.replace('.', '/')}.py").absolute()
    earlier = sys.modules.pop(module, None) if beside.is_file() else None
    try:
        with (
            _importing_from(context.folder),
            blaming(f'"{reference}" cannot be loaded', "Check the module and name."),
        ):
            return reduce(getattr, name.split("."), import_module(module))
    finally:
        if earlier is not None:
            sys.modules[module] = earlier


def unpickled(path: Path, context: ModelContext) -> object:
    if not context.trust_code:
        raise InputError(f"{path.name} is a pickle, which can run any code when it is opened. {_CONSENT}")
    import joblib

    remedy = "Save it again with the library versions that are installed here."
    with _importing_from(context.folder), blaming(f"{path.name} cannot be unpickled", remedy):
        return joblib.load(path)


def from_skops(path: Path, context: ModelContext) -> object:
    """The estimator in a .skops file. Types that skops does not vouch for need the same consent as a pickle."""
    from skops import io

    with blaming(f"{path.name} is a damaged skops file", "Save it again with skops.io.dump."):
        untrusted = io.get_untrusted_types(file=path)
        if (doubtful := [name for name in untrusted if name not in _PLAIN_DATA]) and not context.trust_code:
            raise InputError(f"{path.name} holds {listing(doubtful)}, which skops does not vouch for. {_CONSENT}")
        with _importing_from(context.folder):
            return io.load(path, trusted=untrusted)
