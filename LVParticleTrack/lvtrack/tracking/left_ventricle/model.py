"""The left ventricle as a model for `filtering.run`: `state.py`, `prior.py` and `likelihood.py`, put together.

The ends are drawn first, from the slices' levels. The filter then takes in one slice at a time. For each particle it
weighs every choice for that slice, draws one, and updates the shape with a Kalman step.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lvtrack.model.cine import Cine
from lvtrack.observation.lines import LineReadings
from lvtrack.tracking import filtering, kalman
from lvtrack.tracking.left_ventricle import constants, likelihood, prior
from lvtrack.tracking.left_ventricle.beat import Beat
from lvtrack.tracking.left_ventricle.ends import EndsModel, within_clicks
from lvtrack.tracking.left_ventricle.scan_faults import ScanFaults
from lvtrack.tracking.left_ventricle.state import (
    CONDITION_OF_CHOICE,
    CONDITIONS,
    ED,
    ES,
    PHASE_OF_SIZE,
    SIZES,
    SOUND,
    TRUSTED,
    Ends,
    Particles,
    Posterior,
)

_IGNORED_MM2 = 1e6
"""The noise of a measurement that says nothing of the shape."""
_PLAIN_CHOICE = -1
"""One that reads the sizes as they are, with no lag and no chosen edge."""
_DEEPEST_LEVEL = 0.99


@dataclass(frozen=True, eq=False)
class VentricleModel:
    """ends: a row for each first particle. choice_log_prior: (slices, choices), given any signs of a faulty scan.

    level_log_ratio: (particles, slices, conditions) the likelihood of a slice's level in that condition, over the one
        from which the ends were drawn. A choice is weighed by this ratio alone, so no likelihood is counted twice.
    tempering: the power to which the likelihoods are raised. has_es: False for a cine of one frame.
    """

    ends: Ends
    measurements: likelihood.Measurements
    choice_log_prior: np.ndarray
    level_log_ratio: np.ndarray
    tempering: float = 1.0
    has_es: bool = True

    def initial_particles(self) -> Particles:
        count, slices = self.ends.depth_mm.shape
        return Particles(np.arange(count), np.zeros((count, slices), int), prior.shape_prior(count))

    def observation_order(self) -> list[int]:
        """The slices in the ventricle. Each is best judged against the others, so the oddest come last."""
        sizes_mm = np.pad(self.measurements.values_mm[:, _PLAIN_CHOICE], ((1, 1), (0, 0)))
        curvature_mm = np.abs(np.diff(sizes_mm, 2, axis=0)).sum(axis=1)
        sound_chance = _condition_chances(self.choice_log_prior)[:, SOUND]
        oddness = curvature_mm / np.sqrt(sound_chance.clip(1e-3))
        return [index for index in np.argsort(oddness) if self._inside[index].any()]

    def log_prior(self, index: int) -> np.ndarray:
        return self.choice_log_prior[index]

    def log_likelihood(self, particles: Particles, index: int) -> np.ndarray:
        predicted = kalman.predict(particles.shape_mm, self._matrix(index))
        innovation_mm = self.measurements.values_mm[index] - predicted.mean[:, None]
        total = self.level_log_ratio[particles.ends_row, index][:, CONDITION_OF_CHOICE]
        possible = self.choice_log_prior[index] > likelihood.RULED_OUT / 2
        for condition in np.unique(CONDITION_OF_CHOICE[possible]):
            choices = np.equal(CONDITION_OF_CHOICE, condition)
            covariance_mm2 = predicted.covariance + self._noise_mm2(index, condition)
            unused = np.sum(~self._used(index, condition))
            total[:, choices] += kalman.log_density(innovation_mm[:, choices], covariance_mm2[:, None])
            total[:, choices] += unused * _outlier_log_ratio()
        return self.tempering * total

    def update(self, particles: Particles, index: int, parents: np.ndarray, choices: np.ndarray) -> Particles:
        all_choices = particles.choices[parents]
        all_choices[:, index] = choices
        measured_mm = self.measurements.values_mm[index, choices]
        noise_mm2 = self._noise_mm2(index, CONDITION_OF_CHOICE[choices])
        shape_mm = kalman.update(particles.shape_mm.take(parents), self._matrix(index), measured_mm, noise_mm2)
        return Particles(particles.ends_row[parents], all_choices, shape_mm)

    def posterior(self, particles: Particles) -> Posterior:
        """Each slice's sizes are the shape's, plus as much of the slice's own departure as its images show."""
        conditions = CONDITION_OF_CHOICE[particles.choices]
        sizes_mm = []
        for index, levels in enumerate(self._levels):
            shape_mm = particles.shape_mm.mean @ self._matrix(index).T
            measured_mm = self.measurements.values_mm[index, particles.choices[:, index]]
            departure_mm2 = prior.departure_mm2(levels, conditions[:, index])
            gain = departure_mm2 / (departure_mm2 + self._reading_mm2(index, conditions[:, index]))
            # The shape says nothing of what a sound image shows outside the ventricle.
            gain[~self._inside[index] & TRUSTED[:, PHASE_OF_SIZE][conditions[:, index]]] = 1
            sizes_mm.append(shape_mm + gain * (measured_mm - shape_mm))
        return Posterior(self.ends.take(particles.ends_row), conditions, np.stack(sizes_mm, axis=1))

    @cached_property
    def _inside(self) -> np.ndarray:
        """(slices, sizes) bool: whether a size is probably measured within the ventricle.

        It is the same for all particles. Otherwise they could explain a diseased slice away, by ending short of it.
        """
        inside = self.ends.inside().mean(axis=0) > 0.5
        inside[ES] &= self.has_es
        return inside[PHASE_OF_SIZE].T

    @cached_property
    def _levels(self) -> np.ndarray:
        """(slices, sizes) over all particles. The shape is too smooth to feel one's own few millimetres."""
        return np.clip(self.ends.levels(), 0, _DEEPEST_LEVEL).mean(axis=0)[PHASE_OF_SIZE].T

    def _matrix(self, index: int) -> np.ndarray:
        return prior.observation_matrix(self._levels[index])

    def _used(self, index: int, condition: np.ndarray | int) -> np.ndarray:
        """(..., sizes) bool: the measurements that are of the shape, and not of an atrium or of a spoiled image."""
        return self._inside[index] & TRUSTED[:, PHASE_OF_SIZE][condition]

    def _reading_mm2(self, index: int, condition: np.ndarray | int) -> np.ndarray:
        """(..., sizes) the variance of a slice's measurements about its true sizes, in conditions (...)."""
        return np.where(self._used(index, condition), self.measurements.variance_mm2[index, condition], _IGNORED_MM2)

    def _noise_mm2(self, index: int, condition: np.ndarray | int) -> np.ndarray:
        """(..., sizes, sizes) their covariance about the shape."""
        departure_mm2 = prior.departure_mm2(self._levels[index], condition)
        return (departure_mm2 + self._reading_mm2(index, condition))[..., None] * np.eye(SIZES)


def _outlier_log_ratio() -> float:
    """Gives an unused measurement the density of a typical outlier, in place of the one that `_IGNORED_MM2` gave it."""
    return np.log(np.sqrt(_IGNORED_MM2) / constants.OUTLIER_SD_MM) - 0.5


def run_filter(
    cine: Cine,
    readings: LineReadings,
    mitral_depth_mm: np.ndarray,
    beat: Beat,
    faults: ScanFaults,
    clicked: dict[str, int],
    rng: np.random.Generator,
) -> Posterior:
    """`clicked` holds the slices of the user's `base`, `base-es`, `apex` and `centre`."""
    spacing_mm = cine.grid.slice_spacing_mm
    tempering = min(spacing_mm / constants.INDEPENDENT_SPACING_MM, 1)
    weights = likelihood.condition_weights(readings, beat, faults)
    measurements = likelihood.measure_slices(readings, weights)
    choice_log_prior = prior.choice_log_prior(measurements.outer_chance)
    choice_log_prior += likelihood.fault_log_likelihood(faults, weights[SOUND])[:, CONDITION_OF_CHOICE]

    # The ends, from the slices' levels, with each slice's condition summed out.
    length_mm = prior.expected_length_mm(readings, ed_epi_mm=measurements.values_mm[:, _PLAIN_CHOICE, 1])
    tables = likelihood.level_tables(readings, mitral_depth_mm, weights, spacing_mm / length_mm)
    marginal_tables = np.einsum("sc,cpsl->psl", _condition_chances(choice_log_prior), tables)
    layouts = prior.stack_layouts(faults.padding, faults.maybe_inserted, spacing_mm)
    ends_model = EndsModel(
        layouts, tempering * np.log(marginal_tables), length_mm, beat.shortening, spacing_mm, clicked
    )
    ends = ends_model.draw(constants.PARTICLES, rng)

    # The slices, one at a time.
    level_log_ratio = _level_log_ratio(np.log(tables / marginal_tables), ends)
    model = VentricleModel(ends, measurements, choice_log_prior, level_log_ratio, tempering, has_es=cine.frames > 1)
    posterior = model.posterior(filtering.run(model, constants.PARTICLES, rng))
    posterior = posterior.with_lags_decided()
    return replace(posterior, ends=within_clicks(posterior.ends, clicked, spacing_mm))


def _condition_chances(choice_log_prior: np.ndarray) -> np.ndarray:
    """(slices, conditions) the sum over each one's choices."""
    return filtering.normalise(choice_log_prior) @ np.eye(len(CONDITIONS))[CONDITION_OF_CHOICE]


def _level_log_ratio(log_tables: np.ndarray, ends: Ends) -> np.ndarray:
    """Tables (conditions, 2, slices, cells) to (particles, slices, conditions), summed over ED and ES."""
    levels = ends.levels()
    by_condition = [
        likelihood.look_up(tables[ED], levels[:, ED]) + likelihood.look_up(tables[ES], levels[:, ES])
        for tables in log_tables
    ]
    return np.stack(by_condition, axis=-1)
