"""Write files so that each is whole or absent, and none is replaced unasked."""

import contextlib
import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from shapegym.core.errors import ShapegymError


def claim(paths: Iterable[Path], overwrite: bool) -> None:
    """Refuse paths that cannot be written, which is best known before the work that fills them."""
    for path in paths:
        if path.is_dir():
            raise ShapegymError(f"{path} is a folder. Name a file to write.")
        if path.exists() and not overwrite:
            raise ShapegymError(
                f"{path} exists already. Choose another place, or replace it with overwrite=True."
            )
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise ShapegymError(f"Cannot write {path}: {folder} is not a folder that you may fill.")


@contextlib.contextmanager
def new_files(paths: Sequence[Path], overwrite: bool = False) -> Iterator[list[Path]]:
    """Drafts to write to. Once all are written they take the places of `paths`, in order."""
    claim(paths, overwrite)
    drafts = [path.with_name(f".{secrets.token_hex(8)}.draft") for path in paths]
    try:
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
        yield drafts
        for draft, path in zip(drafts, paths, strict=True):
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if path.exists():
                draft.chmod(path.stat().st_mode)  # what was private stays so
        claim(paths, overwrite)  # again, as another process may have written meanwhile
        for draft, path in zip(drafts, paths, strict=True):
            draft.replace(path)
    except OSError as error:
        raise ShapegymError(f"Cannot write {paths[0]}: {error.strerror or error}.") from error
    finally:
        for draft in drafts:
            with contextlib.suppress(OSError):
                draft.unlink()
