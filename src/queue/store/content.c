#include "src/queue/store/content.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "src/record/reader.h"

uint32_t content_checksum(uint32_t so_far, Span bytes)
{
    return bytes.size ? (uint32_t)crc32_z(so_far, (const Bytef *)bytes.data, bytes.size) : so_far;
}

bool source_for_each_block(const RecordSource *source, BlockReceiver *receive, void *context,
                           Fault **fault)
{
    size_t block_size = (size_t)MIN(source_size(source).bytes, LARGEST_INLINE_CONTENT);
    g_autofree char *block = g_malloc(block_size);

    for (int64_t offset = 0; offset < source_size(source).bytes; offset += (int64_t)block_size) {
        ssize_t size = source_read_bytes(source, offset, block, block_size, fault);
        if (size < 0 || !receive(context, (Span){ block, (size_t)size }, fault))
            return false;
    }
    return true;
}

bool append_to_spool(void *spool, Span block, Fault **fault)
{
    return spool_append(spool, block, fault);
}

bool content_fail_to_write(int error, const char *cause, Fault **fault)
{
    bool is_full = error == ENOSPC || error == EDQUOT || error == EFBIG;
    fault_set(fault, is_full ? FAULT_QUEUE_FULL : FAULT_UNAVAILABLE,
              "cannot write to the queue: %s", cause);
    return is_full && fault_hint(fault, "make room on the disk that holds queue_dir");
}

static bool check_written(bool succeeded, Fault **fault)
{
    return succeeded || content_fail_to_write(errno, g_strerror(errno), fault);
}

typedef struct {
    int descriptor;
    uint32_t checksum;
} ContentWriter;

static bool write_block(void *data, Span block, Fault **fault)
{
    ContentWriter *writer = data;

    writer->checksum = content_checksum(writer->checksum, block);
    for (size_t done = 0; done < block.size;) {
        ssize_t count = write(writer->descriptor, block.data + done, block.size - done);
        if (!check_written(count >= 0, fault))
            return false;
        done += (size_t)count;
    }
    return true;
}

static bool write_file(Content *content, const RecordSource *source, int directory, Fault **fault)
{
    int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    ContentWriter writer = { openat(directory, content->file, flags, 0600) };

    if (!check_written(writer.descriptor >= 0, fault))
        return false;
    bool written = source_for_each_block(source, write_block, &writer, fault) &&
                   check_written(fsync(writer.descriptor) == 0 && fsync(directory) == 0, fault);
    close(writer.descriptor);
    if (!written)
        unlinkat(directory, content->file, 0);
    content->checksum = writer.checksum;
    return written;
}

bool content_make(Content *content, const RecordSource *source, const char *directory, Arena *arena,
                  Fault **fault)
{
    *content = (Content){ .size = source_size(source).bytes };
    if (content->size <= LARGEST_INLINE_CONTENT) {
        size_t size = (size_t)content->size;
        char *bytes = arena_alloc(arena, size);
        if (size > 0 && source_read_bytes(source, 0, bytes, size, fault) < 0)
            return false;
        content->bytes = bytes;
        content->checksum = content_checksum(0, (Span){ bytes, size });
        return true;
    }

    g_autofree char *name = g_uuid_string_random();
    content->file = arena_copy(arena, span_of(name)).data;
    int descriptor = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (!check_written(descriptor >= 0, fault))
        return false;
    bool written = write_file(content, source, descriptor, fault);
    close(descriptor);
    return written;
}

/* The name comes from the database, so a damaged one must not lead anywhere else. */
static char *path_of(const char *directory, const char *file)
{
    return g_build_filename(directory, g_uuid_string_is_valid(file) ? file : "none", NULL);
}

void content_remove(const char *directory, const char *file)
{
    if (!file)
        return;
    g_autofree char *path = path_of(directory, file);
    unlink(path);
}

static SourceSize content_source_size(const RecordSource *source)
{
    const ContentSource *self = (const ContentSource *)source;
    return (SourceSize){ self->content->size, self->compression };
}

static bool fail_to_read(const Content *content, int error, Fault **fault)
{
    return fault_set(fault, error == 0 || error == ENOENT ? FAULT_QUEUE_DAMAGED : FAULT_UNAVAILABLE,
                     "cannot read the queue's file %s: %s", QUOTED(content->file),
                     error ? g_strerror(error) : "it has been cut short");
}

static ssize_t content_source_read(const RecordSource *source, int64_t offset, char *buffer,
                                   size_t size, Fault **fault)
{
    const ContentSource *self = (const ContentSource *)source;
    const Content *content = self->content;

    size = (size_t)CLAMP(content->size - offset, 0, (int64_t)size);
    if (!content->file && size > 0)
        memcpy(buffer, content->bytes + offset, size);
    for (size_t done = 0; content->file && done < size;) {
        ssize_t count = pread(self->descriptor, buffer + done, size - done, offset + (off_t)done);
        if (count <= 0) {
            fail_to_read(content, count < 0 ? errno : 0, fault);
            return -1;
        }
        done += (size_t)count;
    }
    return (ssize_t)size;
}

static bool add_to_checksum(void *data, Span block, Fault **fault G_GNUC_UNUSED)
{
    uint32_t *checksum = data;
    *checksum = content_checksum(*checksum, block);
    return true;
}

bool content_open(ContentSource *source, const Content *content, const char *directory,
                  Fault **fault)
{
    static const RecordSourceOps ops = { content_source_size, content_source_read, reader_open };
    uint32_t checksum = 0;

    *source = (ContentSource){ { &ops }, content, .descriptor = -1 };
    if (content->file) {
        g_autofree char *path = path_of(directory, content->file);
        source->descriptor = open(path, O_RDONLY | O_CLOEXEC);
        if (source->descriptor < 0)
            return fail_to_read(content, errno, fault);
        if (!source_for_each_block(&source->source, add_to_checksum, &checksum, fault))
            return false;
    } else {
        checksum = content_checksum(0, (Span){ content->bytes, (size_t)content->size });
    }
    return checksum == content->checksum ||
           fault_set(fault, FAULT_QUEUE_DAMAGED, "the stored bytes do not match their checksum");
}

void content_close(ContentSource *source)
{
    if (source->content && source->descriptor >= 0)
        close(source->descriptor);
    source->content = NULL;
}
