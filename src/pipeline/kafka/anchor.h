/*
 * A message that has been read from a partition. Fetches name only a topic and an offset, so they
 * pass unnoticed into a topic that was made anew. If the anchor is still there afterwards, they
 * have not.
 */
#pragma once

#include "src/pipeline/kafka/fingerprint.h"

/* Zeroed, it is no message. */
typedef struct {
    int64_t position; /* just past it */
    Fingerprint fingerprint;
} Anchor;

Anchor anchor_of(Message *message);
bool anchor_equal(const Anchor *a, const Anchor *b);

/* A word without `=`, which is a stored format. Any other word leaves `anchor` as it is. */
void anchor_append(GString *text, const Anchor *anchor);
void anchor_parse(const char *word, Anchor *anchor);

/* A client of its own, which fetches anchors again. `owner` is as for kafka_client_open. */
typedef struct AnchorProbe AnchorProbe;

AnchorProbe *anchor_probe_new(const ConsumeSettings **owner, Fault **fault);
void anchor_probe_free(AnchorProbe *probe);

/* An offset that has no message, as after compaction or retention, does not count as replaced. */
bool anchor_probe_check(AnchorProbe *probe, const char *topic, int32_t partition,
                        const Anchor *anchor, bool *is_replaced, Fault **fault);
