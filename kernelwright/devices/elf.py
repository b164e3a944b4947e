"""What a built library shows of itself without being run."""

from __future__ import annotations

import mmap
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

_SECTION, _SYMBOL = struct.Struct("<IIQQQQIIQQ"), struct.Struct("<IBBHQQ")


@dataclass(frozen=True)
class Elf:
    """Its sections, each with its size, and its dynamic symbols."""

    sections: Mapping[str, int] = field(default_factory=dict)
    imports: frozenset[str] = frozenset()
    exports: frozenset[str] = frozenset()

    @property
    def static_bytes(self) -> int:
        """Writable, and shared by every thread."""
        return sum(self.sections.get(title, 0) for title in (".data", ".bss"))


def read_elf(library: Path) -> Elf:
    """Of a 64-bit shared library. Generated code may have had a hand in it: one that cannot be read shows nothing."""

    def name(table: bytes, at: int) -> str:
        return table[at : table.index(0, at)].decode(errors="replace")

    try:
        with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if data[:4] != b"\x7fELF":
                return Elf()
            (start,), (count, names) = struct.unpack_from("<Q", data, 0x28), struct.unpack_from("<HH", data, 0x3C)
            rows = [_SECTION.unpack_from(data, start + n * _SECTION.size) for n in range(count)]
            titles = data[rows[names][4] : rows[names][4] + rows[names][5]]
            sections = {name(titles, row[0]): row[4:6] for row in rows}
            table, strings = (data[at : at + size] for at, size in (sections[".dynsym"], sections[".dynstr"]))
        symbols = [(name(strings, symbol[0]), symbol[3]) for symbol in _SYMBOL.iter_unpack(table)]
    except (OSError, struct.error, LookupError, ValueError):
        return Elf()
    imports = frozenset(symbol for symbol, section in symbols if not section)
    exports = frozenset(symbol for symbol, section in symbols if section)
    return Elf({title: size for title, (_, size) in sections.items()}, imports, exports)
