"""Names, numbers and levels as standard SQL spells them, so that a user's text stays text."""

import json

from xaireport.evidence.export import Level

TABLE = "policies"


def column(name: str) -> str:
    """The table's name comes first, as SQLite would take an unknown column in quotes for a text."""
    return f"""{TABLE}."{name.replace('"', '""')}\""""


def number(value: float) -> str:
    """With an exponent, which makes it a float and no decimal or integer."""
    text = repr(float(value))
    text = text if "e" in text else f"{text.removesuffix('.0')}e0"
    return f"({text})" if value < 0 or text.startswith("-") else text


def level(value: Level) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return repr(value) if isinstance(value, int) else number(value)


def comment(text: str) -> str:
    return "-- " + (text if text.isprintable() else json.dumps(text))
