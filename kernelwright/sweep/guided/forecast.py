"""What the model expects of a shortlist of untried configurations."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from kernelwright.sweep.guided.covariance import Covariance
from kernelwright.sweep.guided.grid import Floats
from kernelwright.sweep.guided.outcome import Outcome
from kernelwright.sweep.guided.scores import Scores, normal_density

_MIN_CHANCE, _CAUTION = 0.05, 2
"""The chance of working is raised to this power, or large gains would keep tempting the search into failures."""


class Forecast:
    """A Gaussian process's posterior. Taking a candidate adds one row to its factors, and refits nothing."""

    def __init__(
        self, covariance: Covariance, points: Floats, outcomes: Sequence[Outcome], candidates: Floats, room: int
    ) -> None:
        """`room` is how many of the candidates may be taken."""
        self._covariance, self._candidates, self._outcomes = covariance, candidates, list(outcomes)
        self._size = size = len(points)
        self._whitener = np.zeros((size + room, size + room))
        """The inverse of the Cholesky factor."""
        self._whitener[:size, :size] = np.linalg.inv(np.linalg.cholesky(covariance.among(points)))
        self._loadings = np.empty((size + room, len(candidates)), np.float32)
        self._loadings[:size] = self._whitener[:size, :size].astype(np.float32) @ covariance.between(points, candidates)
        self._variances = covariance.variances(candidates) - np.square(self._loadings[:size]).sum(0)
        self.tell([])

    @property
    def room(self) -> int:
        return len(self._whitener) - self._size

    def gains(self, boldness: float) -> Floats:
        """Each candidate's expected improvement on the best, times its chance of working."""
        spread = boldness * np.sqrt(np.maximum(self._variances, 1e-6) * self._scale)
        lead = np.maximum((self._best - self.means) / spread, -10)
        return np.asarray(spread * (lead * ndtr(lead) + normal_density(lead)) * self._chances)

    def take(self, candidate: int) -> None:
        """Until its outcome is told, the forecast is assumed to come true. That spreads a batch out."""
        size, loadings = self._size, self._loadings[: self._size]
        pivot = (max(float(self._variances[candidate]), 0) + self._covariance.noise) ** 0.5
        prior = self._covariance.between(self._candidates[candidate, None], self._candidates)[0]
        self._loadings[size] = (prior - loadings[:, candidate] @ loadings) / pivot
        self._whitener[size, :size] = -(loadings[:, candidate] @ self._whitener[:size, :size]) / pivot
        self._whitener[size, size] = 1 / pivot
        self._variances -= np.square(self._loadings[size])
        self._best: float = min(self._best, float(self.means[candidate]))
        self._size += 1

    def tell(self, outcomes: Sequence[Outcome]) -> None:
        """Of every candidate taken since the last call, in order."""
        self._outcomes += outcomes
        scores = Scores(self._outcomes)
        whitener, loadings = self._whitener[: self._size, : self._size], self._loadings[: self._size]
        values = scores.beyond_bounds(whitener)
        whitened = whitener @ values
        self.means: Floats = whitened.astype(np.float32) @ loadings
        self._best, self._scale = float(values.min()), float(whitened @ whitened) / self._size + 1e-6
        failing = (whitener @ scores.failed).astype(np.float32) @ loadings if scores.failed.any() else 0
        self._chances = np.clip(1 - failing, _MIN_CHANCE, 1) ** _CAUTION
