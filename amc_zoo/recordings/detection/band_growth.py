"""The growth of a spectral peak to its transmitter's complete band."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from amc_zoo.dsp.arrays import Array, compute_power
from amc_zoo.recordings.detection.config import ChannelConfig
from amc_zoo.recordings.detection.dependence import measure_dependence, measure_kurtosis
from amc_zoo.recordings.detection.intervals import find_true_intervals, measure_flanks
from amc_zoo.recordings.detection.spectrum import Spectrum

_MAX_STEP_COUNT, _MAX_FAINT_STEP_COUNT = 16, 3
_LINE_BIN_COUNT = 7  # the width of a pure tone in the smoothed PSD
_SIDEBAND_REACHES = (2.0 ** np.arange(1, 14) - 1) / 2  # in widths of the band


@dataclass(frozen=True)
class BandGrowth:
    """`excess` is the PSD less the noise, and 0 in other signals. `is_taken` also marks the bands of bursts."""

    spectrum: Spectrum
    excess: Array
    is_taken: Array
    is_burst: bool
    config: ChannelConfig

    @cached_property
    def cumulative(self) -> Array:
        return np.concatenate([[0], self.excess.cumsum()])

    def grow_band(self, band: slice) -> slice:
        """Add the other peaks and the sidebands that depend on `band`, until there are none."""
        band = self._add_cluster(band)
        faint_count = 0
        for _ in range(_MAX_STEP_COUNT):
            if (power := self._get_power(band.start, band.stop)) <= 0:
                break
            is_wide = band.stop - band.start > 2 * _LINE_BIN_COUNT
            grown = self._add_sidebands(band) if faint_count < _MAX_FAINT_STEP_COUNT else None
            if not (grown := grown or self._add_peak(band)):
                break
            faint_count += bool(is_wide and self._get_power(grown.start, grown.stop) < 1.1 * power)
            band = grown
        return band

    def _get_power(self, start: int | Array, stop: int | Array) -> Array:
        return self.cumulative[stop] - self.cumulative[start]

    def _is_free(self, start: int, stop: int) -> bool:
        return bool(np.count_nonzero(self.is_taken[start:stop]) < 0.1 * (stop - start))

    def _is_complete(self, band: slice) -> bool:
        """Modulation with a constant envelope lacks no strong part, however its neighbours are synchronised with it."""
        peak = band.start + int(self.excess[band].argmax())
        line_power = self.excess[max(peak - _LINE_BIN_COUNT, 0) : peak + _LINE_BIN_COUNT].sum()
        return line_power < 0.5 * self._get_power(band.start, band.stop) and self._has_constant_envelope(band)

    def _has_constant_envelope(self, band: slice) -> bool:
        signal_fraction = float(self._get_power(band.start, band.stop)) / (
            self.spectrum.get_mean(band) * (band.stop - band.start)
        )
        if signal_fraction < 0.8:
            return False
        return (
            2 + (measure_kurtosis(self._extract_band(band)) - 2) / max(signal_fraction, 0.94) ** 2
            < self.config.max_constant_kurtosis
        )

    def _extract_band(self, band: slice) -> Array:
        return self._extract_parts(band, [(band.stop, band.stop)])[0]

    def _add_cluster(self, band: slice) -> slice:
        """Add the near comparable peaks, or all of them, if the sum has a constant envelope, as no two signals have.

        The lines of a periodic signal show no dependence in pairs.
        """
        width, power, tested = band.stop - band.start, float(self._get_power(band.start, band.stop)), band
        density = self.spectrum.get_mean(band)
        indices = np.flatnonzero(self.excess > max(power / width / 20, 2 * (density - power / width)))
        for reach in (12 * width, 40 * width, len(self.excess)):
            near = indices[slice(*indices.searchsorted([band.start - reach, band.stop + reach]))]
            start, stop = int(near.min(initial=band.start)), int(near.max(initial=band.stop - 1)) + 1
            cluster = slice(max(start - (stop - start) // 6, 0), min(stop + (stop - start) // 6, len(self.excess)))
            if reach == len(self.excess) and np.isfinite(self.spectrum.max_noise_power):
                cluster = slice(0, reach)
            is_comparable = self.excess[cluster].max() < 3 * self.excess[band].max()
            if cluster == tested or not is_comparable or power > 0.6 * self._get_power(cluster.start, cluster.stop):
                continue
            if self._has_constant_envelope(tested := cluster):
                # The envelope shows nothing about weak peaks, nor about those that are off in the tested excerpt.
                cumulative = compute_power(self._extract_band(cluster)).cumsum(dtype=float)
                edges = cumulative.searchsorted(cumulative[-1] * np.array([0.1, 0.9])) / len(cumulative)
                start, stop = (cluster.start + edges * (cluster.stop - cluster.start)).astype(int).tolist()
                if start < band.stop + width and stop > band.start - width:
                    return slice(min(start, band.start), max(stop + 1, band.stop))
        return band

    def _add_peak(self, band: slice) -> slice | None:
        width, power = band.stop - band.start, float(self._get_power(band.start, band.stop))
        # Other peaks are sought at the resolution of this one, so that a comb of lines is one peak.
        step, noise = max(width // 3, 1), self.spectrum.get_mean(band) - power / width
        threshold = max(noise * (0.3 + 2 / np.sqrt(step)), power / width / 40)
        peaks = step * find_true_intervals(np.diff(self.cumulative[::step]) > step * threshold, 1)
        peaks = np.concatenate([np.minimum(peaks, band.start), np.maximum(peaks, band.stop)])
        ratios = self._get_power(peaks[:, 0], peaks[:, 1]) / power
        distances = np.abs(np.maximum(band.start - peaks[:, 1], peaks[:, 0] - band.stop))
        is_tested = ratios > self.config.min_peak_ratio
        if width <= _LINE_BIN_COUNT and not self.is_burst:
            is_tested &= (distances < 4 * width) | (np.abs(ratios - 1) < 0.3)  # receivers have many unrelated spurs
        priorities = is_tested * np.minimum(ratios, 1) / np.sqrt(distances + 2 * width)
        for index in np.argsort(-priorities)[: min(self.config.max_tested_peak_count, np.count_nonzero(is_tested))]:
            start, stop = peaks[index].tolist()
            if not distances[index]:  # it may run on into a neighbour
                peak = start + int(self.excess[start:stop].argmax())
                start = max(start, min(band.start - 2 * width, peak - width))
                stop = min(stop, max(band.stop + 2 * width, peak + width))
            value = self._test_parts(band, [(start, stop)])
            if not self._is_free(min(start, band.start), max(stop, band.stop)):
                value *= value < self.config.max_enclosing_dependence and ratios[index] < 3
            # A gain control makes a distant signal fall as another rises, but less than FSK's tones do.
            is_tone = value < (self.config.max_distant_dependence if distances[index] > 4 * width else 0)
            is_mirror = value > 0 and (ratios[index] > self.config.min_mirror_ratio or not distances[index])
            if is_tone or (is_mirror and not self._is_complete(band)):
                return slice(min(start, band.start), max(stop, band.stop))
        return None

    def _add_sidebands(self, band: slice) -> slice | None:
        width = band.stop - band.start
        power, is_line = float(self._get_power(band.start, band.stop)), width <= 2 * _LINE_BIN_COUNT
        min_power = power * (self.config.min_line_sideband_ratio if is_line else self.config.min_sideband_ratio)
        noise, (max_reach, skirt_reach) = self.spectrum.get_mean(band) - power / width, self._find_symmetric_reach(band)
        reaches = np.minimum(np.ceil(width * _SIDEBAND_REACHES[: None if is_line else 3]).astype(int), max_reach)
        starts, stops = np.maximum(band.start - reaches, 0), np.minimum(band.stop + reaches, len(self.excess))
        symmetric = 2 * np.minimum(self._get_power(starts, band.start), self._get_power(band.stop, stops))
        symmetric[symmetric < noise * (2.5 * np.sqrt(reaches) + 0.15 * reaches)] = 0  # within the noise's variation
        for _ in range(self.config.max_tested_peak_count):
            if symmetric[index := int((symmetric > min_power).argmax())] <= min_power:
                break
            start, stop = int(starts[index]), int(stops[index])
            if not self._is_free(start, stop):
                break
            # A faint plateau is noise, even if it is keyed with the signal.
            ring_power = self._get_power(start, stop) - power
            next_power = self._get_power(max(start - reaches[index], 0), min(stop + reaches[index], len(self.excess)))
            is_faint = ring_power < self.config.min_plateau_ratio * power * 2 * reaches[index] / width
            is_plateau = index or reaches[0] > skirt_reach or next_power - power > 1.75 * ring_power
            is_lower, is_sloping = ring_power < 0.3 * power * 2 * reaches[index] / width, reaches[index] <= skirt_reach
            if not is_line and (is_plateau if is_faint else ring_power > 0.2 * power and self._is_complete(band)):
                break
            # What rises above a known noise level with a burst, and slopes away from it on both sides, is part of it.
            is_skirt = self.is_burst and is_lower and is_sloping and ring_power > noise * 2 * reaches[index]
            if is_skirt or self._test_parts(band, [(start, band.start), (band.stop, stop)]):
                return slice(start, stop)
            # Wider ones are tested too, since a carrier's phase noise cancels its amplitude modulation.
            min_power = 2 * symmetric[index]
        return None

    def _find_symmetric_reach(self, band: slice) -> tuple[int, int]:
        """Find in how many bins from `band` the spectrum first rises on one side only, and on any side."""
        edges, levels = measure_flanks(self.spectrum.cumulative, band)
        high, power = levels.max(0), float(self._get_power(band.start, band.stop))
        is_rising = (high > 3 * np.minimum.accumulate(high)) & (high * np.diff(edges) > 0.003 * power)
        is_neighbour = is_rising & (high > 4 * levels.min(0))
        first, second = (
            int(edges[mask.argmax()]) if mask.any() else len(self.excess) for mask in (is_neighbour, is_rising)
        )
        return first, second

    def _test_parts(self, band: slice, parts: list[tuple[int, int]]) -> float:
        """Return the dependence between `band` and the bins of `parts` without noise, or 0 if it is not significant."""
        spectra, signal_fraction, totals = self._extract_parts(band, parts), 1.0, []
        for group in ([(band.start, band.stop)], parts):
            total = sum(self.spectrum.cumulative[stop] - self.spectrum.cumulative[start] for start, stop in group)
            totals.append(total)
            signal_fraction *= max(
                float(sum(self._get_power(*part) for part in group) / (total + 1e-300)), 0.5 / len(parts) ** 2
            )
        powers = np.vecdot(spectra, spectra).real.astype(float)
        if powers[1] * totals[0] < 0.3 * powers[0] * totals[1]:
            return 0  # the parts' power is outside the excerpt, and so not simultaneous
        value, score, slow_value = measure_dependence(*spectra)
        min_value = self.config.min_dependence / len(parts)  # sidebands are known to hold no neighbour
        if abs(value) > min_value * signal_fraction and score > self.config.min_dependence_score:
            return value / signal_fraction
        is_slow_fsk = slow_value < -self.config.min_slow_dependence and value < -0.25 and score > 2.5
        is_slow_keying = (
            self.is_burst
            and len(parts) == 2
            and band.stop - band.start <= 4 * _LINE_BIN_COUNT
            and slow_value > self.config.min_slow_dependence
        )
        return slow_value if is_slow_fsk or is_slow_keying else 0

    def _extract_parts(self, band: slice, parts: list[tuple[int, int]]) -> Array:
        """Return the FFT bins of `band`, and those of `parts`, of an excerpt that is just long enough."""
        start, stop = min(band.start, parts[0][0]), max(band.stop, parts[-1][1])
        used_count, length = band.stop - band.start + sum(last - first for first, last in parts), self.spectrum.length
        while length * used_count * self.spectrum.bin_width > 2 * self.config.test_bin_count:
            length = length // 8 * 2
        scale, transform = length * self.spectrum.bin_width, self.spectrum.compute_transform(length)
        # Beyond a certain distance the result does not depend on it, so most of a wide gap is omitted.
        omitted = max(stop - start - 2 * used_count, 0)
        spectra = np.zeros((2, round((stop - start - omitted) * scale) + 2), np.complex64)
        for row, (first, last) in [(0, (band.start, band.stop)), *((1, part) for part in parts)]:
            bins = transform[round(first * scale) : round(last * scale)]
            offset = round(first * scale) - round(start * scale) - round(omitted * scale) * (first > start)
            spectra[row, offset : offset + len(bins)] = bins[: spectra.shape[1] - offset]
        return spectra
