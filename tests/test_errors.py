import pytest

from xaireport.errors import InputError, collecting, refuse_if_any


def test_collected_problems_are_refused_together_and_in_order():
    problems = []
    for number, found in enumerate([["a", "b"], [], ["c"]], 1):
        with collecting(problems, f"{number}: "):
            refuse_if_any(iter(found))
    with pytest.raises(InputError) as refusal:
        refuse_if_any(problems)
    assert refusal.value.problems == ("1: a", "1: b", "3: c")


def test_other_errors_are_not_collected():
    with pytest.raises(ValueError, match="no refusal"), collecting([]):
        raise ValueError("no refusal")
