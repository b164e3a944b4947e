"""Completes a result with what it takes to ship it: the patch, the build line, and the sizes that it holds for."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from kernelwright.common.files import write_whole
from kernelwright.errors import InputError
from kernelwright.history.patch import UserFiles
from kernelwright.kernel.finishing import finished, without_template_knobs
from kernelwright.kernel.results import Choice, Result, RightRewrite
from kernelwright.workbench.tournament import Tournament


def shippable(result: Result, tournament: Tournament, files: UserFiles | None) -> Result:
    """With no `files`, the kernel came as text, and there is nothing to patch."""
    warnings = list(result.warnings)

    def finish(choice: Choice, source: str, is_best: bool) -> str | None:
        dispatcher = tournament.dispatcher if is_best else None
        requirements = dispatcher.requirements if dispatcher else tournament.requirements(choice)
        warnings.extend(text if is_best else f"{choice.candidate.name}: {text}" for text in requirements.warnings)
        if is_best and result.status != "improved":
            return None
        code = dispatcher.code if dispatcher else finished(tournament.kernel, tournament.code_of(choice), requirements)
        write_whole(Path(source), code)
        patch, added = Path(source).with_suffix(".patch"), dispatcher.files if dispatcher else {}
        own = None if dispatcher and not dispatcher.entry else without_template_knobs(code)
        try:
            return files.write_patch(own, patch, is_best, added) if files else None
        except (InputError, OSError) as error:
            warnings.append(f"There is no patch for {source}. {error}")
            return None

    def with_patch(rewrite: RightRewrite) -> RightRewrite:
        choice = Choice(tournament.trials[rewrite.candidate].candidate, rewrite.values)
        return replace(rewrite, patch=finish(choice, rewrite.source, is_best=False))

    assert result.best_source
    patch = finish(tournament.best, result.best_source, is_best=True)
    best = tournament.dispatcher.requirements if tournament.dispatcher else tournament.requirements(tournament.best)
    result = replace(result, patch=patch, right_rewrites=tuple(map(with_patch, result.right_rewrites)))
    result = replace(result, build_line=best.build_line, needs=best.needs)
    return replace(result, other_sizes=best.other_sizes, tied_to=best.tied_to, warnings=tuple(dict.fromkeys(warnings)))
