"""How alike two configurations' times are: a Gaussian process's covariance, learned from the times."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from kernelwright.sweep.guided.grid import Floats

_ADDITIVE, _NOISE, _MIN_NOISE = 0.7, 0.005, 2e-4
# Prior standard deviations, in logarithms: of a likeness's weight, of a family's, and of the noise.
_LIKENESS_DOUBT, _FAMILY_DOUBT, _NOISE_DOUBT = 1.1, 0.4, 1.5
_MAX_DEVIATIONS = 4.0


class Covariance:
    """The sum of a constant, each knob's effect alone, and a Matern term for their interactions."""

    def __init__(self, weights: Sequence[float], widths: Sequence[int], families: Sequence[int]) -> None:
        self._log_prior = np.log([*np.repeat(weights, widths), _ADDITIVE, _NOISE])
        members = np.equal.outer(families, np.unique(families))
        columns = np.repeat(
            np.hstack([_LIKENESS_DOUBT * np.eye(len(weights)), _FAMILY_DOUBT * members]), widths, axis=0
        )
        self._mixing = np.zeros(np.add(columns.shape, 2))
        """Turns deviations, which are standard normal under the prior, into logarithms of the parameters."""
        self._mixing[:-2, :-2], self._mixing[-2:, -2:] = columns, np.diag([_LIKENESS_DOUBT, _NOISE_DOUBT])
        self._set(np.zeros(len(self._mixing.T)))

    def between(self, left: Floats, right: Floats) -> Floats:
        products, distances = self._geometry(left, right)
        return np.asarray((1 + distances) * np.exp(-distances) + self._additive * products + 1)

    def among(self, points: Floats) -> Floats:
        """Of measurements at `points`, so with their noise."""
        exact = points.astype(float)
        return self.between(exact, exact) + self.noise * np.eye(len(points))

    def variances(self, points: Floats) -> Floats:
        return 2 + self._additive * self._squares(points)

    def learn(self, points: Floats, scores: Floats, steps: int) -> None:
        """Climbs the posterior density of the parameters, from where the last call left them."""
        rates, previous = np.full(len(self._deviations), 0.25), np.zeros(len(self._deviations))
        # Outcomes that are all alike say nothing about any knob.
        for _ in range(steps if np.ptp(scores) else 0):
            slope = self._likelihood_slope(points.astype(float), scores) @ self._mixing - self._deviations
            rates *= np.where(slope * previous < 0, 0.5, 1.1)
            previous = slope
            self._set(self._deviations + rates * np.clip(1.5 * slope, -2, 2))

    def _set(self, deviations: Floats) -> None:
        self._deviations = np.clip(deviations, -_MAX_DEVIATIONS, _MAX_DEVIATIONS)
        parameters = np.exp(self._log_prior + self._mixing @ self._deviations)
        self._weights, self._additive = parameters[:-2], float(parameters[-2])
        self.noise = float(parameters[-1]) + _MIN_NOISE

    def _squares(self, points: Floats) -> Floats:
        return np.asarray(np.square(points) @ self._weights.astype(points.dtype))

    def _geometry(self, left: Floats, right: Floats) -> tuple[Floats, Floats]:
        products = (left * self._weights.astype(left.dtype)) @ right.T
        squared = self._squares(left)[:, None] + self._squares(right) - 2 * products
        return products, np.sqrt(3 * np.maximum(squared, 0))

    def _likelihood_slope(self, points: Floats, scores: Floats) -> Floats:
        """By the logarithm of each parameter, with the overall scale at its most likely value."""
        products, distances = self._geometry(points, points)
        precision = np.linalg.inv(self.among(points))
        solved = precision @ scores
        by_entry = (np.outer(solved, solved) * len(scores) / (solved @ scores + 1e-9) - precision) / 2
        by_squared_distance = -1.5 * np.exp(-distances) * by_entry
        by_product = self._additive * by_entry - 2 * by_squared_distance
        by_weight = 2 * by_squared_distance.sum(1) @ np.square(points) + (by_product @ points * points).sum(0)
        by_rest = [self._additive * np.vdot(by_entry, products), (self.noise - _MIN_NOISE) * by_entry.trace()]
        return np.concatenate([self._weights * by_weight, by_rest])
