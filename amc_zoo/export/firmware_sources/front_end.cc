#include "front_end.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iterator>

namespace receiver {
namespace {

static_assert(kBlockLength == 256, "the FFT has four radix-4 stages, and its bin indices have 8 bits");

constexpr float kTwoPi = 6.28318531f;
constexpr int kSubbandLength = kBlockLength / kSubbandCount;
constexpr int kWarmUpBlockCount = 4;      // blocks that are learned before the first detection
constexpr int kAveragedBlockCount = 32;   // learned blocks in the time constant of the background
constexpr int kLearningInterval = 4;  // in blocks, once the average is complete
constexpr float kMaxLearnedRatio = 4;     // limits how fast a weak signal raises the background
constexpr float kMinWindowScore = 100;    // rejects a window that one noise peak opened
constexpr int kMaxBusyBlockCount = 8192;  // a signal that lasts longer becomes part of the background
constexpr float kQuantisationNoise = 3.f / 8 * kBlockLength / 6;  // in a bin under the Hann window, for a step of 1

inline Complex operator+(Complex a, Complex b) { return {a.real + b.real, a.imaginary + b.imaginary}; }
inline Complex operator-(Complex a, Complex b) { return {a.real - b.real, a.imaginary - b.imaginary}; }
inline Complex operator*(Complex a, float factor) { return {a.real * factor, a.imaginary * factor}; }
inline Complex operator*(Complex a, Complex b) {
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}
inline Complex ToComplex(const int16_t* pair) { return {float(pair[0]), float(pair[1])}; }

Complex ComputePhasor(float cycles) {
  const float angle = kTwoPi * (cycles - std::floor(cycles));
  return {std::cos(angle), std::sin(angle)};
}

// The stages of a radix-4 FFT from `kSpan` down, in place. The bins come out in base-4 digit-reversed order.
template <int kSpan = kBlockLength / 4>
void TransformBlock(Complex* values, const Complex* twiddles) {
  constexpr int kStride = kBlockLength / 4 / kSpan;
  for (int offset = 0; offset < kSpan; ++offset) {
    const Complex w1 = twiddles[offset * kStride], w2 = twiddles[2 * offset * kStride];
    const Complex w3 = twiddles[3 * offset * kStride];
    for (int group = 0; group < kStride; ++group) {
      Complex* x = values + 4 * kSpan * group + offset;
      const Complex even_sum = x[0] + x[2 * kSpan], even_difference = x[0] - x[2 * kSpan];
      const Complex odd_sum = x[kSpan] + x[3 * kSpan], odd_difference = x[kSpan] - x[3 * kSpan];
      const Complex rotated = {odd_difference.imaginary, -odd_difference.real};
      const Complex y1 = even_difference + rotated, y2 = even_sum - odd_sum, y3 = even_difference - rotated;
      x[0] = even_sum + odd_sum;
      x[kSpan] = kSpan > 1 ? y1 * w1 : y1;
      x[2 * kSpan] = kSpan > 1 ? y2 * w2 : y2;
      x[3 * kSpan] = kSpan > 1 ? y3 * w3 : y3;
    }
  }
  if constexpr (kSpan > 1) TransformBlock<kSpan / 4>(values, twiddles);
}

float SumSubband(const float* values, int subband) {
  float sum = 0;
  for (int bin = 0; bin < kSubbandLength; ++bin) sum += values[subband * kSubbandLength + bin];
  return sum;
}

}  // namespace

bool Detector::AddBlock(const int16_t* block, float resolution) {
  if (position_ == 0) {
    CreateTables();
    for (int index = 0; index < kBlockLength; ++index) dc_ = dc_ + ToComplex(block + 2 * index) * (1.f / kBlockLength);
  }
  const Complex residual_dc = ComputePowers(block);
  float gain = 1, score = 0, level = 0;
  if (learned_count_ >= kWarmUpBlockCount) {
    gain = MeasureGain();
    for (int bin = 0; bin < kBlockLength; ++bin) {
      const float excess = powers_[bin] - kBinThreshold * gain * noise_[bin];
      if (excess <= 0) continue;
      level += excess;
      score += excess / (gain * noise_[bin]);
    }
  }
  const bool is_active = score > kBlockThreshold;
  if (is_active || is_open_) {
    AppendBlock(block, is_active, gain, score, level);
    ++busy_count_;
  } else {
    const bool is_due = position_ / kBlockLength % kLearningInterval == 0;
    if (is_due || learned_count_ < kAveragedBlockCount) LearnBackground(residual_dc, resolution);
    busy_count_ = std::max(busy_count_ - kAveragedBlockCount, 0);
  }
  position_ += kBlockLength;
  return is_open_ && window_.block_count == kWindowBlockCount && CloseWindow();
}

bool Detector::CloseWindow() {
  if (!is_open_) return false;
  is_open_ = false;
  const float noise_factor = gain_sum_ * (1 + kNoiseDeviationCount / std::sqrt(float(active_count_)));
  for (int bin = 0; bin < kBlockLength; ++bin) {
    window_.excess[bin] = std::max(window_.excess[bin] - noise_factor * noise_[bin], 0.f);
  }
  if (busy_count_ >= kMaxBusyBlockCount) learned_count_ = busy_count_ = 0;
  return score_sum_ > kMinWindowScore;
}

void Detector::CreateTables() {
  for (int index = 0; index < kBlockLength; ++index) {
    const Complex phasor = ComputePhasor(-float(index) / kBlockLength);
    if (index < 3 * kBlockLength / 4) twiddles_[index] = phasor;
    hann_[index] = (1 - phasor.real) / 2;
    const int reversed = (index & 3) << 6 | (index & 12) << 2 | (index & 48) >> 2 | index >> 6;
    bin_indices_[index] = reversed ^ kBlockLength / 2;  // the lowest frequency comes first
  }
}

// Returns the block's mean, less the estimate of DC.
Complex Detector::ComputePowers(const int16_t* block) {
  const Complex dc = dc_;
  for (int index = 0; index < kBlockLength; ++index) bins_[index] = (ToComplex(block + 2 * index) - dc) * hann_[index];
  TransformBlock(bins_, twiddles_);
  for (int index = 0; index < kBlockLength; ++index) {
    const Complex bin = bins_[index];
    powers_[bin_indices_[index]] = bin.real * bin.real + bin.imaginary * bin.imaginary;
  }
  return bins_[0] * (2.f / kBlockLength);
}

// A rise in all subbands is an impulse, a change of gain or a strong signal's distortion, so it counts as noise.
float Detector::MeasureGain() const {
  float min_ratio = INFINITY;
  for (int subband = 0; subband < kSubbandCount; ++subband) {
    min_ratio = std::min(min_ratio, SumSubband(powers_, subband) / subband_noise_[subband]);
  }
  return std::max(kSubbandMargin * min_ratio, 1.f);
}

void Detector::LearnBackground(Complex residual_dc, float resolution) {
  const bool is_warming_up = learned_count_ < kWarmUpBlockCount;
  learned_count_ = std::min(learned_count_ + 1, 2 * kAveragedBlockCount);
  const float rate = 1.f / std::min(learned_count_, kAveragedBlockCount);
  const float white_noise = white_noise_;
  const float margin = 1 + kNoiseDeviationCount / learned_count_;  // for the error of a short average
  dc_ = dc_ + residual_dc * rate;
  float min_sum = INFINITY;
  for (int subband = 0; subband < kSubbandCount; ++subband) {
    float background_sum = 0, noise_sum = 0;
    for (int bin = subband * kSubbandLength; bin < (subband + 1) * kSubbandLength; ++bin) {
      const float power = is_warming_up ? powers_[bin] : std::min(powers_[bin], kMaxLearnedRatio * noise_[bin]);
      const float background = background_[bin] + rate * (power - background_[bin]);
      const float noise = margin * std::max(background, white_noise);
      background_[bin] = background;
      noise_[bin] = noise;
      background_sum += background;
      noise_sum += noise;
    }
    subband_noise_[subband] = noise_sum;
    min_sum = std::min(min_sum, background_sum);
  }
  white_noise_ = std::max(min_sum / kSubbandLength, kQuantisationNoise * resolution * resolution);
}

void Detector::AppendBlock(const int16_t* block, bool is_active, float gain, float score, float level) {
  if (!is_open_) {
    is_open_ = true;
    std::fill(std::begin(window_.excess), std::end(window_.excess), 0.f);
    window_.dc = dc_;
    window_.start = position_;
    window_.block_count = active_count_ = 0;
    gain_sum_ = score_sum_ = 0;
  }
  std::memcpy(window_.samples[window_.block_count * kBlockLength], block, kBlockLength * sizeof window_.samples[0]);
  if (is_active) {
    for (int bin = 0; bin < kBlockLength; ++bin) window_.excess[bin] += powers_[bin];
    window_.excess[kBlockLength + window_.block_count] = level;
    gain_sum_ += gain;
    score_sum_ += score;
    ++active_count_;
  }
  ++window_.block_count;
}

void ResampleFrame(const Window& window, float frequency, float step, float centre, Complex* frame) {
  const float scale = std::max(step, 1.f);  // widens the kernel, so that it also prevents aliasing
  const float radius = kKernelRadius * scale;
  const float first_time = centre - step * (kFrameLength - 1) / 2;
  const int first_index = std::max(int(std::ceil(first_time - radius)), 0);
  const int stop_index = std::min(int(2 * centre - first_time + radius) + 1, window.block_count * kBlockLength);
  const float reach = radius / step, entries_per_output = kKernelResolution * step / scale;
  const Complex rotation = ComputePhasor(-frequency);
  Complex phasor = ComputePhasor(-frequency * first_index);
  std::fill(frame, frame + kFrameLength, Complex{});
  // Each input sample is mixed once, and added to the outputs that it reaches.
  for (int index = first_index; index < stop_index; ++index, phasor = phasor * rotation) {
    const Complex sample = (ToComplex(window.samples[index]) - window.dc) * phasor;
    const float position = (index - first_time) / step;
    const int last_output = std::min(int(position + reach), kFrameLength - 1);
    for (int output = std::max(int(position - reach + 1), 0); output <= last_output; ++output) {
      const int entry = int(std::fabs(output - position) * entries_per_output + 0.5f);
      frame[output] = frame[output] + sample * kResamplingKernel[std::min(entry, kKernelRadius * kKernelResolution)];
    }
  }
}

}  // namespace receiver
