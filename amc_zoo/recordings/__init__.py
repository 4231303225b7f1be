"""Readers of receivers' files, signal detection, and framing."""

from amc_zoo.recordings.detection.config import DetectorConfig
from amc_zoo.recordings.detection.detected_signal import DetectedSignal
from amc_zoo.recordings.detection.detector import detect_signals
from amc_zoo.recordings.framing_config import FramingConfig
from amc_zoo.recordings.readers.registry import open_recording
from amc_zoo.recordings.recording import Recording

__all__ = ["DetectorConfig", "FramingConfig", "Recording", "DetectedSignal", "detect_signals", "open_recording"]
