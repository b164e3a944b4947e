"""What programs may rely on. A name, an argument or a flag may be added here, but never taken away."""

import inspect
import json
from dataclasses import fields

import typer.main
from support import ROOT

import kernelwright
from kernelwright.cli import app

PINNED = ROOT / "tests" / "surface.json"


def parameters(value):
    if not callable(value) or (isinstance(value, type) and issubclass(value, Exception | dict)):
        return []
    return list(inspect.signature(value.__init__ if isinstance(value, type) else value).parameters)


def surface():
    commands = typer.main.get_command(app).commands
    return {
        **{name: parameters(getattr(kernelwright, name)) for name in sorted(kernelwright.__all__)},
        **{f"kernelwright {name}": [o for p in command.params for o in p.opts] for name, command in commands.items()},
        "keys of a result": [field.name for field in fields(kernelwright.Result)],
    }


def test_the_public_surface_is_the_pinned_one():
    assert surface() == json.loads(PINNED.read_text()), "if this only adds, run: python tests/test_surface.py"


def test_type_checkers_see_every_public_name():
    stub = (ROOT / "kernelwright" / "__init__.pyi").read_text()
    assert [name for name in kernelwright.__all__ if f"{name} as {name}" not in stub] == []


if __name__ == "__main__":
    lines = [f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in surface().items()]
    PINNED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
