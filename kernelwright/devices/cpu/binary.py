"""What a built library shows of itself without being run."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from pathlib import Path

_SECTION, _SYMBOL = struct.Struct("<IIQQQQIIQQ"), struct.Struct("<IBBHQQ")


@dataclass(frozen=True)
class Footprint:
    """Its hold on the process that calls it."""

    static_bytes: int
    """Writable, and shared by every thread."""
    imports: frozenset[str]


def footprint(library: Path) -> Footprint:
    """Of a 64-bit ELF file. Generated code had a hand in it, so one that cannot be read shows nothing."""
    data = library.read_bytes()

    def name(table: bytes, at: int) -> str:
        return table[at : table.index(0, at)].decode(errors="replace")

    try:
        (start,), (count, names) = struct.unpack_from("<Q", data, 0x28), struct.unpack_from("<HH", data, 0x3C)
        rows = [_SECTION.unpack_from(data, start + n * _SECTION.size) for n in range(count)]
        titles = data[rows[names][4] :][: rows[names][5]]
        sections = {name(titles, row[0]): row[4:6] for row in rows}
        symbols, strings = (data[at : at + size] for at, size in (sections[".dynsym"], sections[".dynstr"]))
        imports = frozenset(name(strings, symbol[0]) for symbol in _SYMBOL.iter_unpack(symbols) if not symbol[3])
    except (struct.error, LookupError, ValueError):
        return Footprint(0, frozenset())
    return Footprint(sum(sections.get(title, (0, 0))[1] for title in (".data", ".bss")), imports)
