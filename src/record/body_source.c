#include "src/record/body_source.h"

static SourceSize spool_source_size(const RecordSource *source)
{
    const SpoolSource *self = (const SpoolSource *)source;
    return (SourceSize){ spool_size(self->spool), self->compression };
}

static ssize_t spool_source_read(const RecordSource *source, int64_t offset, char *buffer,
                                 size_t size, Fault **fault)
{
    return spool_read(((const SpoolSource *)source)->spool, offset, buffer, size, fault);
}

SpoolSource spool_source_of(const Spool *spool, Compression compression)
{
    static const RecordSourceOps ops = { spool_source_size, spool_source_read, reader_open };
    return (SpoolSource){ { &ops }, spool, compression };
}

SourceSize span_source_size(const RecordSource *source)
{
    return (SourceSize){ (int64_t)((const SpanSource *)source)->bytes.size };
}

ssize_t span_source_read(const RecordSource *source, int64_t offset, char *buffer, size_t size,
                         Fault **fault G_GNUC_UNUSED)
{
    Span bytes = ((const SpanSource *)source)->bytes;
    size = MIN(size, bytes.size - (size_t)offset);
    memcpy(buffer, bytes.data + offset, size);
    return (ssize_t)size;
}

SpanSource span_source_of(Span bytes)
{
    static const RecordSourceOps ops = { span_source_size, span_source_read, reader_open };
    return (SpanSource){ { &ops }, bytes };
}
