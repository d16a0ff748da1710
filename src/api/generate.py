"""Turns the descriptions of vendor libraries (``*.api``) into C, at build time.

A description has one statement a line; an indented line continues the one before::

    header cuda.h ...                    the vendor's headers, which only the proof includes
    uses cudart                          another description, whose types this one needs
    opaque cufftDoubleComplex            a type that is only pointed to
    handle CUstream CUstream_st          a pointer to an opaque struct
    alias CUdevice int
    enum CUresult CUDA_SUCCESS=0 ...     only the constants in use
    struct Name int first; void *second  a member named "zeros" covers those that we leave at 0
    CUresult cuMemFree_v2(CUdeviceptr dptr) [older]

A function has its exported name. C calls it without the ``_v2``, as with the vendor's header.
``older`` marks a name that the header has since redirected to a newer symbol.
"""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

FUNCTION = re.compile(r"(.+?[ *])(\w+)\((.*)\)( older)?")
DECLARED_NAME = re.compile(r"(\w+)(\[\d+\])?$")


def declared_name(declaration: str) -> str:
    match = DECLARED_NAME.search(declaration)
    if match is None:
        raise ValueError(f"no name in the declaration {declaration!r}")
    return match[1]


@dataclass
class Function:
    result: str
    symbol: str
    parameters: str
    older: bool

    @property
    def name(self) -> str:
        return re.sub(r"_v\d+$", "", self.symbol)

    @property
    def pointer_type(self) -> str:
        return f"{self.result}(*)({self.parameters})"

    @property
    def arguments(self) -> str:
        if self.parameters == "void":
            return ""
        return ", ".join(declared_name(each) for each in self.parameters.split(","))


@dataclass
class Library:
    name: str
    headers: list[str] = field(default_factory=list)
    uses: list[str] = field(default_factory=list)
    opaques: list[str] = field(default_factory=list)
    aliases: dict[str, str] = field(default_factory=dict)
    enums: dict[str, list[str]] = field(default_factory=dict)
    structs: dict[str, list[str]] = field(default_factory=dict)
    functions: list[Function] = field(default_factory=list)


def parse(name: str, text: str) -> Library:
    library = Library(name)
    for statement in re.sub(r"\n +", " ", re.sub(r"#.*", "", text)).splitlines():
        match statement.split(maxsplit=2):
            case []:
                pass
            case ["header", *_]:
                library.headers = statement.split()[1:]
            case ["uses", other]:
                library.uses.append(other)
            case ["opaque", opaque]:
                library.opaques.append(opaque)
            case ["handle", alias, tag]:
                library.aliases[alias] = f"struct {tag} *"
            case ["alias", alias, meaning]:
                library.aliases[alias] = meaning
            case ["enum", enum, constants]:
                library.enums[enum] = constants.split()
            case ["struct", struct, members]:
                library.structs[struct] = [member.strip() for member in members.split(";")]
            case _ if found := FUNCTION.fullmatch(statement):
                library.functions.append(Function(found[1], found[2], found[3], bool(found[4])))
            case _:
                raise ValueError(f"{name}.api: cannot read {statement!r}")
    return library


def struct_definition(name: str, members: list[str]) -> str:
    return f"typedef struct {{ {'; '.join(members)}; }} {name};"


def header(library: Library) -> list[str]:
    """The types, and for each function a caller that looks its symbol up on first use."""
    lines = ["#pragma once", '#include "loader/library.h"']
    lines += [f'#include "sk_{other}.h"' for other in library.uses]
    lines += [f"typedef struct {opaque} {opaque};" for opaque in library.opaques]
    lines += [f"typedef {meaning} {alias};" for alias, meaning in library.aliases.items()]
    lines += [f"typedef enum {{ {', '.join(c)} }} {name};" for name, c in library.enums.items()]
    lines += [struct_definition(name, members) for name, members in library.structs.items()]
    symbols = f"sk_{library.name}_symbols"
    lines += [f"extern sk_symbol {symbols}[];"]
    for index, function in enumerate(library.functions):
        missing = '"unknown"' if "*" in function.result else "SK_MISSING_SYMBOL"
        identifier = f"SK_LIB_{library.name.upper()}"
        lines += [
            f"static inline {function.result}{function.name}({function.parameters}) {{",
            f"    void *entry = sk_library_symbol({identifier}, &{symbols}[{index}]);",
            f"    return entry ? (({function.pointer_type})entry)({function.arguments})",
            f"                 : ({function.result}){missing};",
            "}",
        ]
    return lines


def table(library: Library) -> list[str]:
    return [
        f'#include "sk_{library.name}.h"',
        f"sk_symbol sk_{library.name}_symbols[] = {{",
        *(f'    {{.name = "{function.symbol}"}},' for function in library.functions),
        "};",
    ]


def proof(library: Library) -> list[str]:
    """C that compiles only if the description agrees with the vendor's header."""
    lines = [f"#include <{name}>" for name in ("stddef.h", *library.headers)]
    lines += ["#define QUOTE(name) #name", "#define SYMBOL(name) QUOTE(name)"]
    claims = [f"_Generic(({a})0, {m}: 1, default: 0)" for a, m in library.aliases.items()]
    for name, constants in library.enums.items():
        claims += [f"sizeof({name}) == sizeof(int)", *(c.replace("=", " == ") for c in constants)]
    for name, members in library.structs.items():
        lines += [struct_definition(f"our_{name}", members)]
        claims += [f"sizeof({name}) == sizeof(our_{name})"]
        for member in set(map(declared_name, members)) - {"zeros"}:
            claims += [f"offsetof({name}, {member}) == offsetof(our_{name}, {member})"]
    for function in library.functions:
        claims += [f"_Generic(&{function.name}, {function.pointer_type}: 1, default: 0)"]
        if not function.older:
            claims += [f'!__builtin_strcmp(SYMBOL({function.name}), "{function.symbol}")']
    return lines + [f'_Static_assert({claim}, "");' for claim in claims]


def main(folder: Path) -> None:
    for description in sorted(Path(__file__).parent.glob("*.api")):
        library = parse(description.stem, description.read_text(encoding="utf-8"))
        for suffix, emit in ((".h", header), (".c", table)):
            text = "\n".join(emit(library)) + "\n"
            (folder / f"sk_{library.name}{suffix}").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
