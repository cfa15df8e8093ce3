"""xaireport inside someone else's process, terminal and machine."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.archives import published
from tests.commands import xaireport
from tests.samples import portfolio
from xaireport import audit
from xaireport.api import report
from xaireport.errors import InputError, raise_if_fatal
from xaireport.evidence import base
from xaireport.evidence.document import Evidence
from xaireport.pipeline import plan, run
from xaireport.processes import Helper
from xaireport.render import helpers, pictures

ROOT = Path(__file__).parents[2]
SETTINGS = """
report.id = "a"
split.holdout = "all"
models.m = { predictions = "score", per = "unit" }
analysis = { add_challengers = false, skip = ["design", "performance", "effects"] }
data = { path = "book.csv", target = "claims", exposure = "exposure", features = ["age", "region"] }
"""
posix = pytest.mark.skipif(sys.platform != "linux", reason="forks and sends signals")


@pytest.fixture
def spec(tmp_path):
    portfolio(400).assign(score=0.1).to_csv(tmp_path / "book.csv", index=False)
    (tmp_path / "audit.toml").write_text(SETTINGS)
    return tmp_path / "audit.toml"


@posix
def test_a_users_script_is_left_as_it_was_and_its_workers_and_joblib_work(tmp_path):
    program = [sys.executable, "-m", "tests.whole.guest", tmp_path]
    done = subprocess.run(
        program, cwd=ROOT, capture_output=True, text=True, env=os.environ | {"OMP_NUM_THREADS": "2"}
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"saved": ["v0001", "v0002"], "changed": [], "joblib": [1, 2]}
    [line] = done.stderr.partition("--\n")[0].splitlines()
    assert 'show as boxes ("U+10FFFA", "U+10FFFB")' in line


def test_a_helper_draws_the_same_bytes_while_this_process_does_other_work(spec, monkeypatch):
    monkeypatch.setattr(helpers, "cpu_count", lambda: 2)
    audited, others = audit(spec), set(psutil.Process().children())
    here, helped = audited._composer.pictures, pictures.Pictures()
    audited.to_html()
    with helped.helped():
        helped.add(here.orders)
        deadline = time.monotonic() + 120
        while helped.left(here.orders) and time.monotonic() < deadline:
            time.sleep(0.05)
    assert not helped.left(here.orders)
    assert helped.drawn(here.orders) == here.drawn(here.orders) != {}
    assert set(psutil.Process().children()) <= others


def test_a_helper_imports_nothing_from_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "psutil.py").write_text("raise SystemExit")
    monkeypatch.setattr(sys, "path", [str(Path(each).absolute()) for each in sys.path])
    monkeypatch.chdir(tmp_path)
    with Helper() as helper:
        assert helper.call(None, divmod, 7, 2) == (3, 1)


@posix
@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_ctrl_c_ends_with_130_and_neither_it_nor_a_kill_leaves_a_process(spec, number, status):
    program = [sys.executable, "-m", "xaireport", "run", spec, "--format", "html"]

    def restore():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with psutil.Popen(program, stderr=subprocess.PIPE, text=True, preexec_fn=restore) as command:
        assert command.stderr.readline() == "Reading the data\n"
        helpers = command.children(recursive=True)
        command.send_signal(number)
        assert "Traceback" not in command.stderr.read()
        assert command.wait() == status
    for helper in psutil.wait_procs(helpers, 20)[1]:
        assert helper.status() == psutil.STATUS_ZOMBIE
    assert not list(spec.parent.glob("reports/a/*"))


def swallowing():
    with suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)


def disguising():
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        raise ImportError("initialization failed") from None


@pytest.mark.parametrize("library", [swallowing, disguising])
def test_ctrl_c_ends_with_130_whatever_a_library_makes_of_it(spec, monkeypatch, library):
    monkeypatch.setattr(plan, "require_known_skips", lambda spec: library())
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        ran = xaireport("run", spec, "--format", "html")
    finally:
        signal.signal(signal.SIGINT, earlier)
    assert (ran.status, ran.err) == (130, "Interrupted.\n")


@pytest.mark.parametrize("kind", [KeyboardInterrupt, MemoryError])
def test_writing_results_passes_on_ctrl_c_and_a_lack_of_memory(spec, monkeypatch, kind):
    evidence = audit(spec).evidence

    def fail(column):
        raise kind

    monkeypatch.setattr(base, "_type_name", fail)
    with pytest.raises(kind):
        Evidence.to_json(evidence)


def wrapped():
    error = InputError("book.parquet is damaged. Export it again.")
    error.__cause__ = MemoryError()
    return error


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        OSError(errno.ENOMEM, "Cannot allocate memory"),
        RuntimeError("std::bad_alloc"),
        ImportError("libarrow.so: failed to map segment from shared object"),
        wrapped(),
    ],
    ids=lambda error: type(error).__name__,
)
def test_a_lack_of_memory_in_an_analysis_is_called_by_its_name(spec, monkeypatch, error):
    def fail(study, *results):
        if any(each.stored_as == "data_profile" for each in results):
            raise error

    monkeypatch.delenv("XAIREPORT_DEBUG")
    monkeypatch.setattr(
        run.Study,
        "record",
        lambda study, *results, record=run.Study.record: fail(study, *results) or record(study, *results),
    )
    with pytest.raises(MemoryError):
        audit(spec)
    ran = xaireport("run", spec, "--format", "html")
    assert (ran.status, ran.out) == (2, "")
    assert ran.err.splitlines()[-1].startswith("xaireport ran out of memory")


def test_a_column_called_out_of_memory_is_no_lack_of_memory():
    for error in (InputError('There is no column "out of memory".'), KeyError("out of memory")):
        assert raise_if_fatal(error) is None


def test_the_output_folder_is_checked_before_the_work(spec, tmp_path, monkeypatch):
    monkeypatch.setattr(report, "prepare", lambda *arguments: pytest.fail("The data was read."))
    (tmp_path / "dangling").symlink_to("nowhere")
    version = published(tmp_path / "motor")
    for out, cause in [("book.csv", "cannot be written"), ("dangling", "cannot be written"), (version, "sealed")]:
        for words in (
            ("run", spec, "--out"),
            ("monitor", spec, "absent.csv", "--period", "May", "--out"),
            ("render", version, "--to"),
        ):
            ran = xaireport(*words, tmp_path / out / "new", "--format", "html")
            assert (ran.status, cause in ran.err) == (2, True), ran.err
