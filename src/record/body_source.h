/* Sources whose bytes a reader parses, in the format that the options name. They own nothing. */
#pragma once

#include "src/core/spool.h"
#include "src/record/reader.h"

typedef struct {
    RecordSource source;
    const Spool *spool;
    Compression compression;
} SpoolSource;

typedef struct {
    RecordSource source;
    Span bytes;
} SpanSource;

SpoolSource spool_source_of(const Spool *spool, Compression compression);
SpanSource span_source_of(Span bytes);

/* For the table of a source that starts with a SpanSource, and has cursors of its own. */
SourceSize span_source_size(const RecordSource *source);
ssize_t span_source_read(const RecordSource *source, int64_t offset, char *buffer, size_t size,
                         Fault **fault);
