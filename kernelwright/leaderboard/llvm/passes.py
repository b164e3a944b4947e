"""The actions: passes that keep a program's meaning, under CompilerGym's names where it has them.

Two are left out. In LLVM 14, `attributor` deletes live code, and `gvn-sink` differs from run to run.
"""

from __future__ import annotations

import functools
import operator
import shlex
from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from kernelwright.errors import CandidateError, suggest
from kernelwright.leaderboard.contest import PolicyError
from kernelwright.leaderboard.llvm.optimiser import Module, Optimiser

_NAMED_AS_IN_OPT = """
    adce aggressive-instcombine alignment-from-assumptions always-inline argpromotion bdce
    break-crit-edges called-value-propagation callsite-splitting consthoist constmerge constraint-elimination
    correlated-propagation dce deadargelim dfa-jump-threading div-rem-pairs dse early-cse elim-avail-extern
    flattencfg float2int globaldce globalopt globalsplit gvn gvn-hoist hotcoldsplit indvars inferattrs
    inline instsimplify ipsccp irce iroutliner jump-threading lcssa libcalls-shrinkwrap load-store-vectorizer
    loop-deletion loop-distribute loop-fusion loop-idiom loop-instsimplify loop-load-elim
    loop-predication loop-reduce loop-reroll loop-rotate loop-simplify loop-simplifycfg loop-sink loop-unroll
    loop-vectorize loop-versioning lower-constant-intrinsics lower-expect mem2reg memcpyopt mergefunc mergeicmps
    mergereturn mldst-motion nary-reassociate newgvn partial-inliner partially-inline-libcalls reassociate reg2mem
    scalarizer sccp separate-const-offset-from-gep simplifycfg sink slp-vectorizer slsr speculative-execution
    sroa strip strip-dead-prototypes tailcallelim vector-combine
"""
_SPELLINGS = {
    **{name: [name] for name in _NAMED_AS_IN_OPT.split()},
    "early-cse-memssa": ["early-cse<memssa>"],
    "functionattrs": ["function-attrs"],
    "instcombine": ["instcombine<no-verify-fixpoint>", "instcombine"],
    "licm": ["function(loop-mssa(licm))"],
    "loop-unswitch": ["simple-loop-unswitch<nontrivial>"],
    "lowerswitch": ["lower-switch", "lowerswitch"],
    "rpo-functionattrs": ["rpo-function-attrs"],
    "simple-loop-unswitch": ["simple-loop-unswitch"],
    "simplifycfg-hoist-sink": ["simplifycfg<hoist-common-insts;sink-common-insts>"],
    "simplifycfg-lookup": ["simplifycfg<forward-switch-cond;switch-to-lookup;no-keep-loops>"],
}
"""How LLVM's versions write each pass. The first that the installed one accepts is used."""
_FRESH_START = "invalidate<all>"
"""A step starts with no cached analysis, so opt must drop its own between passes to give the same result."""


class PassSpace(Discrete[np.int64]):
    """An action is a pass's number. `space["-gvn"]` gives it."""

    def __init__(self, optimiser: Optimiser) -> None:
        passes = _available(optimiser)
        super().__init__(len(passes))
        self.flags = [f"-{name}" for name in passes]
        self.names = self.flags
        self._spellings = list(passes.values())

    def __getitem__(self, flag: str) -> int:
        if flag not in self.flags:
            raise PolicyError(f"This LLVM has no pass '{flag}'.", suggest(flag, self.flags))
        return self.flags.index(flag)

    def number(self, action: Any) -> int:
        if action not in self:
            raise PolicyError(f"{action!r} is not an action.", f"Give a whole number from 0 to {self.n - 1}.")
        return operator.index(action)

    def pipeline(self, *actions: int) -> str:
        return ",".join(f"{_FRESH_START},{self._spellings[action]}" for action in actions)

    def to_string(self, actions: Iterable[int]) -> str:
        return shlex.join(["opt", f"-passes={self.pipeline(*actions) or _FRESH_START}", "input.bc", "-o", "output.bc"])

    def from_string(self, commandline: str) -> list[int]:
        command = commandline.partition(" #")[0].strip()
        words = command.partition("-passes=")[2].partition("'")[0].split(",")
        actions = [self._spellings.index(word) for word in words if word in self._spellings]
        if self.to_string(actions) != command:
            raise PolicyError("The command line is not one that this environment's actions give.")
        return actions


@functools.cache
def _available(optimiser: Optimiser) -> dict[str, str]:
    empty = Module(optimiser, b"")

    def accepted(spelling: str) -> bool:
        try:
            empty.run(f"{_FRESH_START},{spelling}")
        except CandidateError:
            return False
        return True

    first = {name: next(filter(accepted, _SPELLINGS[name]), None) for name in sorted(_SPELLINGS)}
    return {name: spelling for name, spelling in first.items() if spelling}
