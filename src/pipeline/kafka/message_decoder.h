/* Turns each message into one line of JSON, so that a line in a reply names a message. */
#pragma once

#include "src/pipeline/kafka/message.h"

typedef struct MessageDecoder MessageDecoder;

MessageDecoder *message_decoder_new(const ConsumeSettings *settings, Fault **fault);
void message_decoder_free(MessageDecoder *decoder);

/* Sets the options with which those lines are to be read. */
void message_decoder_set_options(const MessageDecoder *decoder, OptionValues *options);

/*
 * A message that cannot be decoded gets its fault. For any that has one, the line is one that the
 * server will reject, so that all rejects take one path. Fails only if the registry does.
 */
bool message_decoder_append(MessageDecoder *decoder, Message *message, GString *body,
                            Fault **fault);
