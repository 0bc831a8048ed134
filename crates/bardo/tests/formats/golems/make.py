"""Makes golems-1.tar.gz: Golems' folders as a release left them, and what that release says of each.

    python3 make.py PATH/TO/RELEASE/bardo ../golems-1.tar.gz

README.md describes the archive. The kills land at other moments on every run, so no two archives are alike.
"""

import argparse
import json
import tarfile
import tempfile
from pathlib import Path

import live
import paper
from release import Release

COMMIT = "cce3623"


def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid, entry.gid, entry.uname, entry.gname, entry.mtime = 0, 0, "", "", int(entry.mtime)
    return entry


def make(program: Path, root: Path, scratch: Path) -> None:
    release = Release(program, root, scratch)
    cases = paper.make_cases(release)
    chain, live_cases = live.make_cases(release)
    manifest = {"release": COMMIT, "chain": chain, "cases": cases + live_cases}
    (root / "manifest.json").write_text(json.dumps(manifest, indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description="Makes the fixtures of a release's Golems.")
    parser.add_argument("bardo", type=Path, help=f"the `bardo` program, built from {COMMIT}")
    parser.add_argument("archive", type=Path, help="the .tar.gz to write")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as scratch:
        make(arguments.bardo.resolve(), Path(root), Path(scratch))
        with tarfile.open(arguments.archive, "w:gz") as archive:
            for path in sorted(Path(root).iterdir()):
                archive.add(path, path.name, filter=without_owner)


if __name__ == "__main__":
    main()
