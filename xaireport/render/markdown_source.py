"""What people's editors understand beyond CommonMark: comments, which they hide, and footnotes."""

import re

_CODE = r"^ {0,3}(?P<fence>```|~~~).*?(?:^ {0,3}(?P=fence)|\Z)|``[^\n]{1,300}?``|`[^`\n]*`"
_COMMENT = re.compile(rf"{_CODE}|(?P<start>^ *)?<!--.*?(?:(?P<closed>-->)(?P<end> *\n)?|\Z)", re.M | re.S)
_NOTE = re.compile(rf"{_CODE}|^\[\^(?P<defined>[\w-]{{1,40}})\]: *|\[\^(?P<cited>[\w-]{{1,40}})\]", re.M | re.S)
_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def without_comments(text: str) -> str:
    """The text without <!-- remarks -->, which their author never saw in a preview. Code keeps them."""

    def left(found: re.Match[str]) -> str:
        if not found["closed"]:
            return found[0]
        fills_its_lines = found["start"] is not None and found["end"]
        return "" if fills_its_lines else (found["start"] or "") + (found["end"] or "")

    return _COMMENT.sub(left, text)


def with_numbered_notes(text: str) -> str:
    """Each [^note] as a raised number, and its definition as a paragraph that opens with that number."""
    names = dict.fromkeys(found["defined"] for found in _NOTE.finditer(text) if found["defined"])
    marks = {name: str(place).translate(_RAISED) for place, name in enumerate(names, 1)}

    def marked(found: re.Match[str]) -> str:
        if found["defined"]:
            return f"\n{marks[found['defined']]} "
        if found["cited"] not in marks:
            return found[0]
        # Notes 1 and 2 side by side would read as note 12.
        return marks[found["cited"]] + " " * text.startswith("[^", found.end())

    return _NOTE.sub(marked, text)
