"""Write a folder of results without harming what is there."""

import itertools
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MANIFEST, LISTING, DATABASE = "result.json", "files.txt", "work.sqlite"
ALWAYS_WRITTEN = (
    MANIFEST,
    "arrays.npz",
    "summary.csv",
    "summary.tex",
    "runs.csv",
    LISTING,
    "report.html",
    "figures",
)


def unused(folder: Path) -> Path:
    """The first of NAME, NAME-2, NAME-3 and so on that does not exist."""
    numbered = (folder.with_name(f"{folder.name}-{number}") for number in itertools.count(2))
    return next(path for path in itertools.chain([folder], numbered) if not os.path.lexists(path))


def check_free(folder: Path, names: tuple[str, ...] = ALWAYS_WRITTEN) -> None:
    """Refuse a folder that cannot be written, or where writing would replace something."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise ValueError(f"cannot save in {folder}: {nearest} is not a folder that can be written")
    for name in names:
        if os.path.lexists(folder / name):
            raise ValueError(
                f"{folder} already holds {name}, and nothing is overwritten; "
                f"choose another folder, such as {unused(folder.absolute())}"
            )


@contextmanager
def staged(folder: Path, replace: bool = False) -> Iterator[tuple[Path, list[Path]]]:
    """A place to write, whose files move into ``folder`` only once all are complete.

    The list that comes with it then holds their paths. With ``replace``, the files that were
    written here before give way; no others do.
    """
    listing = folder / LISTING
    written: list[Path] = []
    if not replace:
        check_free(folder)
    folder.mkdir(parents=True, exist_ok=True)
    ours = set(listing.read_text(encoding="utf-8").splitlines()) if listing.exists() else set()
    with tempfile.TemporaryDirectory(dir=folder, prefix=".saving-") as place:
        yield (staging := Path(place)), written
        files = [path.relative_to(staging).as_posix() for path in staging.rglob("*.*")]
        files.sort(key=lambda name: (name == MANIFEST, name))  # a folder that has it is whole
        check_free(folder, tuple(name for name in files if not (replace and name in ours)))
        (staging / LISTING).write_text("\n".join(sorted(ours | {*files})), encoding="utf-8")
        for name in (LISTING, *files):
            (folder / name).parent.mkdir(exist_ok=True)
            (staging / name).replace(folder / name)
        if MANIFEST in files:  # new numbers outdate whatever was drawn from the old ones
            for path in [*folder.iterdir(), *folder.glob("figures/*")]:
                if path.relative_to(folder).as_posix() in ours - {*files}:
                    path.unlink()
        written += [folder / name for name in files]
