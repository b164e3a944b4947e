"""Our messages are written for the command line. This rewords them for a run that was started from a form."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from kernelwright.common.files import home
from kernelwright.config.forms import Form, PastedForm, PipelineForm, title_of
from kernelwright.kernel.results import Result

SCRIPT_FOLLOWS = "\nThe script:\n"
_IN_THE_FILE = " in pipelines.yaml"
KEYS = {
    "--allow-library": "allow_libraries",
    "--base-url": "base_url",
    "--flag": "flags",
    "--higher-is-better": "objective_higher_is_better: true",
    "--lower-is-better": "objective_higher_is_better: false",
    "--metric": "metrics",
    "--param": "knobs",
    "--restrict": "restrictions",
    "--source": "sources",
    **{f"--max-{key}": f"budget.{key}" for key in ("calls", "tokens", "dollars")},
    **{
        f"--{key.replace('_', '-')}": key
        for key in (
            *("allow_unconfined", "atol", "backend", "cache", "device", "inputs", "kernel", "language", "max_configs"),
            *("max_seconds", "memory_mb", "model", "objective", "precision", "price", "record", "rewrites", "rtol"),
            *("search", "strategy", "testing", "timeout", "training", "warm_start"),
        )
    },
}
"""What each flag is called in a form, or else in pipelines.yaml."""
_PHRASES = {
    r"repeat the command with --resume \S*\w": "press Retry on the pipeline's run",
    r"Leave out --resume, or give a run's id": "Start a new run",
    r" \(in a pipeline: `\w+`\)": "",
    r" Pipelines and the library have \w+\.": "",
    r"See: kernelwright doctor": "On the server, `kernelwright doctor` says what is missing.",
    r"\bpass it with --inputs": "put it in --inputs",
    r"\b([Pp])ass --inputs with a script": r"\1ut in --inputs a script",
    r"Or give --inputs": "Or fill in --inputs",
    r"Give --param, or --model": "Give values in --param, or choose one in --model",
    r" \(--price IN,OUT\)": _IN_THE_FILE,  # the form's is refused under a budget in dollars
    r"(--device virtual) or cpu": r"\1, or `device: cpu`",
}
_VALUE = r"'[^'\n]*'|[A-Z]{2,}\b|\w+=VALUE|(?:virtual|cold|cuda|cublas\w*|cu[a-z]{3,}|tf32|fp16|bf16)\b"
_FLAG = re.compile(
    rf"(?:(?<=as in )(?P<example>)|(?<![^\s(]))(?P<flag>{'|'.join(KEYS)})(?![-\w])"
    rf"(?:=(?P<attached>\S*[^\s.,])| (?P<value>{_VALUE}|(?(example)[\w:]+|(?!))))?"
)
_OF_OTHERS = re.compile(r"\s|\S+[:(]\d+[:)]|\S+, line \d+|(?:\S+: )?(?:fatal )?(?:error|warning)\b|Reproduce with: ")
"""The start of a line of source, of a compiler's or of a script's, or of a command."""
_SCRIPT = re.compile(r"(?:the starter script|a copy of) (/[^\n]*?\.py)(?=,? and pass it with --inputs)")
_CONTEXT = 4


@dataclass(frozen=True)
class Advice:
    """For one run."""

    form: type[Form]
    project: Path
    folder: Path
    """The run's own, where a pasted kernel lies."""
    own_text: str = ""
    """What the user wrote. In C, `--timeout` is an expression."""

    @property
    def is_pasted(self) -> bool:
        return self.form is not PipelineForm

    def quoting(self, files: Iterable[Path]) -> Advice:
        texts = (path.read_text(errors="replace") for path in files if os.access(path, os.R_OK) and path.is_file())
        return replace(self, own_text="\n".join(texts))

    def reword(self, text: str) -> str:
        text, follows, script = text.partition(SCRIPT_FOLLOWS)
        if (named := _SCRIPT.search(text)) and (script := self._our_script(Path(named[1]))):
            text, follows = text.replace(named[0], "the script below"), SCRIPT_FOLLOWS
        lines = self.without_paths(text).split("\n")
        if self.is_pasted:  # whose files are on the server
            lines = [line for line in lines if not line.startswith("Reproduce with: ")]
        return "\n".join(line if _OF_OTHERS.match(line) else self._line(line) for line in lines) + follows + script

    def result(self, result: Result) -> Result:
        build_line = self.without_paths(result.build_line) if self.is_pasted and result.build_line else None
        return replace(
            result,
            error=result.error and self.reword(result.error),
            warnings=tuple(map(self.reword, result.warnings)),
            unchanged_detail=result.unchanged_detail and self.reword(result.unchanged_detail),
            build_line=build_line or result.build_line,
        )

    def patch(self, patch: str) -> str:
        """So that it applies to a copy of what was pasted."""
        if not self.is_pasted:
            return patch
        return re.sub(rf'(?m)^((?:---|\+\+\+) "?[ab]/).*{re.escape(self.folder.name)}/', r"\1", patch)

    def without_paths(self, text: str) -> str:
        folders = {self.folder, self.folder.resolve(), os.path.relpath(self.folder), self.project.absolute()} - {"."}
        spellings = sorted((re.escape(f"{folder}/") for folder in folders), key=len, reverse=True)
        return re.sub(rf"(?<![\w./])(?:{'|'.join(spellings)})", "", text)

    def _our_script(self, path: Path) -> str:
        """Only one that we wrote: a user's script can put any path in a message."""
        path = path.resolve()
        is_ours = any(path.is_relative_to(folder.resolve()) for folder in (self.folder, home() / "starters"))
        return path.read_text(errors="replace").rstrip() if is_ours and path.is_file() else ""

    def _line(self, line: str) -> str:
        for phrase, instead in _PHRASES.items():
            line = re.sub(phrase, instead, line)
        worded = _FLAG.sub(self._setting, line)
        if self.is_pasted and worded.count(_IN_THE_FILE) > line.count(_IN_THE_FILE):
            worded += " This form has no field for that, so the kernel would have to be listed there."
        return re.sub(rf"`{_IN_THE_FILE}(?=,? (?:and|or) `[^`]*`{_IN_THE_FILE})", "`", worded)

    def _setting(self, found: re.Match[str]) -> str:
        line, (start, end) = found.string, found.span("flag")
        if line[max(0, start - _CONTEXT) : end] in self.own_text or line[start : end + _CONTEXT] in self.own_text:
            return found[0]
        key, value = KEYS[found["flag"]], found["attached"] or found["value"]
        # A pipeline's form has a `kernel` too, which chooses among its files.
        fields = PastedForm.model_fields if self.is_pasted else Form.model_fields
        name = "entry_point" if key == "kernel" else key
        if name not in fields:
            return f"`{key}: {value}`{_IN_THE_FILE}" if value else f"`{key}`{_IN_THE_FILE}"
        field = f"field {title_of(PastedForm, name)}"
        if value:
            return f"{value} in the {field}"
        return f"{'The' if start == 0 or line[:start].endswith('. ') else 'the'} {field}"
