"""Reads the state of every model in a folder of reports. Damage is recorded, and never raised."""

from collections.abc import Iterator
from datetime import date
from functools import partial
from pathlib import Path

from joblib import cpu_count

from xaireport.archive.programme import Programme, programme
from xaireport.archive.stored import Version, versions_in
from xaireport.archive.verification import Verification, inspect_files, inspect_version
from xaireport.errors import InputError, raise_if_fatal
from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import Findings
from xaireport.evidence.governance import ModelCard
from xaireport.evidence.pack import Damage, ModelState, Period, SignOff, Stored, Tracked
from xaireport.evidence.register import register_of
from xaireport.render.helpers import Errand, Helpers, Run

_READ = ("card", "findings", "response", "written_finding", "standing")
_MAX_PROCESSES = 4
_MODELS_PER_PROCESS = 10
_DOCUMENTS = ("report.html", "report.pdf", "report.docx")


def model_folders(folder: Path) -> list[Path]:
    """The folders under `folder` that hold a model's versions, and `folder` itself if it does."""
    if not folder.is_dir():
        raise InputError(f'"{folder}" is not a folder. Name the folder that holds the reports.')
    homes = [folder, *sorted(folder.iterdir())]
    return [home for home in homes if versions_in(home) or any(map(versions_in, home.glob("monitoring/*")))]


def model_states(homes: list[Path], root: Path, today: date) -> list[ModelState]:
    """The state of each model, in no particular order. Helper processes share the work if there is much."""
    processes = max(1, min(cpu_count(), _MAX_PROCESSES, len(homes) // _MODELS_PER_PROCESS))
    own, *shares = (homes[start::processes] for start in range(processes))
    helpers = Helpers()
    with helpers.at_work(len(shares)):
        errands = [helpers.offer(Errand(partial(_states_by, share, root, today))) for share in shares]
        return _states(own, root, today) + [state for errand in errands for state in errand.result()]


def _states_by(homes: list[Path], root: Path, today: date, run: Run) -> list[ModelState]:
    return run(None, _states, homes, root, today)


def _states(homes: list[Path], root: Path, today: date) -> list[ModelState]:
    return [_state(home, root, today) for home in homes]


def _state(home: Path, root: Path, today: date) -> ModelState:
    """The state of the model whose versions are in `home`. Folders are given from `root`.

    The files of every version are checked, and the signatures of the latest audit and of the latest period.
    """
    reader, found = _Reader(root), programme(home)
    audit = reader.latest_of(home, with_signatures=True)
    periods = {
        folder.name: reader.latest_of(folder, bool(found.latest and found.latest.name == folder.name))
        for folder in sorted(home.glob("monitoring/*"))
        if versions_in(folder)
    }
    latest = periods[found.latest.name] if found.latest else None
    evidence, monitored = reader.evidence(audit), reader.evidence(latest)
    for name in found.damaged:
        reader.note_unread(home / "monitoring" / name)
    if not (versions := versions_in(home)):
        reader.note(home, ["The model has monitoring reports, but its audit is missing."], True)
    state = ModelState(
        id=home.name,
        title=evidence.title if evidence else home.name,
        today=today,
        audit=reader.stored(versions[max(versions)], audit.version if audit else None) if versions else None,
        findings=tuple(_findings(audit, evidence, latest, monitored, today)),
        periods=tuple(_periods(found, reader)),
        period_sign_off=_sign_off(latest),
        monitoring=found.status,
        call=found.standing,
        damage=tuple(reader.damage.values()),
    )
    if evidence is None:
        return state
    checks = evidence.find(Findings)
    read = {
        "is_read": True,
        "look": evidence.look,
        "card": evidence.find(ModelCard) or ModelCard(),
        "checks": "absent" if checks is None else "broke" if any(each.broke for each in checks.findings) else "ran",
        "sign_off": _sign_off(audit),
    }
    return state.model_copy(update=read)


class _Reader:
    """Opens versions, and collects their `damage` by folder."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.damage: dict[Path, Damage] = {}

    def stored(self, path: Path, version: Version | None = None) -> Stored:
        return Stored(
            label=path.name,
            folder=path.relative_to(self._root).as_posix(),
            created=version.info.created.date() if version else None,
            documents=tuple(name for name in _DOCUMENTS if version and name in version.manifest.files),
        )

    def note(self, path: Path, problems: list[str], is_current: bool) -> None:
        # A pack is passed around, and the place of the reports on this machine is no part of it.
        plain = (each.replace(f"{self._root}/", "").replace(f"{self._root}\\", "") for each in problems)
        self.damage.setdefault(
            path, Damage(version=self.stored(path), problems=tuple(plain), is_current=is_current)
        )

    def note_unread(self, folder: Path) -> None:
        if not any(path.parent == folder for path in self.damage):
            self.note(folder, ["Its results cannot be read."], True)

    def latest_of(self, folder: Path, with_signatures: bool) -> Verification | None:
        """The folder's latest version if it is intact, after checking every version and their chain."""
        versions = versions_in(folder)
        digests: dict[int, str] = {}
        found = None
        for number, path in versions.items():
            is_latest = number == max(versions)
            found = _inspected(path, with_signatures and is_latest)
            problems = found.problems if found.damaged else []
            if found.version:
                digests[number], link = found.version.digest, found.version.info.previous
                is_known_damage = link and versions.get(link.version) in self.damage
                if link and link.digest != digests.get(link.version) and not is_known_damage:
                    self.note(
                        folder / link.label, [f"It is missing, or not the one that {path.name} follows."], False
                    )
            if problems:
                self.note(path, problems, is_latest)
        return found if found and not found.damaged else None

    def evidence(self, found: Verification | None) -> Evidence | None:
        if not (found and found.version):
            return None
        try:
            return found.version.excerpt(_READ)
        except InputError as error:
            raise_if_fatal(error)
            self.note(found.version.path, list(error.problems), True)
            return None


def _inspected(path: Path, with_signatures: bool) -> Verification:
    if path.is_symlink() or path.parent.is_symlink():
        # The pack quotes the version, and a link could lead to any report on this machine.
        return Verification(problems=["A link stands in the place of its folder."])
    try:
        return inspect_version(path, brief=True) if with_signatures else inspect_files(path)
    except InputError as error:
        raise_if_fatal(error)
        return Verification(problems=list(error.problems))


def _sign_off(found: Verification | None) -> SignOff:
    if found is None:
        return SignOff()
    return SignOff(
        decisions={each.role: each.decision for each in found.signatures}, is_independent=not found.conflicts
    )


def _periods(found: Programme, reader: _Reader) -> Iterator[Period]:
    for each in found.periods:
        version = reader.stored(each.path, None if each.path in reader.damage else each.version)
        yield Period(name=each.name, verdict=each.call.verdict, version=version, point=each.point)


def _findings(
    audit: Verification | None,
    evidence: Evidence | None,
    period: Verification | None,
    monitored: Evidence | None,
    today: date,
) -> Iterator[Tracked]:
    """The audit's entries and the latest period's. Of a person's finding, the later of the two reports speaks."""
    audited, later = (each.version.info if each and each.version else None for each in (audit, period))
    own = register_of(evidence, audited, today).entries if evidence else ()
    new = register_of(monitored, later, today).entries if monitored else ()
    if audited and later and later.created < audited.created:
        new = tuple(each for each in new if each.finding)
    written = {each.key: each for each in new if not each.finding}
    for entry in own:
        update = None if entry.finding else written.pop(entry.key, None)
        followed = entry.followed and entry.followed.model_copy(update={"missing_since": None})
        yield Tracked(entry=update.model_copy(update={"followed": followed}) if update else entry)
    for entry in new:
        if entry.finding or entry.key in written:
            yield Tracked(entry=entry, period=monitored.period if monitored else None)
