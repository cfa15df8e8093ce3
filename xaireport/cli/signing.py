"""The commands of the sign-off: keygen, sign and verify."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from xaireport.cli.options import VersionFolder, option, show
from xaireport.errors import ExitStatus, InputError

if TYPE_CHECKING:
    from xaireport.archive.signatures import Signature

PASSWORD_VARIABLE = "XAIREPORT_KEY_PASSWORD"


def _passphrase(confirm: bool = False) -> str:
    if PASSWORD_VARIABLE in os.environ:
        return os.environ[PASSWORD_VARIABLE]
    if not sys.stdin.isatty():
        raise InputError(f"There is no terminal to ask for the key's passphrase. Set {PASSWORD_VARIABLE}.")
    return typer.prompt(
        "Passphrase", "", hide_input=True, confirmation_prompt=confirm, show_default=False, err=True
    )


def keygen(
    name: Annotated[str, option("The signer's name, as signatures will show it.")],
    to: Annotated[Path, option("The key. Its certificate goes to FILE.pem.", "FILE.p12")],
) -> None:
    """Make a signing key and its certificate, for teams without their own."""
    from xaireport.archive.keys import generate_key

    certificate = generate_key(name, to, _passphrase(confirm=True))
    show(f"Key: {to} (keep it to yourself)")
    show(f"Certificate: {certificate} (give it to those who verify)")


def sign(
    folder: VersionFolder,
    key: Annotated[Path, option("A PKCS#12 key, your company's or from keygen.", "FILE.p12")],
    role: Annotated[str, option("developer, owner, validator or approver.")],
    decision: Annotated[str, option("approve, conditional or reject.")],
    comment: Annotated[str, typer.Option(help="Conditions or reasons. It is signed too.", show_default=False)] = "",
) -> None:
    """Sign off a version. The passphrase is asked for, or read from XAIREPORT_KEY_PASSWORD."""
    from xaireport.archive import signing
    from xaireport.archive.keys import open_key
    from xaireport.archive.manifest import SIGNED

    signature = signing.sign(folder, open_key(key, _passphrase()), role.lower(), decision.lower(), comment)
    show(_in_words(signature))
    show(f"Digest: {signature.manifest}")
    show(str(folder / SIGNED))


def _in_words(signature: "Signature") -> str:
    comment = f', "{signature.comment}"' if signature.comment else ""
    time = f"{signature.time:%Y-%m-%d %H:%M} UTC"
    return f"{signature.role}: {signature.decision} by {signature.signer}, {time}{comment}"


def verify(
    context: typer.Context,
    folder: VersionFolder,
    trust: Annotated[
        list[Path] | None, option("Every signer must be, or be issued by, one of these.", "CERT...")
    ] = None,
    require: Annotated[
        list[str] | None, option("These roles must have signed, and nobody rejected.", "ROLE...")
    ] = None,
    expect: Annotated[str | None, option("The SHA-256 of manifest.json.", "DIGEST")] = None,
) -> None:
    """Check a version's files, its chain and its signatures. Exits 1 if anything is wrong."""
    from xaireport.archive import verification
    from xaireport.evidence.governance import ROLES

    certificates, roles = list(trust or []), [role.lower() for role in require or []]
    # An option takes one value, so the further ones of "--trust a.pem b.pem" arrive as spare arguments.
    for word in context.args:
        if require and (word.lower() in ROLES or not trust):
            roles.append(word.lower())
        elif trust:
            certificates.append(Path(word))
        else:
            raise InputError(f'"{word}" is one argument too many. Verify one version at a time.')
    found = verification.verify(folder, certificates, roles, expect)
    if version := found.version:
        show(f"Version: {version.name} of {version.info.created:%Y-%m-%d}")
        show(f"Digest: {version.digest}")
    for each in found.signatures:
        standing = "trusted" if each.trusted else "intact, not trusted" if trust else "intact, identity not checked"
        show(f"Signature ({standing}; certificate {each.certificate[:12]}) {_in_words(each)}")
    for note in found.notes:
        show(f"Note: {note}")
    for problem in found.problems:
        show(f"Problem: {problem}")
    if found.problems or version is None:
        show("FAILED")
        raise typer.Exit(ExitStatus.NEGATIVE)
    show(f"OK: all {len(version.manifest.files)} files match the manifest.")
