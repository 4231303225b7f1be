// The streaming part of the front end: a detector that buffers windows of signal, and the resampler.
#ifndef FRONT_END_H
#define FRONT_END_H

#include <cstdint>

#include "config.h"

namespace receiver {

struct Complex {
  float real, imaginary;
};

// Consecutive blocks, of which the first is active.
struct Window {
  int16_t samples[kWindowLength][2];
  float excess[kBlockLength + kWindowBlockCount];  // the tuner's input: the power above the noise by bin, then by block
  Complex dc;
  uint64_t start;
  int block_count;
};

// Compares each block's spectrum with the background, which it learns between windows. Zero-initialise it.
class Detector {
 public:
  // Takes kBlockLength pairs whose quantisation step is `resolution`. Returns true if window() is complete.
  bool AddBlock(const int16_t* block, float resolution);
  // Ends the open window early. Returns true if window() holds a signal.
  bool CloseWindow();

  const Window& window() const { return window_; }
  // The index of the first sample that a later window can contain.
  uint64_t horizon() const { return is_open_ ? window_.start : position_; }

 private:
  void CreateTables();
  Complex ComputePowers(const int16_t* block);
  float MeasureGain() const;
  void LearnBackground(Complex residual_dc, float resolution);
  void AppendBlock(const int16_t* block, bool is_active, float gain, float score, float level);

  Window window_;
  Complex twiddles_[3 * kBlockLength / 4], bins_[kBlockLength], dc_;
  float hann_[kBlockLength], powers_[kBlockLength], background_[kBlockLength], noise_[kBlockLength];
  float subband_noise_[kSubbandCount], white_noise_, gain_sum_, score_sum_;
  uint8_t bin_indices_[kBlockLength];
  uint64_t position_;
  int learned_count_, active_count_, busy_count_;
  bool is_open_;
};

// Writes kFrameLength samples around the index `centre`, `step` apart and shifted by -`frequency` cycles per sample.
void ResampleFrame(const Window& window, float frequency, float step, float centre, Complex* frame);

}  // namespace receiver

#endif
