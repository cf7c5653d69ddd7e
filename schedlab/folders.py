"""Writes a file or folder whole or not at all, and never over anything that is not ours."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sim.errors import InputError


def check_file(path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file's name")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; choose another name, or pass --overwrite")


def write_file(out: Path, content: bytes, overwrite: bool) -> None:
    check_file(out, overwrite)
    write_whole(out, content, remedy="choose another file")


def write_whole(path: Path, content: bytes, remedy: str) -> None:
    """What is no plain file, such as /dev/stdout, is written in place."""
    in_place = path.exists() and not path.is_file()
    draft = path if in_place else (path := path.resolve()).with_name(f".{os.urandom(16).hex()}.draft")
    try:
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        if not in_place:
            draft.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror or error}); {remedy}") from None
    finally:
        if not in_place:
            with suppress(OSError):
                draft.unlink()


def check_target(folder: Path, ours: Collection[str], overwrite: bool) -> None:
    """Refuse a folder that is in use. `ours` names the files that may be replaced if asked."""
    if (blocker := next(path for path in (folder, *folder.absolute().parents) if path.exists())).is_file():
        raise InputError(f"{blocker} is a file; choose another folder")
    files = sorted(path for path in folder.rglob("*") if not path.is_dir())
    if stranger := next((path for path in files if path.name not in ours), None):
        raise InputError(
            f"{folder} holds {stranger.relative_to(folder)}, which is no part of a result; choose another folder"
        )
    if files and not overwrite:
        raise InputError(
            f"{folder} already holds a result; choose another folder, or pass --overwrite (overwrite=True)"
        )


@contextmanager
def replacing(folder: Path, ours: Collection[str], overwrite: bool) -> Iterator[Path]:
    """A draft folder, which takes the place of `folder` if the block succeeds."""
    from tempfile import TemporaryDirectory  # Late, for the sake of --help.

    check_target(folder, ours, overwrite)
    target = folder.resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=f".{target.name}-", dir=target.parent) as scratch:
            draft, old = Path(scratch, "new"), Path(scratch, "old")
            draft.mkdir()
            yield draft
            check_target(folder, ours, overwrite)
            try:
                if target.exists():
                    target.rename(old)
                draft.rename(target)
            except BaseException:
                if old.exists():
                    old.rename(target)
                raise
    except OSError as error:
        raise InputError(f"{folder}: cannot be written ({error.strerror or error}); choose another folder") from None
