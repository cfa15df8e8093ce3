"""A scorecard's bins as optbinning, scorecardpy, SAS and people write them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from xaireport.data.features import level_label
from xaireport.data.parsing import Decimal, folded
from xaireport.errors import InputError
from xaireport.models.linear.characteristic import Attribute, of_codes
from xaireport.models.linear.rating import DEFAULT, FOR_MISSING, FOR_THE_REST
from xaireport.models.linear.rating_file import read_bands

_MISSING = FOR_MISSING | {"nan", "null", "_missing_", "missing value", "missing values", "blank"}
_MISSING_AMONG_NUMBERS = {"na", "n/a", "#n/a", "none"}
_REST = FOR_THE_REST - {DEFAULT} | {"other", "others", "else", "rest", "_unknown_"}
_OR_MISSING = re.compile(r"(?i)(?:,|;| or| and| \+| &) (?:_missing_|missing|nan)$|^missing(?:,|;| or| and| \+| &) ")
_SPECIAL = re.compile(r"(?i)specials?(?: (?:values?|codes?))?(?: ?[:(\[] ?(?P<codes>.*?)[)\]]?)?")
# pandas does not escape the quote in 'it's', so a text ends only at a quote before another item or the end.
_QUOTED = r"""(?>(?P<quote>['"])(?P<text>.*?)(?P=quote)(?=,? ?['"]|,? ?(?:nan\b|None\b|\.\.\.)|\]|$))"""
_LIST = re.compile(
    rf"""(?:<\w+> |array\(|Index\()?\[(?P<items>(?:{_QUOTED}|[^\[\]()'"])*)\]"""
    r"(?: Length:.*| Categories .*|, dtype=.*|\))?"
)
_ITEM = re.compile(rf"""{_QUOTED}|(?P<bare>[^,'"]+)""")
_NUMPY_SCALAR = re.compile(r"""np\.\w+\(('[^']*'|"[^"]*"|[^()]*)\)""")
_BETWEEN = re.compile(r"(?P<low>[^<≤]+?) ?(?P<left><=|≤|<) ?[^\W\d][^<≤]*? ?(?P<right><=|≤|<) ?(?P<high>[^<≤]+)")
_NAME_LAST = re.compile(r"(?P<low>-?\d[^<≤]*?) ?(?P<sign><=|≤|<) ?[^\W\d][\w .]*")
_NAME_FIRST = re.compile(r"^[^\W\d][\w .]*? ?(?=[<>≤≥])|^(?:[^\W\d]\w* ?)?= ?(?=[-\d])")


def read_attributes(feature: str, labels: Sequence[str], mark: Decimal, as_levels: bool = False) -> list[Attribute]:
    """What each of one variable's bins holds. With `as_levels`, text such as "18-25" is a level and no range."""
    lists = {label: _listed(feature, label) for label in labels}
    # "[1, 4]" is a range, unless other bins of the variable are lists and none is a range.
    pairs = {label for label, items in lists.items() if items and _is_ascending_pair(label, items)}
    listed = {label for label, items in lists.items() if items is not None}
    if listed == pairs or any(re.match(r"[\[(].*,.*\)$|\(.*,.*\]$", each) for each in set(labels) - listed):
        listed -= pairs
    parts = {label: _parts(label) for label in labels if label not in listed}
    texts = {part: _as_band(part) for each in parts.values() for part in each if not _is_list_of_codes(part, mark)}
    # Programs write a decimal point in their bins, whatever the spreadsheet makes of the points.
    usual = "." if any(re.fullmatch(r"[\[(][^;,]*,[^;,]*[\])]", text) for text in texts.values()) else mark
    bands = read_bands(list(texts.values()), usual)
    ranged = not as_levels and any(band.low < band.high for band in bands.values())
    attributes = []
    for label in labels:
        if label in listed:
            attributes.append(_of_list(lists[label] or []))
            continue
        found = Attribute(label or "Missing")
        for part in parts[label]:
            band, word = bands.get(texts.get(part, "")), folded(part)
            if word in _MISSING or (ranged and word in _MISSING_AMONG_NUMBERS):
                found = replace(found, missing=True, aliases=(*found.aliases, *[part] * bool(part and not ranged)))
            elif special := _SPECIAL.fullmatch(part):
                found = of_codes(label, _items(special["codes"] or ""), special=True)
            elif word in _REST and len(parts[label]) == 1:
                found = replace(found, rest=True, levels=() if ranged else (part,))
            elif band and band.low == band.high and not (band.includes_low and band.includes_high):
                raise InputError(
                    f'The bin "{label}" of "{feature}" is empty, because its ends were rounded. Export the table '
                    "with more digits (show_digits in optbinning)."
                )
            elif band and band.low == band.high:
                # "01" may be a code that differs from 1.
                level = part if re.fullmatch(r"\d+", part) else level_label(band.low)
                found = replace(found, values=(*found.values, band.low), levels=(*found.levels, level))
            elif band and ranged:
                found = replace(found, ranges=(*found.ranges, band), aliases=(*found.aliases, part))
            elif len(pieces := re.split(r" ?[,;|] ?| or | / ", part)) > 1 and "%,%" not in label:
                numbers = of_codes(label, list(map(_number_or_text, pieces))).values
                values = numbers if len(numbers) == len(pieces) else ()
                found = replace(found, levels=(part,), aliases=tuple(pieces), values=values)
            else:
                found = replace(found, levels=(*found.levels, part))
        attributes.append(replace(found, label=found.label.replace("%,%", ", ")))
    return attributes


def _parts(label: str) -> list[str]:
    """The pieces of a bin that joins several, such as "[1,5)%,%missing" or "under 25 or missing"."""
    if "%,%" in label:
        return [part.strip() for part in label.split("%,%")]
    rest, joined = _OR_MISSING.subn("", label)
    return [rest, "missing"] if joined else [label]


def _as_band(text: str) -> str:
    """ "25 <= age < 30" and "low-<25" in the words of a rating table."""
    if between := _BETWEEN.fullmatch(text):
        left, right = "(" if between["left"] == "<" else "[", ")" if between["right"] == "<" else "]"
        return f"{left}{between['low']}; {between['high']}{right}"
    if above := _NAME_LAST.fullmatch(text):
        return f"{'>' if above['sign'] == '<' else '>='}{above['low']}"
    text = re.sub(r"(?i)high$", "inf", re.sub(r"(?i)^low(?= ?-)", "-inf", text)) if re.search(r"\d", text) else text
    return _NAME_FIRST.sub("", text) if not re.match(r"(?i)-?inf", text) else text


def _is_list_of_codes(text: str, mark: Decimal) -> bool:
    return mark == "." and bool(re.fullmatch(r"-?\d+(,-?\d\d?)+", text))


def _listed(feature: str, label: str) -> list[str | float] | None:
    """The items of a bin that is written as a list or an array."""
    if "%,%" in label or not (match := _LIST.fullmatch(_NUMPY_SCALAR.sub(r"\1", label))):
        return None
    if re.search(r"[ ,]\.\.\.[ ,]", re.sub(_QUOTED, "", match["items"])):
        raise InputError(
            f'A bin of "{feature}" lists only some of its levels: "{label[:60]}". Export each bin in full, as '
            f"list(bin)."
        )
    return None if ";" in label and not re.search("['\"]", label) else _items(match["items"])


def _items(text: str) -> list[str | float]:
    found: list[str | float] = []
    for _, quoted, bare in _ITEM.findall(text):
        words = [bare.strip()] if "," in text else bare.split()
        found += map(_number_or_text, filter(None, words)) if bare else [re.sub(r"\\(.)", r"\1", quoted)]
    return found


def _number_or_text(text: str) -> str | float:
    with suppress(ValueError):
        return text if re.match(r"0\d", text) else float(text)
    return text


def _is_ascending_pair(label: str, items: Sequence[str | float]) -> bool:
    numbers = [each for each in items if isinstance(each, float)]
    return "," in label and len(items) == len(numbers) == 2 and numbers[0] < numbers[1]


def _of_list(items: Sequence[str | float]) -> Attribute:
    present = [each for each in items if each == each]
    return of_codes(", ".join(map(level_label, items)), present, missing=len(present) < len(items))
