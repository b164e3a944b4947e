"""The instruction count leaderboard."""

from __future__ import annotations

import os

from kernelwright.errors import CandidateError, InputError
from kernelwright.leaderboard.contest import InvalidRowError, Terms
from kernelwright.leaderboard.dataset import open_dataset
from kernelwright.leaderboard.llvm.env import LlvmEnv
from kernelwright.leaderboard.llvm.execution import Behaviour, behaviours, read_inputs
from kernelwright.leaderboard.llvm.optimiser import optimiser_of
from kernelwright.leaderboard.llvm.program import PROGRAMS, load_program
from kernelwright.leaderboard.llvm.toolchain import find_toolchain


class LlvmContest:
    """The leaderboard of LLVM instruction counts."""

    NAME = "llvm_instcount"

    def __init__(self, dataset: str | None) -> None:
        self.dataset = open_dataset(PROGRAMS, dataset)
        self._inputs = read_inputs(self.dataset)
        self._original: dict[str, list[Behaviour]] = {}

    @property
    def terms(self) -> Terms:
        return Terms(self.NAME, f"llvm-{find_toolchain().version}-{os.uname().machine}", self.dataset.digest)

    def prepare(self, name: str) -> None:
        load_program(optimiser_of(find_toolchain()), self.dataset, name)
        if self._inputs.get(name) and name not in self._original:
            try:
                self._original[name] = self._run(name, LlvmEnv(name, self.dataset))
            except CandidateError as error:
                hint = "Mend it, or take its inputs out of inputs.yaml."
                raise InputError(f"{self.dataset.files[name]} fails before any pass. {error}", hint) from None

    def start(self, name: str, seed: int) -> LlvmEnv:
        env = LlvmEnv(name, self.dataset)
        env.seed(seed)
        return env

    def replay(self, name: str, commandline: str) -> float:
        env = LlvmEnv(name, self.dataset)
        _, _, failed, info = env.multistep(env.commandline_to_actions(commandline))
        if failed:
            raise InvalidRowError(info["error_details"])
        if self._inputs.get(name):
            self._require_same_behaviour(name, env)
        return env.episode_reward

    def _require_same_behaviour(self, name: str, env: LlvmEnv) -> None:
        self.prepare(name)
        try:
            optimised = self._run(name, env)
        except CandidateError as error:
            raise InvalidRowError(f"The optimised program fails. {error}") from None
        for number, (wanted, got) in enumerate(zip(self._original[name], optimised, strict=True), 1):
            if differing := sorted(key for key in wanted | got if wanted.get(key) != got.get(key)):
                raise InvalidRowError(f"On input {number}, the optimised program differs in: {', '.join(differing)}.")

    def _run(self, name: str, env: LlvmEnv) -> list[Behaviour]:
        return behaviours(find_toolchain(), env.observation["Bitcode"], self._inputs[name], self.dataset.folder)
