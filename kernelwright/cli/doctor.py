"""`kernelwright doctor`."""

from __future__ import annotations

from dataclasses import asdict

import typer

from kernelwright.cli import common


def doctor(as_json: common.Json = False) -> None:
    """Say what works on this machine, and how to fix what does not."""
    with common.reporting_errors(as_json, ok=False):
        from kernelwright.cli.diagnosis import diagnose

        findings = diagnose()
    is_usable = all(finding.ok for finding in findings if finding.required)
    if as_json:
        common.print_json({"ok": is_usable, "findings": [asdict(finding) for finding in findings]})
    else:
        for area in dict.fromkeys(finding.area for finding in findings):
            print(area.capitalize())
            for finding in (finding for finding in findings if finding.area == area):
                mark = "ok" if finding.ok else "FAIL" if finding.required else "--"
                print(f"  {mark:<5}{finding.name:<19}{finding.detail}")
                if finding.fix:
                    print(f"{'':<26}{finding.fix}")
    raise typer.Exit(0 if is_usable else 2)
