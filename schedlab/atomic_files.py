"""Writes a file or folder whole or not at all, and never over anything that is not ours."""

import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from sim.base.errors import InputError

OwnFiles = Callable[[Path], Collection[str]]
"""Gives the names of the files in a folder that may be replaced."""

_DESCRIPTORS = (Path("/dev"), Path("/dev/fd"))


@contextmanager
def file_errors(path: Path, what: str = "used", remedy: str = "check the name and the folder") -> Iterator[None]:
    """Turn a complaint of the file system into one line about this path."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be {what} ({error.strerror or error}); {remedy}") from None


def as_path(name: Any) -> Path:
    """Return a user's name for a file or folder as a path that the file system accepts. It need not exist."""
    try:
        path = Path(name)
        with suppress(FileNotFoundError, NotADirectoryError):
            path.stat()
    except (TypeError, ValueError):
        raise InputError(f"{name!r:.80} is not the name of a file or folder; give text or a Path") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be used ({error.strerror}); check the name and the folder") from None
    return path


def is_stream(path: Path) -> bool:
    """Tell whether the path is a pipe, a device, or a name such as /dev/stdout for a file that is open already."""
    return path.exists() and not path.is_dir() and (not path.is_file() or path.parent in _DESCRIPTORS)


def check_file(path: Path, overwrite: bool) -> None:
    """Refuse a folder, and a file that exists unless the user asked to replace it."""
    if as_path(path).is_dir():
        raise InputError(f"{path} is a folder; give a file's name")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; choose another name, or pass --overwrite")


def check_own_file(path: Path, is_ours: Callable[[Path], bool], remedy: str) -> None:
    """Refuse a file that holds anything but our own earlier output."""
    check_file(path, overwrite=True)
    with file_errors(path, "read", remedy):
        if path.exists() and not is_stream(path) and path.stat().st_size and not is_ours(path):
            raise InputError(f"{path} holds something that schedlab did not write there; {remedy}")


def write_file(out: Path, content: bytes, overwrite: bool) -> None:
    """Write a file that the user named."""
    check_file(out, overwrite)
    write_whole(out, content, remedy="choose another file")


def write_whole(path: Path, content: bytes, remedy: str) -> None:
    """Write a file in one step, or add to a stream."""
    with file_errors(path, "written", remedy):
        if is_stream(path):
            append(path, content)
            return
        target = path.resolve()
        draft = target.with_name(f".{os.urandom(16).hex()}.draft")
        try:
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(content)
            draft.replace(target)
        finally:
            with suppress(OSError):
                draft.unlink()


def append(path: Path, content: bytes, after: int | None = None) -> None:
    """Add to the end of a file. With `after`, only that many of its bytes are kept first."""
    with file_errors(path, "written", "choose another file"), path.open("ab") as file:
        if after is not None:
            file.truncate(after)
        file.write(content)


def check_target(folder: Path, own_files: OwnFiles, overwrite: bool) -> list[Path]:
    """Refuse a folder that is in use. Return the empty folders in it, which are to be kept."""
    with file_errors(as_path(folder), remedy="choose another folder"):
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not nearest.is_dir():
            raise InputError(f"{nearest} is a file; choose another folder")
        empty, has_files = _check_contents(folder, own_files)
    if has_files and not overwrite:
        raise InputError(
            f"{folder} already holds a result; choose another folder, or pass --overwrite (overwrite=True)"
        )
    return empty


def _check_contents(folder: Path, own_files: OwnFiles) -> tuple[list[Path], bool]:
    """Refuse a link or a file that is not ours, at any depth. Return the empty folders, and whether there are files."""
    empty, has_files = [], False
    # A name such as new/.. leads to a folder although it does not exist.
    target = folder.resolve()
    unseen = [target] if target.exists() else []
    while unseen:
        inner = unseen.pop()
        entries, ours = sorted(inner.iterdir()), own_files(inner)
        if not entries:
            empty.append(inner.relative_to(target))
        for entry in entries:
            if entry.is_symlink() or not (entry.is_dir() or entry.name in ours):
                foreign = entry.relative_to(target)
                raise InputError(f"{folder} holds {foreign}, which is no part of a result; choose another folder")
            if entry.is_dir():
                unseen.append(entry)
            else:
                has_files = True
    return empty, has_files


@contextmanager
def replacing(folder: Path, own_files: OwnFiles, overwrite: bool) -> Iterator[Path]:
    """Yield a draft folder, which takes the place of `folder` if the block succeeds."""
    from tempfile import TemporaryDirectory  # Late, for the sake of --help.

    check_target(folder, own_files, overwrite)
    with file_errors(folder, "written", "choose another folder"):
        target = folder.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".schedlab-", dir=target.parent) as scratch:
            draft, old = Path(scratch, "new"), Path(scratch, "old")
            draft.mkdir()
            yield draft
            for empty in check_target(folder, own_files, overwrite):
                (draft / empty).mkdir(parents=True, exist_ok=True)
            _rename_all(_moves(draft, target, old))


def _moves(draft: Path, target: Path, old: Path) -> list[tuple[Path, Path]]:
    """Return the renamings that put the draft in the place of the target, and the target's content in `old`."""
    if not target.exists():
        return [(draft, target)]
    if not target.samefile("."):
        return [(target, old), (draft, target)]
    # The working directory must stay, or this process and its shell would be left in a deleted one.
    old.mkdir()
    return [(entry, to / entry.name) for source, to in ((target, old), (draft, target)) for entry in source.iterdir()]


def _rename_all(moves: list[tuple[Path, Path]]) -> None:
    """Make all of the renamings or, if one fails, undo those that were made."""
    begun = []
    try:
        for source, destination in moves:
            begun.append((source, destination))
            source.rename(destination)
    except BaseException:
        for source, destination in reversed(begun):
            if not source.exists():
                destination.rename(source)
        raise
