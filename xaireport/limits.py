"""The sizes past which input is refused at once. docs/data.md states them."""

from xaireport.errors import InputError

ROWS = 50_000_000
COLUMNS = 10_000
FEATURES = 1_000
LEVELS = 50_000
BINS = 5_000
GRADES = 100
SCALE_BYTES = 10**7
NUMBER = 1e100
TEXT_BYTES = 4 * 10**9
WORKBOOK_BYTES = 2 * 10**9
EMPTY_CELLS = 50_000_000
MODEL_BYTES = 2 * 10**9


def require_within(amount: int, limit: int, subject: str, unit: str, remedy: str) -> None:
    """Raises InputError above the limit: "SUBJECT has AMOUNT UNIT, and the limit is LIMIT. REMEDY"."""
    if amount > limit:
        raise InputError(f"{subject} has {amount:,} {unit}, and the limit is {limit:,}. {remedy}")
