"""Checks a build's symbols: the order of the rooms, and what the libraries export and need."""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RELEASED = ROOT / "scripts" / "exported_symbols.txt"

# A room may use only those before it.
ROOMS = (
    *("base", "kernels", "graph", "onnx", "vision", "ops", "recipe", "passes", "cpu", "backends"),
    *("tasks", "inspect", "surgery", "media", "view", "jobs", "cli"),
)

# The parts of the C library. Since glibc 2.34, pthreads and dlopen are in libc itself.
SYSTEM_LIBRARY = re.compile(r"(libc|libm|libpthread|libdl|ld-linux[\w-]*)\.so")


def _output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def _symbols(path: Path, *flags: str) -> set[str]:
    lines = _output("nm", "--format=posix", *flags, path).splitlines()
    return {line.split()[0] for line in lines}


def compiled_objects(build: Path) -> Iterator[tuple[Path, Path]]:
    """Each object file of the product, after its source's path within the project."""
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if source.is_relative_to(ROOT / "src") or source.is_relative_to(ROOT / "cli"):
            (output,) = re.findall(r" -o (\S+)", entry["command"])
            yield source.relative_to(ROOT), Path(entry["directory"], output)


def check_rooms(objects: list[tuple[Path, Path]]) -> Iterator[str]:
    rooms = {source: source.parts[source.parts[0] == "src"] for source, _ in objects}
    if unknown := set(rooms.values()) - set(ROOMS):
        yield f"add {', '.join(sorted(unknown))} to ROOMS in scripts/check_symbols.py"
        return
    homes = {
        symbol: rooms[source]
        for source, path in objects
        for symbol in _symbols(path, "--defined-only", "--extern-only")
    }
    for source, path in objects:
        for symbol in sorted(_symbols(path, "--undefined-only") & homes.keys()):
            if ROOMS.index(homes[symbol]) > ROOMS.index(rooms[source]):
                yield f"{source} uses {symbol} from {homes[symbol]}, which is a later room"


def check_exports(libraries: list[Path], headers: list[Path]) -> Iterator[str]:
    text = "".join(header.read_text() for header in headers)
    public = set(re.findall(r"^TENON_API[^(;]*?(\w+)\(", text, re.MULTILINE))
    undefined = set(public)
    for library in libraries:
        exported = _symbols(library, "--dynamic", "--defined-only")
        undefined -= exported
        for symbol in sorted(exported - public):
            yield f"{library.name} exports {symbol}, which no public header declares"
    for symbol in sorted(undefined):
        yield f"{symbol} is declared in a public header, and no library exports it"


def _exports(libraries: list[Path]) -> set[str]:
    """Lines for the list. They name the library, since a move to another breaks programs too."""
    return {
        f"{library.name} {symbol}"
        for library in libraries
        for symbol in _symbols(library, "--dynamic", "--defined-only")
    }


def check_list(libraries: list[Path], listing: Path) -> Iterator[str]:
    listed, exported = set(listing.read_text().splitlines()), _exports(libraries)
    for line in sorted(listed - exported):
        yield f"{line} is gone, and programs that were built with it would no longer start"
    for line in sorted(exported - listed):
        yield f"{line} is new; `make symbols` adds it to {listing.name}"


def extend_list(libraries: list[Path], listing: Path) -> None:
    """Adds what is new, and removes nothing."""
    lines = set(listing.read_text().splitlines()) | _exports(libraries)
    listing.write_text("".join(f"{line}\n" for line in sorted(lines)))


def check_needs(library: Path) -> Iterator[str]:
    for needed in re.findall(r"\(NEEDED\).*\[(.+)\]", _output("readelf", "--dynamic", library)):
        if not SYSTEM_LIBRARY.match(needed):
            yield f"{library.name} needs {needed}, and may need only the C library"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--record", action="store_true", help=f"add new exports to {RELEASED.name}")
    arguments = parser.parse_args()
    build = arguments.build
    core, media = build / "lib" / "libtenon.so", build / "lib" / "libtenon-media.so"
    if arguments.record:
        extend_list([core, media], RELEASED)
    faults = [
        *check_rooms(list(compiled_objects(build))),
        *check_exports([core, media], list((ROOT / "include").rglob("*.h"))),
        *check_list([core, media], RELEASED),
        *check_needs(core),
    ]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
