/* Where rejected messages go: a topic, a file, or both. */
#pragma once

#include "src/pipeline/kafka/message.h"

typedef struct DeadLetters DeadLetters;

DeadLetters *dead_letters_new(const ConsumeSettings *settings, Fault **fault);
void dead_letters_free(DeadLetters *letters);

/* The message need not outlive the call. The next flush reports any failure. */
void dead_letters_add(DeadLetters *letters, const Message *message, const Fault *cause);

/* Returns once all that were added are safely stored. */
bool dead_letters_flush(DeadLetters *letters, Fault **fault);
