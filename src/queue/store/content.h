/* Bytes that the queue keeps: in its database while they are few, and else in a file. Blocks. */
#pragma once

#include "src/core/arena.h"
#include "src/record/source.h"

enum {
    LARGEST_INLINE_CONTENT = 256 * 1024
};

/* Borrows what it points to. Zeroed, it is empty. */
typedef struct {
    const char *bytes; /* at most one of these two is set */
    const char *file;
    int64_t size;
    uint32_t checksum;
} Content;

uint32_t content_checksum(uint32_t so_far, Span bytes);

/* Copies the source's bytes into the arena, or into a new file that is on disk when it returns. */
bool content_make(Content *content, const RecordSource *source, const char *directory, Arena *arena,
                  Fault **fault);

/* Removes a content's file, unless that is NULL. */
void content_remove(const char *directory, const char *file);

/* Fails with FAULT_QUEUE_FULL if `error`, an errno, says that there is no room. */
bool content_fail_to_write(int error, const char *cause, Fault **fault);

typedef struct {
    RecordSource source;
    const Content *content;
    Compression compression;
    int descriptor;
} ContentSource;

/* Reads it through, and fails with FAULT_QUEUE_DAMAGED unless it is as it was stored. */
bool content_open(ContentSource *source, const Content *content, const char *directory,
                  Fault **fault);

/* After content_open, even one that failed. Accepts a zeroed source. */
void content_close(ContentSource *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ContentSource, content_close)

/* Gives the source's bytes to `receive`, in blocks. */
typedef bool BlockReceiver(void *context, Span block, Fault **fault);
bool source_for_each_block(const RecordSource *source, BlockReceiver *receive, void *context,
                           Fault **fault);

/* Its context is a spool. */
BlockReceiver append_to_spool;
