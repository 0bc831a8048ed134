"""Prints the licence of each crate in the programs, for the release archive. Each text is given once."""

import json
import subprocess
from collections import defaultdict
from pathlib import Path


def cargo(command: str) -> str:
    return subprocess.check_output(["cargo", *command.split(), "--locked"], text=True)


used = {
    tuple(line.split()[:2])
    for line in cargo("tree -p bardo -e normal,no-proc-macro --prefix none").splitlines()
}
texts: dict[str, list[str]] = defaultdict(list)
for crate in json.loads(cargo("metadata --format-version 1"))["packages"]:
    if crate["source"] and (crate["name"], f"v{crate['version']}") in used:
        files = sorted(Path(crate["manifest_path"]).parent.iterdir())
        found = [
            file
            for file in files
            if file.is_file() and file.name.upper().startswith(("LICEN", "COPYING", "NOTICE"))
        ]
        for text in [file.read_text(errors="replace") for file in found] or [
            f"{crate['license']}, by {crate['authors']}"
        ]:
            texts[text.strip()].append(f"{crate['name']} {crate['version']}")
print("These programs are linked statically with the GNU C Library, under the LGPL 2.1 or later.")
print("scripts/dist, in Bardo's source, links them again with another. They also hold these crates.")
for text, crates in texts.items():
    print(f"\n{'=' * 80}\n{', '.join(crates)}\n\n{text}")
