// A complete example: reads cu8 samples from standard input, and prints one line of JSON for each burst.
#include <cstdio>

#include "receiver.h"

static void PrintJsonString(const char* text) {
  std::putchar('"');
  for (; *text; ++text) {
    const unsigned char byte = *text;
    std::printf(byte < ' ' ? "\\u%04x" : byte == '"' || byte == '\\' ? "\\%c" : "%c", byte);
  }
  std::putchar('"');
}

static void PrintBurst(const ReceiverBurst* burst, void*) {
  std::printf("{\"modulation\": ");
  PrintJsonString(burst->modulation);
  // A small C library's printf has no 64-bit integers.
  std::printf(", \"start\": %.0f, \"length\": %.0f", double(burst->start), double(burst->length));
  std::printf(", \"confidence\": %.3f, \"frequency_offset\": %.7g", burst->confidence, burst->frequency_offset);
  std::printf(", \"level_db\": %.1f}\n", burst->level_db);
  std::fflush(stdout);
}

int main(int argument_count, char**) {
  if (argument_count > 1) {
    std::fputs("receiver takes no arguments; pass cu8 samples on standard input\n", stderr);
    return 2;
  }
  static uint8_t samples[2 * 512];
  bool is_ok = receiver_init(PrintBurst, nullptr);
  for (size_t sample_count; is_ok && (sample_count = std::fread(samples, 2, sizeof samples / 2, stdin)) > 0;) {
    is_ok = receiver_push_cu8(samples, sample_count);
  }
  if (!is_ok || !receiver_flush()) {
    std::fputs("TensorFlow Lite Micro could not run the models\n", stderr);
    return 1;
  }
  if (std::ferror(stdin)) {
    std::perror("standard input");
    return 1;
  }
  return 0;
}
