// A TensorFlow Lite Micro interpreter with its arena, for a model with one input and one output.
#ifndef NETWORK_H
#define NETWORK_H

#include <cstddef>
#include <cstdint>
#include <optional>

#include "operators.h"
#include "tensorflow/lite/micro/micro_interpreter.h"

namespace receiver {

template <typename Value, size_t kArenaSize>
class Network {
 public:
  bool Load(const unsigned char* flatbuffer) {
    interpreter_.emplace(tflite::GetModel(flatbuffer), GetOperators(), arena_, kArenaSize);
    return interpreter_->AllocateTensors() == kTfLiteOk;
  }
  bool Invoke() { return interpreter_->Invoke() == kTfLiteOk; }

  Value* input() { return interpreter_->template typed_input_tensor<Value>(0); }
  const Value* output() { return interpreter_->template typed_output_tensor<Value>(0); }

 private:
  alignas(16) uint8_t arena_[kArenaSize];
  std::optional<tflite::MicroInterpreter> interpreter_;
};

}  // namespace receiver

#endif
