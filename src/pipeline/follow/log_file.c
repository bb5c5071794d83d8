#include "src/pipeline/follow/log_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/record/compression/decompressor.h"
#include "src/record/compression/plain_source.h"
#include "src/record/json_records.h"

enum {
    HEAD_SIZE = 64 * 1024,
    COMPARED_SIZE = 4096,
};

struct LogFile {
    RecordSource source; /* its bytes on disk */
    char *path;
    int descriptor;
    FileStatus status;
    Compression compression;
    GString *head; /* these two are for a compressed file, and are made when first needed */
    PlainSource *unpacked;
};

static int64_t nanoseconds_of(struct statx_timestamp time)
{
    return NANOSECONDS(time.tv_sec * G_TIME_SPAN_SECOND) + time.tv_nsec;
}

static bool read_status(int directory, const char *path, FileStatus *status)
{
    struct statx found;
    if (statx(directory, path, AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &found) != 0)
        return false;
    *status = (FileStatus){
        .identity.inode = (int64_t)found.stx_ino,
        .identity.born = found.stx_mask & STATX_BTIME ? nanoseconds_of(found.stx_btime) : 0,
        .size = (int64_t)found.stx_size,
        .modified = nanoseconds_of(found.stx_mtime),
        .is_regular = S_ISREG(found.stx_mode),
        .is_deleted = found.stx_nlink == 0,
    };
    return true;
}

bool file_status_read(const char *path, FileStatus *status)
{
    return read_status(AT_FDCWD, path, status);
}

bool file_status_is_quiet(const FileStatus *status, GTimeSpan span)
{
    return status->modified <= NANOSECONDS(g_get_real_time() - span);
}

static bool fail_to_read(const LogFile *file, const char *cause, Fault **fault)
{
    return fault_set(fault, FAULT_BAD_INPUT, "cannot read %s: %s", file->path, cause);
}

static SourceSize size_on_disk(const RecordSource *source)
{
    const LogFile *file = (const LogFile *)source;
    return (SourceSize){ file->status.size, file->compression };
}

static ssize_t read_from_disk(const RecordSource *source, int64_t offset, char *buffer, size_t size,
                              Fault **fault)
{
    const LogFile *file = (const LogFile *)source;
    if (file->compression != COMPRESSION_NONE)
        size = MIN(size, (size_t)(file->status.size - offset));
    size_t filled = 0;
    for (ssize_t count = 1; count > 0 && filled < size; filled += (size_t)count) {
        count = TEMP_FAILURE_RETRY(
            pread(file->descriptor, buffer + filled, size - filled, offset + (off_t)filled));
        if (count < 0) {
            fail_to_read(file, g_strerror(errno), fault);
            return -1;
        }
    }
    return (ssize_t)filled;
}

static bool open_descriptor(LogFile *file, Fault **fault)
{
    /* A pipe in the file's place must not block. */
    file->descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->descriptor < 0 || !read_status(file->descriptor, "", &file->status))
        return fail_to_read(file, g_strerror(errno), fault);
    if (!file->status.is_regular)
        return fail_to_read(file, "it is not a regular file", fault);

    char magic[COMPRESSION_MAGIC_SIZE];
    ssize_t size = read_from_disk(&file->source, 0, magic, sizeof magic, fault);
    file->compression = compression_of_bytes((Span){ magic, (size_t)MAX(size, 0) });
    return size >= 0;
}

LogFile *log_file_open(const char *path, Fault **fault)
{
    static const RecordSourceOps ops = { size_on_disk, read_from_disk };
    g_autoptr(LogFile) file = g_rc_box_new0(LogFile);
    *file = (LogFile){ { &ops }, g_strdup(path) };
    return open_descriptor(file, fault) ? g_steal_pointer(&file) : NULL;
}

LogFile *log_file_ref(LogFile *file)
{
    return g_rc_box_acquire(file);
}

static void log_file_clear(void *data)
{
    LogFile *file = data;
    log_file_drop_unpacked(file);
    if (file->descriptor >= 0)
        close(file->descriptor);
    g_free(file->path);
}

void log_file_unref(LogFile *file)
{
    g_rc_box_release_full(file, log_file_clear);
}

const FileStatus *log_file_status(const LogFile *file)
{
    return &file->status;
}

void log_file_refresh(LogFile *file)
{
    read_status(file->descriptor, "", &file->status);
}

const char *log_file_path(const LogFile *file)
{
    return file->path;
}

void log_file_set_path(LogFile *file, const char *path)
{
    char *copy = g_strdup(path);
    g_free(file->path);
    file->path = copy;
}

bool log_file_is_compressed(const LogFile *file)
{
    return file->compression != COMPRESSION_NONE;
}

static Input input_of(const LogFile *file)
{
    return (Input){ &file->source, .limits = &no_input_limits };
}

static bool unpack_head(LogFile *file, Fault **fault)
{
    if (file->head)
        return true;
    Input input = input_of(file);
    g_autoptr(Decompressor) decompressor = decompressor_new(&input);
    g_autofree char *head = g_malloc(HEAD_SIZE);
    ssize_t count = decompressor_read(decompressor, head, HEAD_SIZE, fault);
    if (count < 0)
        return fault_prefix(fault, "%s: ", file->path);
    file->head = g_string_new_len(head, count);
    return true;
}

/* Makes the bytes up to `end` readable. Leaves `unpacked` alone if the head has them. */
static bool unpack_to(LogFile *file, int64_t end, Fault **fault)
{
    if (!unpack_head(file, fault))
        return false;
    if (file->unpacked || end <= HEAD_SIZE || file->head->len < HEAD_SIZE)
        return true;
    Input input = input_of(file);
    file->unpacked = plain_source_new(&input, fault);
    return file->unpacked || fault_prefix(fault, "%s: ", file->path);
}

bool log_file_read(LogFile *file, int64_t offset, size_t size, GString *bytes, Fault **fault)
{
    if (log_file_is_compressed(file) && !unpack_to(file, offset + (int64_t)size, fault))
        return false;
    if (file->head && !file->unpacked) {
        size_t from = MIN((size_t)offset, file->head->len);
        g_string_append_len(bytes, file->head->str + from,
                            (gssize)MIN(size, file->head->len - from));
        return true;
    }
    const RecordSource *source =
        file->unpacked ? plain_source_bytes(file->unpacked) : &file->source;
    size_t before = bytes->len;
    g_string_set_size(bytes, before + size);
    ssize_t count = source_read_bytes(source, offset, bytes->str + before, size, fault);
    g_string_truncate(bytes, before + (size_t)MAX(count, 0));
    return count >= 0;
}

bool log_file_measure(LogFile *file, int64_t *size, Fault **fault)
{
    if (!log_file_is_compressed(file)) {
        *size = file->status.size;
        return true;
    }
    if (!unpack_to(file, INT64_MAX, fault))
        return false;
    *size = file->unpacked ? source_size(plain_source_bytes(file->unpacked)).bytes
                           : (int64_t)file->head->len;
    return true;
}

void log_file_drop_unpacked(LogFile *file)
{
    g_clear_pointer(&file->unpacked, plain_source_free);
    if (file->head)
        g_string_free(g_steal_pointer(&file->head), true);
}

static bool has_same_at(LogFile *file, LogFile *other, int64_t offset, bool *is_same, Fault **fault)
{
    g_autoptr(GString) ours = g_string_new(NULL);
    g_autoptr(GString) theirs = g_string_new(NULL);
    if (!log_file_read(file, offset, COMPARED_SIZE, ours, fault) ||
        !log_file_read(other, offset, ours->len, theirs, fault))
        return false;
    *is_same = g_string_equal(ours, theirs);
    return true;
}

bool log_file_is_start_of(LogFile *file, LogFile *other, bool *is_start, Fault **fault)
{
    if (!has_same_at(file, other, 0, is_start, fault))
        return false;
    if (!*is_start)
        return true;
    int64_t size;
    return log_file_measure(file, &size, fault) &&
           has_same_at(file, other, MAX(size - COMPARED_SIZE, 0), is_start, fault);
}
