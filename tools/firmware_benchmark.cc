// Replaces a firmware's main.cc under QEMU, and prints instruction counts for the stream on standard input as JSON.
#include <algorithm>
#include <cstdint>
#include <cstdio>

#include "model.h"
#include "network.h"
#include "receiver.h"

extern "C" char stack_bottom[], stack_top[];

// The board's 25 MHz counter. With `-icount shift=0`, an instruction takes 1 ns.
static uint32_t ReadTicks() { return *reinterpret_cast<volatile uint32_t*>(0x40028018); }
constexpr double kInstructionsPerTick = 40;

template <typename Function>
static double CountInstructions(Function function) {
  const uint32_t start = ReadTicks();
  function();
  return (ReadTicks() - start) * kInstructionsPerTick;
}

int main(int, char**) {
  static receiver::Network<int8_t, MODEL_ARENA_SIZE> classifier;
  static uint8_t samples[2 * 512];
  static int burst_count;
  bool is_ok = classifier.Load(model_data) && receiver_init([](const ReceiverBurst*, void*) { ++burst_count; }, nullptr);
  const double frame = CountInstructions([&] { is_ok = is_ok && classifier.Invoke(); });
  // A loop of two instructions checks the counter.
  const double loop = CountInstructions([] { __asm__ volatile("ldr r0, =500000\n1: subs r0, #1\n bne 1b" ::: "r0", "cc"); });
  double stream = 0, longest = 0;
  for (size_t sample_count; is_ok && (sample_count = std::fread(samples, 2, sizeof samples / 2, stdin)) > 0;) {
    const double count = CountInstructions([&] { is_ok = receiver_push_cu8(samples, sample_count); });
    stream += count;
    longest = std::max(longest, count);
  }
  // QEMU's RAM starts as zeros.
  const int stack = stack_top - std::find_if(stack_bottom, stack_top, [](char byte) { return byte != 0; });
  std::printf("{\"frame\": %.0f, \"loop\": %.0f, \"stream\": %.0f, \"longest\": %.0f, \"bursts\": %d, \"stack\": %d}\n",
              frame, loop, stream, longest, burst_count, stack);
  return !is_ok;
}
