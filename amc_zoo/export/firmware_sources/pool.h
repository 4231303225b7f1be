// One prediction from the frames of a burst, as `amc-zoo classify` pools them.
#ifndef POOL_H
#define POOL_H

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "config.h"

namespace receiver {

class Pool {
 public:
  // Takes the network's output for one frame.
  void AddFrame(const int8_t* outputs) {
    const int best = std::max_element(outputs, outputs + MODEL_CLASS_COUNT) - outputs;
    const bool is_informative = best != kCarrierIndex && best != kUnknownIndex;
    for (int index = 0; index < MODEL_CLASS_COUNT; ++index) {
      const float probability = (outputs[index] - MODEL_OUTPUT_ZERO_POINT) * MODEL_OUTPUT_SCALE;
      const float log_probability = std::log(probability + kProbabilityFloor);
      sums_[index] += log_probability;
      if (is_informative) informative_sums_[index] += log_probability;
    }
    ++frame_count_;
    if (is_informative) ++informative_count_;
    if (best == kUnknownIndex) has_unknown_ = true;
  }

  // Returns the class's index. Frames of bare carrier or noise count only if there are few others.
  int SelectClass(float* confidence) const {
    const bool is_selective =
        informative_count_ >= kMinInformativeFraction * frame_count_ && (!has_unknown_ || informative_count_ > 1);
    const float* sums = is_selective ? informative_sums_ : sums_;
    const float factor = std::pow(float(is_selective ? informative_count_ : frame_count_), kSharpeningExponent - 1);
    const int best = std::max_element(sums, sums + MODEL_CLASS_COUNT) - sums;
    float total = 0;
    for (int index = 0; index < MODEL_CLASS_COUNT; ++index) total += std::exp((sums[index] - sums[best]) * factor);
    *confidence = 1 / total;
    return best;
  }

  int frame_count() const { return frame_count_; }

 private:
  float sums_[MODEL_CLASS_COUNT] = {}, informative_sums_[MODEL_CLASS_COUNT] = {};
  int frame_count_ = 0, informative_count_ = 0;
  bool has_unknown_ = false;
};

}  // namespace receiver

#endif
