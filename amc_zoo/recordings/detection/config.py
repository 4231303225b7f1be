"""The detector's thresholds, by stage. Ratios are of powers, and linear. TB is a time-bandwidth product."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SpectrogramConfig:
    """The noise model: a background spectrum times a gain for each row."""

    min_fft_size: int = 64
    max_fft_size: int = 512
    background_quantile: float = 0.15  # over time; a signal that is off for less of the time is continuous
    background_row_count: int = 8  # rows per average
    gain_bin_count: int = 8  # per band
    gain_quantile: float = 0.12  # over those bands; a signal that leaves fewer of them free counts as gain
    dynamic_range: float = 1e9


@dataclass(frozen=True)
class BurstConfig:
    """Constant-false-alarm-rate (CFAR) detection, and the fit of a rectangle to each detection."""

    cell_shapes: tuple[tuple[int, int], ...] = ((1, 16), (4, 4), (16, 1), (16, 16))  # (rows, bins)
    false_alarm_probability: float = 1e-7  # per cell
    background_margin: float = 1.3  # for the error of the background
    min_contrast: float = 1.9  # of a rectangle over the background
    min_energy: float = 120  # above the background, in cells
    continuous_margin: float = 4  # in the band of a continuous signal, which varies more than noise
    time_range: float = 16  # a burst ends where its power falls by this ratio
    frequency_range: float = 25
    min_mean_ratio: float = 1.6  # over the background, of a bin that holds bursts
    min_wideband_gain: float = 2.0
    max_wideband_peak: float = 60  # of any cell; a higher one is a narrower signal


@dataclass(frozen=True)
class ChannelConfig:
    """The division of a spectrum into one channel per transmitter."""

    max_excerpt_length: int = 2**18  # samples
    burst_excerpt_tb: float = 1024
    average_count: int = 16  # FFT bins per PSD bin
    min_contrast: float = 2.0  # of a channel's density over that of the noise
    min_background_ratio: float = 1.45  # over the lowest part of the background, for a continuous signal
    min_line_power: float = 0.01  # of a continuous spectral line, over the noise of all the band
    min_isolated_contrast: float = 100  # of a peak that is no part of a wider signal
    core_range: float = 6  # a channel's core ends where its density falls by this ratio
    notch_weight: float = 3  # a notch is bridged if the band beyond it is this many times as wide
    min_peak_ratio: float = 0.04  # weaker parts of the spectrum are not tested
    min_sideband_ratio: float = 0.03
    min_line_sideband_ratio: float = 0.005
    min_plateau_ratio: float = 0.06
    min_mirror_ratio: float = 0.4  # a part that rises and falls with the core is a spur if it is weaker
    max_channel_count: int = 2000  # peaks examined in one spectrum
    max_tested_peak_count: int = 3
    test_bin_count: int = 1024
    max_constant_kurtosis: float = 1.13
    min_dependence: float = 0.55
    min_slow_dependence: float = 1.2
    max_distant_dependence: float = -1.0
    max_enclosing_dependence: float = -1.4  # of a tone that is in or beyond another signal's band
    min_dependence_score: float = 4.0  # standard errors


@dataclass(frozen=True)
class SegmentationConfig:
    """The division of a channel into transmissions."""

    max_gap_tb: float = 40  # a longer silence ends a signal
    average_tb: float = 16
    continuity_tb: float = 96  # the average over which a continuous signal has a steady power
    level_fraction: float = 0.3  # of the signal's power, at its start and stop
    max_rejected_count: int = 3  # after so many segments of noise, a channel's weaker ones are not measured
    min_length: int = 96  # samples of the recording


@dataclass(frozen=True)
class MeasurementConfig:
    """The measurement of a transmission, and its distinction from noise."""

    occupied_fraction: float = 0.95
    excerpt_tb: float = 1536  # three times that for a weak signal
    noise_test_tb: float = 2**14  # enough to show the cyclic prefix of broadcast OFDM
    min_modulated_tb: float = 18
    min_tone_fraction: float = 0.98  # of a bare carrier's power
    min_carrier_energy: float = 1000  # over the noise density
    # Receivers' spurs are continuous, have a lower TB than this, and less than this times the noise of all the band.
    max_spur_tb: float = 300
    max_spur_power: float = 1.0
    min_burst_contrast: float = 1.9  # of the power over that of the noise, after the channel filter
    min_continuous_contrast: float = 2.6
    min_burst_score: float = 200  # TB times the amplitude ratio to the noise; a clearer burst needs no structure
    min_passband: float = 0.012  # cycles per sample
    max_carrier_bandwidth: float = 0.1  # cycles per sample


@dataclass(frozen=True)
class SuppressionConfig:
    """Below these ratios to a stronger, simultaneous signal, a detection is an artefact of it."""

    harmonic_orders: tuple[int, ...] = (-3, 5, -7, 9, -11, 13)  # of a receiver that clips I and Q
    max_harmonic_ratio: float = 0.25
    max_image_ratio: float = 0.015
    max_splatter_ratio: float = 0.002  # of the densities
    max_adjacent_ratio: float = 0.12  # within a third of a bandwidth
    max_sideband_ratio: float = 0.05  # with an equal one on the other side
    max_correlated_ratio: float = 0.3
    min_correlation: float = 0.6  # of the two powers over time
    max_overlapping_ratio: float = 1.4
    max_enclosed_density_ratio: float = 10  # of a narrow signal within a wide one


@dataclass(frozen=True)
class DetectorConfig:
    """All thresholds of `detect_signals`."""

    spectrogram: SpectrogramConfig = SpectrogramConfig()
    bursts: BurstConfig = BurstConfig()
    channels: ChannelConfig = ChannelConfig()
    segmentation: SegmentationConfig = SegmentationConfig()
    measurement: MeasurementConfig = MeasurementConfig()
    suppression: SuppressionConfig = SuppressionConfig()
    max_candidate_count: int = 10_000  # bursts examined in one block
