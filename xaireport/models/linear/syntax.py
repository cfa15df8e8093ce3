"""A formula's text: how it spells a column, and how it becomes a tree."""

import ast
import keyword
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from xaireport.errors import InputError
from xaireport.limits import require_within

TOO_DEEP = "An expression in the formula is nested too deeply. Split it into several terms."

_MAX_CHARACTERS = 1_000_000
# A quotation that is never closed runs to the end, so that the search does not start again at each later quote.
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|`([^`]*)`|(\w+)|[:^\s]""", re.DOTALL)


@contextmanager
def refusing_depth() -> Iterator[None]:
    """For code that follows a formula's tree by recursion. It also serves as a decorator."""
    try:
        yield
    except RecursionError:
        raise InputError(TOO_DEEP) from None


def quoted(name: str) -> str:
    """A column's name as a formula spells it, here and in glum."""
    if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and not keyword.iskeyword(name):
        return name
    return f"Q({name!r})" if re.search(r"""[`\\"'\n]""", name) else f"`{name}`"


def syntax_tree(text: str) -> ast.expr:
    """The text as a tree, in which a quoted name is Q("name"), and ":" and "^" are the power operator."""

    def respelled(token: re.Match[str]) -> str:
        ticked, word = token.groups()
        # Python would normalise the letters of a bare name, after which it matches no column.
        if ticked is not None or (word and not word.isascii()):
            return f"Q({word or ticked!r})"
        return {":": "**", "^": "**"}.get(token[0], " " if token[0].isspace() else token[0])

    require_within(len(text), _MAX_CHARACTERS, "The formula", "characters", "Use fewer terms.")
    try:
        tree = ast.parse(f"({_TOKEN.sub(respelled, text)}\n)", mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise InputError(
            f'The formula "{text[:200]}" cannot be read. Check its brackets, and put a column name that holds '
            "spaces or signs between backticks, as in `driver age`."
        ) from None  # The parser reports too many brackets as a MemoryError, which is no lack of memory.
    numbers = (each.value for each in ast.walk(tree) if isinstance(each, ast.Constant))
    if any(isinstance(each, int) and each > sys.float_info.max for each in numbers):
        raise InputError("The formula has a whole number of more than 308 digits. Use a smaller one.")
    return tree


def literal(node: ast.expr) -> Any:
    """A number, a text, or a list of them."""
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError) as error:
        raise InputError(f'The formula has "{ast.unparse(node)}" where it needs plain values.') from error
