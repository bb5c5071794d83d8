/* Turns each message into one line of JSON. */
#pragma once

#include "src/pipeline/kafka/message.h"

typedef struct MessageDecoder MessageDecoder;

MessageDecoder *message_decoder_new(const ConsumeSettings *settings, Fault **fault);
void message_decoder_free(MessageDecoder *decoder);

/* Sets the options with which those lines are to be read. */
void message_decoder_set_options(const MessageDecoder *decoder, OptionValues *options);

/* Appends no line end, and nothing if it fails. Only the registry's faults do not blame the data.
 */
bool message_decoder_append(MessageDecoder *decoder, const Message *message, GString *line,
                            Fault **fault);
