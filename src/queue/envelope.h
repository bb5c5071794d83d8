/*
 * What a queued request has besides its body, its key and its time: the client, the options in
 * effect, and the text of any script. It holds all that the configuration gave the request, so a
 * reload does not change what is written. Its text is a stored format: see docs/queue_format.md.
 */
#pragma once

#include "src/write/write_request.h"

#define ENVELOPE_CLIENT "request.client"
#define ENVELOPE_IS_PART "request.is_part"

char *envelope_encode(const WriteRequest *write);

typedef struct {
    WriteRequest write; /* a model to copy, with no source and an empty result */
    Compression compression;
    bool is_part; /* the body is one tenant's share of a routed request */

    GStringChunk *strings;
    GArray *arguments;
} QueueEnvelope;

/* `base` gives what belongs to the tenant and the daemon, such as the limits. */
QueueEnvelope *envelope_decode(const char *text, const WriteRequest *base, Fault **fault);
void envelope_free(QueueEnvelope *envelope);
