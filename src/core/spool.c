#include "src/core/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "src/core/option.h"

enum {
    MAX_IN_MEMORY = 256 * 1024
};

typedef enum {
    IN_MEMORY,
    ON_DISK
} SpoolPlace;

struct Spool {
    SpoolSpace *space;
    GString *memory; /* NULL once on disk */
    int file;
    int64_t size;
};

/* Adds `change` to the space and its parents. Returns one that is then over its limit, if any. */
static const SpoolSpace *add_usage(SpoolSpace *space, SpoolPlace place, int64_t change)
{
    const SpoolSpace *full = NULL;
    for (; space; space = space->parent) {
        int64_t limit = place == ON_DISK ? space->max_on_disk : space->max_in_memory;
        _Atomic int64_t *used = place == ON_DISK ? &space->on_disk : &space->in_memory;
        if (atomic_fetch_add(used, change) + change > limit && limit != NO_LIMIT)
            full = space;
    }
    return full;
}

static const char *directory_of(const SpoolSpace *space)
{
    while (space && !space->directory)
        space = space->parent;
    return space ? space->directory : g_get_tmp_dir();
}

static bool fail_from_errno(const Spool *spool, Fault **fault)
{
    const char *cause = g_strerror(errno);
    return fault_set(fault, FAULT_UNAVAILABLE, "cannot spool in %s: %s", directory_of(spool->space),
                     cause);
}

bool spool_space_check_size(const SpoolSpace *space, uint64_t size, Fault **fault)
{
    int64_t limit = space->max_on_disk;
    if (limit == NO_LIMIT || size <= (uint64_t)MAX(limit, MAX_IN_MEMORY))
        return true;
    fault_set(fault, FAULT_TOO_LARGE,
              "the body, with any rejects and returned rows, is larger than a pool's share of "
              "max_spool, %" PRId64 " bytes",
              limit);
    return fault_hint(fault, "send it in parts, or raise max_spool");
}

static bool write_at(Spool *spool, int64_t offset, Span bytes, Fault **fault)
{
    if (spool->space->is_one_request &&
        !spool_space_check_size(spool->space, (uint64_t)spool->space->on_disk + bytes.size, fault))
        return false;

    const SpoolSpace *full = add_usage(spool->space, ON_DISK, (int64_t)bytes.size);
    size_t done = 0;
    while (!full && done < bytes.size) {
        ssize_t count = TEMP_FAILURE_RETRY(
            pwrite(spool->file, bytes.data + done, bytes.size - done, offset + (off_t)done));
        if (count < 0)
            break;
        done += (size_t)count;
    }
    if (done == bytes.size)
        return true;

    add_usage(spool->space, ON_DISK, -(int64_t)bytes.size);
    if (!full)
        return fail_from_errno(spool, fault);
    fault_set(fault, FAULT_UNAVAILABLE, "the spool's %" PRId64 " bytes are all in use",
              (int64_t)full->max_on_disk);
    return fault_hint(fault, "send it again later, or raise max_spool");
}

static bool move_to_disk(Spool *spool, Fault **fault)
{
    g_autofree char *path = g_build_filename(directory_of(spool->space), "penstock-XXXXXX", NULL);
    spool->file = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (spool->file < 0)
        return fail_from_errno(spool, fault);
    unlink(path);
    if (!write_at(spool, 0, spool_in_memory(spool), fault)) {
        close(spool->file);
        return false;
    }
    add_usage(spool->space, IN_MEMORY, -spool->size);
    g_string_free(g_steal_pointer(&spool->memory), true);
    return true;
}

static bool append_in_memory(Spool *spool, Span bytes)
{
    if (spool->memory->len + bytes.size > MAX_IN_MEMORY)
        return false;
    if (add_usage(spool->space, IN_MEMORY, (int64_t)bytes.size)) {
        add_usage(spool->space, IN_MEMORY, -(int64_t)bytes.size);
        return false;
    }
    g_string_append_len(spool->memory, bytes.data, (gssize)bytes.size);
    return true;
}

Spool *spool_new(SpoolSpace *space)
{
    Spool *spool = g_new(Spool, 1);
    *spool = (Spool){ .space = space, .memory = g_string_new(NULL) };
    return spool;
}

void spool_free(Spool *spool)
{
    if (!spool)
        return;
    add_usage(spool->space, spool->memory ? IN_MEMORY : ON_DISK, -spool->size);
    if (spool->memory)
        g_string_free(spool->memory, true);
    else
        close(spool->file);
    g_free(spool);
}

bool spool_append(Spool *spool, Span bytes, Fault **fault)
{
    if (spool->memory && !append_in_memory(spool, bytes) && !move_to_disk(spool, fault))
        return false;
    if (!spool->memory && !write_at(spool, spool->size, bytes, fault))
        return false;
    spool->size += (int64_t)bytes.size;
    return true;
}

int64_t spool_size(const Spool *spool)
{
    return spool->size;
}

void spool_truncate(Spool *spool, int64_t size)
{
    add_usage(spool->space, spool->memory ? IN_MEMORY : ON_DISK, size - spool->size);
    spool->size = size;
    if (spool->memory)
        g_string_truncate(spool->memory, (gsize)size);
    else if (ftruncate(spool->file, size) != 0)
        g_debug("cannot shrink a spool file: %s", g_strerror(errno));
}

ssize_t spool_read(const Spool *spool, int64_t offset, char *buffer, size_t size, Fault **fault)
{
    size = MIN(size, (size_t)MAX(spool->size - offset, 0));
    if (spool->memory && size > 0) {
        memcpy(buffer, spool->memory->str + offset, size);
        return (ssize_t)size;
    }
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(
            pread(spool->file, buffer + done, size - done, offset + (off_t)done));
        if (count <= 0) {
            fail_from_errno(spool, fault);
            return -1;
        }
        done += (size_t)count;
    }
    return (ssize_t)size;
}

Span spool_in_memory(const Spool *spool)
{
    return spool->memory ? (Span){ spool->memory->str, spool->memory->len } : (Span){ NULL, 0 };
}
