import pytest

from xaireport import InputError
from xaireport.spec.audit import parse_spec, read_spec

SHORTEST = '[report]\nid = "Prämie 2024"\n\n[data]\npath = \'data\\book.csv\'\ntarget = "Schäden"\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "audit.toml").write_bytes(SHORTEST.replace("\n", "\r\n").encode(encoding))
    spec = read_spec(tmp_path / "audit.toml")
    assert (spec.report.id, spec.data.target, spec.data.path) == ("Prämie 2024", "Schäden", "data/book.csv")


def test_every_problem_is_named_with_the_nearest_key():
    settings = {"report": {"id": "../up"}, "data": {"target": "y", "wieght": "w"}, "split": {"test": 2}}
    with pytest.raises(InputError) as refusal:
        parse_spec(settings, "audit.toml")
    first, second, third = refusal.value.problems
    assert 'report.id: "../up" cannot name a folder' in first
    assert 'the key "wieght" is unknown. Did you mean "weight"?' in second
    assert "split.test: 2 is no share" in third


@pytest.mark.parametrize(
    ("table", "keys", "message"),
    [
        ("data", {"weight": "w", "exposure": "e"}, "never both"),
        ("data", {"family": "binomial", "exposure": "e"}, 'takes no "exposure"'),
        ("split", {"column": "s", "holdout": "all"}, "split in one way"),
        ("split", {"time": "year"}, "needs both"),
        ("report", {"subject": "lgbm"}, "not one of the models"),
    ],
)
def test_contradictions_are_refused(table, keys, message):
    settings = {"report": {"id": "x"}, "data": {"target": "y"}, "split": {}}
    settings[table] |= keys
    with pytest.raises(InputError, match=message):
        parse_spec(settings, "audit.toml")
