/* A burst receiver: raw samples in, one callback for each burst out. It uses no heap, and is not reentrant.
 *
 * The signal may be anywhere in the band, at 2 to 200 samples per symbol. What is present in the first 1024 samples
 * is taken as the background, so start the stream before the burst. */
#ifndef RECEIVER_H
#define RECEIVER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  const char *modulation; /* UTF-8, with static lifetime */
  int class_index;        /* into model_classes, in model.h */
  float confidence;       /* 0 to 1 */
  uint64_t start;         /* in samples since receiver_init, in steps of 256 */
  uint64_t length;        /* in samples, in steps of 256 */
  float frequency_offset; /* in Hz from the centre of the band */
  float level_db;         /* the peak power relative to a full-scale carrier */
} ReceiverBurst;

typedef void (*ReceiverCallback)(const ReceiverBurst *burst, void *context);

/* Starts a new stream. Returns false if TensorFlow Lite Micro cannot load the models. */
bool receiver_init(ReceiverCallback callback, void *context);

/* Each takes any number of (I, Q) pairs, and calls back for the bursts that have ended. The network runs inside these
 * calls, so do not make them from an interrupt handler. They return false if it failed. */
bool receiver_push_cu8(const uint8_t *samples, size_t sample_count);
bool receiver_push_cs16(const int16_t *samples, size_t sample_count);

/* Reports the burst in progress, at the end of a stream. */
bool receiver_flush(void);

#ifdef __cplusplus
}
#endif

#endif
