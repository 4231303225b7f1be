// Groups the detector's windows into bursts, and calls the tuner and the classifier on them.
#include "receiver.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <new>

#include "front_end.h"
#include "network.h"
#include "pool.h"

namespace receiver {
namespace {

constexpr int kMaxGapLength = 4096;      // samples; a longer pause ends a burst
constexpr float kMaxLevelRatio = 16;     // a window that is this much stronger or weaker belongs to another burst
constexpr float kMinFrameSpacing = 0.6;  // of a frame's span; a frame that overlaps the first one more is skipped
// A token bucket limits the network's load: it gains a frame in each interval, and holds a reserve for short peaks.
constexpr int kFrameInterval = 24576;  // samples
constexpr int kReserveFrameCount = 18;
constexpr int kDenseFrameCount = 9;  // later frames of a burst leave the rest of the reserve to the next burst
constexpr float kFullScaleLevel = 32768.f * 32768.f * kBlockLength * kBlockLength * 3 / 8;

struct Burst {
  Pool pool;
  uint64_t start, stop;
  float level, first_frequency, deviation_sum, weight_sum;
};

Network<float, kTunerArenaSize> tuner;
Network<int8_t, MODEL_ARENA_SIZE> classifier;
Detector detector;
Burst burst;
Complex frame[kFrameLength];
int16_t block[2 * kBlockLength];
size_t block_value_count;
int bucket_deficit;  // the samples until the bucket is full
ReceiverCallback callback;
void* callback_context;

float WrapFrequency(float frequency) { return frequency - std::floor(frequency + 0.5f); }

void ReportBurst() {
  if (burst.pool.frame_count() == 0) return;
  ReceiverBurst result;
  result.class_index = burst.pool.SelectClass(&result.confidence);
  result.modulation = model_classes[result.class_index];
  result.start = burst.start;
  result.length = burst.stop - burst.start;
  result.frequency_offset = kSampleRate * WrapFrequency(burst.first_frequency + burst.deviation_sum / burst.weight_sum);
  result.level_db = 10 * std::log10(burst.level / kFullScaleLevel);
  burst = Burst{};
  callback(&result, callback_context);
}

int8_t QuantiseInput(float value) {
  return int(std::clamp(value + MODEL_INPUT_ZERO_POINT, -128.f, 127.f) + 128.5f) - 128;
}

// Every burst gets its first frame, whatever the load.
bool MayClassifyFrame() {
  const int frame_count = burst.pool.frame_count();
  const int kept_count = frame_count < kDenseFrameCount ? 0 : kReserveFrameCount - kDenseFrameCount;
  return frame_count == 0 || bucket_deficit <= (kReserveFrameCount - kept_count - 1) * kFrameInterval;
}

bool ClassifyFrame() {
  bucket_deficit = std::min(bucket_deficit + kFrameInterval, kReserveFrameCount * kFrameInterval);
  float energy = 1e-12f;
  for (const Complex& sample : frame) energy += sample.real * sample.real + sample.imaginary * sample.imaginary;
  const float factor = std::sqrt(kFrameLength / energy) / MODEL_INPUT_SCALE;
  int8_t* input = classifier.input();
  for (const Complex& sample : frame) {
    *input++ = QuantiseInput(sample.real * factor);
    *input++ = QuantiseInput(sample.imaginary * factor);
  }
  if (!classifier.Invoke()) return false;
  burst.pool.AddFrame(classifier.output());
  return true;
}

bool ClassifyWindow(const Window& window) {
  std::copy(std::begin(window.excess), std::end(window.excess), tuner.input());
  if (!tuner.Invoke()) return false;
  const float frequency = tuner.output()[0], step = tuner.output()[1];
  const float* centres = tuner.output() + 2;
  if (burst.pool.frame_count() == 0) burst.first_frequency = frequency;
  for (int index = 0; index < kWindowFrameCount && MayClassifyFrame(); ++index) {
    if (index > 0 && std::fabs(centres[index] - centres[0]) < kMinFrameSpacing * step * kFrameLength) continue;
    ResampleFrame(window, frequency, step, centres[index], frame);
    if (!ClassifyFrame()) return false;
    // Weighting by bandwidth discounts a lead-in on one tone of FSK.
    burst.deviation_sum += WrapFrequency(frequency - burst.first_frequency) / step;
    burst.weight_sum += 1 / step;
  }
  return true;
}

bool AddWindow(const Window& window) {
  const float* levels = window.excess + kBlockLength;
  const float level = *std::max_element(levels, levels + kWindowBlockCount);
  int first_block = 0, last_block = kWindowBlockCount - 1;
  while (levels[first_block] < level / kMaxLevelRatio) ++first_block;
  while (levels[last_block] < level / kMaxLevelRatio) --last_block;
  const uint64_t start = window.start + first_block * kBlockLength;
  const bool is_other_level = level > burst.level * kMaxLevelRatio || level < burst.level / kMaxLevelRatio;
  if (is_other_level || start > burst.stop + kMaxGapLength) ReportBurst();

  if (burst.pool.frame_count() == 0) burst.start = start;
  burst.stop = window.start + (last_block + 1) * kBlockLength;
  burst.level = std::max(burst.level, level);
  return !MayClassifyFrame() || ClassifyWindow(window);
}

// A sample's 16-bit value is `kResolution` times its value, less `kOffset`.
template <int kResolution, int kOffset, typename Value>
bool PushSamples(const Value* values, size_t sample_count) {
  for (size_t remaining_count = 2 * sample_count; remaining_count > 0;) {
    const size_t count = std::min(remaining_count, std::size(block) - block_value_count);
    int16_t* destination = block + block_value_count;
    for (size_t index = 0; index < count; ++index) destination[index] = values[index] * kResolution - kOffset;
    values += count;
    remaining_count -= count;
    block_value_count = (block_value_count + count) % std::size(block);
    if (block_value_count > 0) break;
    bucket_deficit = std::max(bucket_deficit - kBlockLength, 0);
    if (detector.AddBlock(block, kResolution) && !AddWindow(detector.window())) return false;
    if (detector.horizon() > burst.stop + kMaxGapLength) ReportBurst();
  }
  return true;
}

}  // namespace
}  // namespace receiver

using namespace receiver;

bool receiver_init(ReceiverCallback new_callback, void* context) {
  new (&detector) Detector();  // in place, since a temporary would not fit on a small stack
  burst = Burst{};
  block_value_count = 0;
  bucket_deficit = 0;
  callback = new_callback;
  callback_context = context;
  return tuner.Load(kTunerData) && classifier.Load(model_data);
}

bool receiver_push_cu8(const uint8_t* samples, size_t sample_count) {
  return PushSamples<256, 32640>(samples, sample_count);
}

bool receiver_push_cs16(const int16_t* samples, size_t sample_count) {
  return PushSamples<1, 0>(samples, sample_count);
}

bool receiver_flush() {
  if (detector.CloseWindow() && !AddWindow(detector.window())) return false;
  ReportBurst();
  return true;
}
