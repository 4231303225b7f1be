"""The options and the sizes of one signal-match run."""

from dataclasses import dataclass

import numpy as np

from amc_zoo.alignment.search import AlignmentConfig

STAGE_COUNT = 10
_STAGE_SAMPLE_COUNT = 3 * 2**19  # the most that one stage pseudo-labels
_MAX_ASSESSED_SAMPLE_COUNT, _MIN_FRAME_COUNT = 2**20, 256
_TRAINED_PER_ASSESSED_FRAME = 24


def get_slot_count(frame_length: int) -> int:
    """Return the row count of the pseudo-label table: an empty row 0, then a block each for even and odd stages."""
    return 1 + 2 * (_STAGE_SAMPLE_COUNT // frame_length)


@dataclass(frozen=True)
class SignalMatchConfig:
    """The method's options, as in `SignalMatch`, and the budget of one `fit`.

    Attributes:
        first_stage: the first of the `STAGE_COUNT` stages that trains on the target.
    """

    alignment: AlignmentConfig
    class_shares: bool
    store_class_shares: bool
    by_signal: bool
    first_stage: int
    seed: int
    frame_length: int
    batch_size: int
    total_steps: int

    @property
    def block_size(self) -> int:
        """The number of slots that one stage has in the pseudo-label table."""
        return (get_slot_count(self.frame_length) - 1) // 2

    @property
    def assessed_frame_count(self) -> int:
        """The size of the samples that judge a model. It follows the budget, so that they never dominate a run."""
        count = max(self.batch_size * self.total_steps // _TRAINED_PER_ASSESSED_FRAME, _MIN_FRAME_COUNT)
        return min(count, _MAX_ASSESSED_SAMPLE_COUNT // self.frame_length)

    def count_stage_frames(self, target_row_count: int) -> int:
        """Count the frames that a stage pseudo-labels: no more than it draws."""
        return min(max(target_row_count * self.total_steps // STAGE_COUNT, _MIN_FRAME_COUNT), self.block_size)

    def create_rng(self, *stream: int) -> np.random.Generator:
        """Create the random generator of one use."""
        return np.random.default_rng([self.seed, *stream])
