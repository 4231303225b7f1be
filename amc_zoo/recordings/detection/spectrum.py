"""An excerpt's spectrum, at a higher resolution than the spectrogram's."""

from functools import cached_property

import numpy as np
from scipy import fft

from amc_zoo.dsp.arrays import Array, subsample_evenly

_SMOOTHING_WINDOW = np.array([1, 2, 3, 4, 3, 2, 1]) / 16


class Spectrum:
    """The PSD of complex64 or float32 `samples` in ascending frequency, as a smoothed periodogram."""

    def __init__(self, samples: Array, average_count: int) -> None:
        self.samples, self._transforms = samples, dict[int, Array]()
        self.lowest_frequency = -0.5 if np.iscomplexobj(samples) else 0.0
        count = min(max(len(samples) // 64, 2), average_count) // 2
        self.length = 2 * count * fft.next_fast_len(-(-len(samples) // (2 * count)), real=True)
        powers = np.square(self.compute_transform(self.length).view(np.float32)).reshape(-1, 2 * count)
        powers = powers @ np.full(2 * count, 1 / count / len(samples), np.float32)
        self.psd = (
            np.convolve(np.concatenate([powers[3:0:-1], powers, powers[-2:-5:-1]]), _SMOOTHING_WINDOW, "valid") + 1e-30
        )
        self.bin_width = count / self.length
        self.cumulative = np.concatenate([[0], self.psd.cumsum()])

    @cached_property
    def frequencies(self) -> Array:
        return (np.arange(len(self.psd)) + 0.5) * self.bin_width + self.lowest_frequency

    @cached_property
    def max_noise_power(self) -> float:
        """The limit that a constant envelope sets, even where a signal fills the band; otherwise infinite."""
        powers = np.abs(subsample_evenly(self.samples, 2048)).astype(float) ** 2
        kurtosis = (powers**2).mean() / (powers.mean() ** 2 + 1e-300)
        return powers.mean() * (1.0001 - np.sqrt(2 - kurtosis)) if 1 <= kurtosis < 1.3 else np.inf

    def get_band(self, bins: slice) -> tuple[float, float]:
        """Return the band of `bins`, in cycles per sample."""
        return bins.start * self.bin_width + self.lowest_frequency, bins.stop * self.bin_width + self.lowest_frequency

    def get_mean(self, bins: slice) -> float:
        """Return the mean density in `bins`."""
        return float(self.cumulative[bins.stop] - self.cumulative[bins.start]) / (bins.stop - bins.start)

    def compute_transform(self, length: int) -> Array:
        """Compute the FFT, in ascending frequency, of the `length` samples in the middle. `length` is even."""
        if length not in self._transforms:
            part = self.samples[max(len(self.samples) - length, 0) // 2 :][:length]
            transform = fft.fft(part, length) if self.lowest_frequency else fft.rfft(part, length)
            halves = transform[length // 2 :], transform[: length // 2]
            self._transforms[length] = np.concatenate(halves) if self.lowest_frequency else halves[1]
        return self._transforms[length]
