"""The sandbox in which all templates run, the user's and ours alike."""

import inspect
from collections.abc import Container, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
import xaireport_templates
from jinja2 import ChoiceLoader, FileSystemBytecodeCache, FileSystemLoader, FunctionLoader, StrictUndefined
from jinja2.bccache import Bucket
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup
from pydantic import BaseModel

from xaireport import __version__
from xaireport.evidence import wording
from xaireport.evidence.findings import FORMER_CODES
from xaireport.render.markdown import blocks, field_html
from xaireport.sentences import phrases
from xaireport.sentences.catalogue import catalogue
from xaireport.text import decoded_text

TEMPLATES = Path(xaireport_templates.__file__).parent
_HIDDEN_IN_RECORDS = frozenset(["plot", *dir(BaseModel)])


def _plain(value: Any) -> Any:
    """Tables as lists of rows, with None for undefined, so that no template ever holds a pandas object."""
    if isinstance(value, pd.DataFrame):
        return phrases.rows(value)
    if isinstance(value, pd.Series):
        return value.to_dict()
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


class _Sandbox(ImmutableSandboxedEnvironment):
    """Templates see the evidence's own fields and methods, and nothing of the libraries under it."""

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        owner = obj if inspect.isclass(obj) else type(obj)
        if owner.__module__.partition(".")[0] in ("pandas", "numpy", "matplotlib", "pathlib"):
            return False
        if issubclass(owner, BaseModel) and attr in _HIDDEN_IN_RECORDS:
            return False
        return super().is_safe_attribute(obj, attr, value)

    def getattr(self, obj: Any, attribute: str) -> Any:
        # A row's columns win over the methods of dict, so that a column may be called "values" or "items".
        if isinstance(obj, dict) and attribute in obj:
            return _plain(obj[attribute])
        return _plain(super().getattr(obj, attribute))

    def getitem(self, obj: Any, argument: Any) -> Any:
        return _plain(super().getitem(obj, argument))

    def call(self, context: Any, obj: Any, /, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        return _plain(super().call(context, obj, *args, **kwargs))


class _KeptTemplates(FileSystemBytecodeCache):
    """The product's templates stay compiled beside Python's own bytecode, where that folder can be written."""

    def get_cache_key(self, name: str, filename: str | None = None) -> str:
        # A user's templates come without a file's name, and are never kept.
        return super().get_cache_key(name) if filename else ""

    def dump_bytecode(self, bucket: Bucket) -> None:
        if bucket.key:
            with suppress(OSError):
                super().dump_bytecode(bucket)


def _is_in(value: object, listed: Container[object]) -> bool:
    """Jinja's test "in". It knows checks' former codes, or a template that selects by one would miss findings."""
    return value in listed or (isinstance(value, str) and value in FORMER_CODES and FORMER_CODES[value] in listed)


def _numbers(*values: object) -> Markup:
    """A table's cell for each value, aligned as a number. No macro, as a user's macros.html would lack it."""
    return Markup().join(Markup('<td class="n">{}</td>').format(value) for value in values)


def environment(overrides: Mapping[str, bytes] | None = None) -> ImmutableSandboxedEnvironment:
    """Each of `overrides` takes the place of the product's file of the same relative name."""

    def overridden(name: str) -> str | None:
        content = (overrides or {}).get(name.removeprefix("./"))
        return None if content is None else decoded_text(content, name).text

    sandbox = _Sandbox(
        loader=ChoiceLoader([FunctionLoader(overridden), FileSystemLoader(TEMPLATES)]),
        bytecode_cache=_KeptTemplates(
            str(TEMPLATES / "__pycache__"), f"%s.{__version__}.{jinja2.__version__}.jinja"
        ),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    sandbox.filters.update(
        number=wording.number,
        fixed=wording.fixed,
        percent=wording.percent,
        share=wording.share,
        p_value=wording.p_value,
        label=wording.number_label,
        counted=wording.counted,
        in_words=wording.in_words,
        upper_first=phrases.upper_first,
        markdown=field_html,
    )
    sandbox.globals.update(say=catalogue(), numbers=_numbers, blocks=blocks)
    sandbox.tests.update({"finite": wording.is_defined, "in": _is_in})
    return sandbox
