import subprocess
import sys
import tomllib

import numpy as np
import pandas as pd
import pytest

from tests.commands import xaireport
from tests.samples import FEATURES, portfolio, true_log_rate

BOOK = portfolio(1500)
SPEC = """
report.id = "{id}"
data = {{ path = "book.csv", target = "frequency", weight = "exposure", features = ["age", "region"] }}
split = {{ holdout = "all", group = "customer" }}
models.tariff.predictions = "{scores}"
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rate = np.exp(true_log_rate(BOOK))
    BOOK.assign(sound=rate, doubled=2 * rate).to_csv("book.csv", index=False)
    for name in ("sound", "doubled", "absent"):
        (tmp_path / f"{name}.toml").write_text(SPEC.format(id=name, scores=name))
    return tmp_path


def test_help_imports_nothing_heavy():
    code = "import sys, xaireport.cli.main; print({'numpy', 'pandas', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_check_writes_nothing(folder):
    before = set(folder.iterdir())
    ran = xaireport("check", "sound.toml")
    assert (ran.status, "1,500 rows" in ran.out) == (0, True)
    assert set(folder.iterdir()) == before


def test_fail_on_gates_and_still_writes_the_version(folder):
    assert xaireport("run", "sound.toml", "--format", "html", "--fail-on", "fail").status == 0
    ran = xaireport("run", "doubled.toml", "--format", "html", "--fail-on", "fail")
    assert (ran.status, ran.folder) == (1, folder / "reports/doubled/v0001")
    findings = pd.read_csv(ran.folder / "tables/findings.csv").set_index("key")
    assert findings.loc["global-bias", "status"] == "fail"


def test_deleting_an_open_finding_does_not_open_the_gate(folder):
    plain = (folder / "sound.toml").read_text()
    for state, status in (("open", 1), (None, 1), ("closed", 0)):
        finding = f'findings.V-1 = {{ title = "No fallback", severity = "high", state = "{state}" }}'
        (folder / "sound.toml").write_text(plain + finding * bool(state))
        assert xaireport("run", "sound.toml", "--format", "xlsx", "--fail-on", "fail").status == status


def test_one_refused_audit_does_not_stop_the_next(folder):
    ran = xaireport("run", "absent.toml", "sound.toml", "--format", "html", "--out", "kept")
    assert (ran.status, ran.folder) == (2, folder / "kept/sound/v0001")
    assert 'absent.toml: book.csv has no column "absent"' in ran.err
    assert "Traceback" not in ran.err
    assert not (folder / "kept/absent").exists()


def test_without_pango_the_message_says_what_to_install(folder, monkeypatch):
    def no_pango(name):
        raise OSError("cannot load library 'libpango-1.0-0'")

    monkeypatch.setattr("xaireport.render.pdf.import_module", no_pango)
    ran = xaireport("run", "sound.toml")
    assert (ran.status, "apt install libpango" in ran.err, "--format html" in ran.err) == (2, True, True)


def test_init_takes_levels_that_are_mostly_numbers(folder):
    BOOK[["claims", "age"]].assign(cylinders=["4", "6", "4", "8", "rotary"] * 300).to_csv("cars.csv", index=False)
    assert xaireport("init", "cars.csv", "--target", "claims").status == 2
    assert xaireport("init", "cars.csv", "--target", "claims", "--categorical", "cylinders").status == 0
    assert tomllib.loads((folder / "audit.toml").read_text())["data"]["categorical"] == ["cylinders"]


def test_init_finds_the_roles_and_its_file_passes(folder):
    book = BOOK.assign(PolicyNo=np.arange(1500) * 7, gender=["f", "m"] * 750, book="motor")
    book.rename(columns={"age": 'age "at" entry'}).to_csv("Book 2024.csv", sep=";", decimal=",", index=False)
    assert xaireport("init", "Book 2024.csv", "--target", "claims").status == 0
    text = (folder / "audit.toml").read_text()
    written = tomllib.loads(text)
    assert written["data"] == {
        "path": "Book 2024.csv",
        "target": "claims",
        "exposure": "exposure",
        "family": "poisson",
        "id": "PolicyNo",
        "protected": ["gender"],
        "features": ['age "at" entry', *FEATURES[1:]],
    }
    assert written["split"] == {"group": "customer", "column": "split"}
    assert '"frequency",  left out: it is the outcome in other units' in text
    assert xaireport("check", "audit.toml").status == 0
    assert xaireport("init", "book.csv", "--target", "claims").status == 2
    assert (folder / "audit.toml").read_text() == text


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (BOOK["frequency"], {"family": "poisson", "weight": "exposure"}),
        (
            BOOK["claims"] * (900 + BOOK["customer"] / 7),
            {"family": "tweedie", "power": 1.5, "exposure": "exposure"},
        ),
        (np.where(BOOK["claims"] > 0, "bad", "good"), {"family": "binomial", "positive": "bad"}),
    ],
)
def test_init_proposes_a_family_for_any_target(folder, target, expected):
    BOOK[[*FEATURES, "exposure"]].assign(y=target).to_parquet("rows.parquet")
    assert xaireport("init", "rows.parquet", "--target", "y", "--to", "specs/y.toml").status == 0
    assert tomllib.loads((folder / "specs/y.toml").read_text())["data"].items() >= expected.items()
    assert xaireport("check", "specs/y.toml").status == 0


def test_the_demo_never_replaces_a_users_settings(folder):
    (folder / "audit.toml").write_text("mine")
    assert xaireport("demo", "--out", ".").status == 2
    assert (folder / "audit.toml").read_text() == "mine"
