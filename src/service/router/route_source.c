/* The bytes of the part are not in one place: its records' frames lie among other tenants'. */
#include "src/service/router/route_source.h"

typedef struct {
    RecordSource source;
    const Split *split;
    const Chain *chain;
    char *digest;
    GString *head;
    GString *stop; /* may be empty */

    GArray *extents; /* of the chain; NULL until it is first read, which a worker does */
    guint latest;    /* the one that was read last, and where it starts among the chain's bytes */
    int64_t latest_start;
} RouteSource;

static int64_t examples_size(const RouteSource *self)
{
    return self->split->stored_examples ? spool_size(self->split->stored_examples) : 0;
}

static SourceSize part_size(const RecordSource *source)
{
    const RouteSource *self = (const RouteSource *)source;
    return (SourceSize){ (int64_t)(self->head->len + self->stop->len) + examples_size(self) +
                         self->chain->size };
}

static bool list_extents(RouteSource *self, Fault **fault)
{
    g_autoptr(GArray) extents = g_array_new(false, false, sizeof(SpoolExtent));

    if (!chained_spool_list(self->split->spool, self->chain, extents, fault))
        return false;
    self->extents = g_steal_pointer(&extents);
    return true;
}

static ssize_t read_from_chain(RouteSource *self, int64_t offset, char *buffer, size_t size,
                               Fault **fault)
{
    if (!self->extents && !list_extents(self, fault))
        return -1;
    const SpoolExtent *extents = (const SpoolExtent *)self->extents->data;
    while (offset < self->latest_start)
        self->latest_start -= extents[--self->latest].size;
    while (offset >= self->latest_start + extents[self->latest].size)
        self->latest_start += extents[self->latest++].size;

    SpoolExtent extent = extents[self->latest];
    int64_t inside = offset - self->latest_start;
    return spool_read(chained_spool_bytes(self->split->spool), extent.offset + inside, buffer,
                      MIN(size, (size_t)(extent.size - inside)), fault);
}

static ssize_t read_from_string(const GString *bytes, int64_t offset, char *buffer, size_t size)
{
    size = MIN(size, bytes->len - (size_t)offset);
    memcpy(buffer, bytes->str + offset, size);
    return (ssize_t)size;
}

/* Reads from one of the places that hold the bytes; 0 at their end. */
static ssize_t read_piece(RouteSource *self, int64_t offset, char *buffer, size_t size,
                          Fault **fault)
{
    if (offset < (int64_t)self->head->len)
        return read_from_string(self->head, offset, buffer, size);
    offset -= (int64_t)self->head->len;
    if (offset < examples_size(self))
        return spool_read(self->split->stored_examples, offset, buffer, size, fault);
    offset -= examples_size(self);
    if (offset < self->chain->size)
        return read_from_chain(self, offset, buffer, size, fault);
    return read_from_string(self->stop, offset - self->chain->size, buffer, size);
}

static ssize_t read_bytes(const RecordSource *source, int64_t offset, char *buffer, size_t size,
                          Fault **fault)
{
    size_t filled = 0;
    for (ssize_t count = 1; filled < size && count > 0; filled += (size_t)count) {
        count = read_piece((RouteSource *)source, offset + (int64_t)filled, buffer + filled,
                           size - filled, fault);
        if (count < 0)
            return -1;
    }
    return (ssize_t)filled;
}

static const char *part_digest(const RecordSource *source)
{
    return ((const RouteSource *)source)->digest;
}

static RecordCursor *open_examples(const RecordSource *source, Fault **fault G_GNUC_UNUSED)
{
    return example_set_open(((const RouteSource *)source)->split->examples);
}

/* Of all that decides which records the part has. Ledgers keep what is made of it. */
static char *make_digest(const Split *split, const DatabaseRoute *route)
{
    const char *database = split->admission->options.database;
    g_autofree char *pattern = g_ascii_strdown(database ? database : "*", -1);
    g_autofree char *text =
        g_strjoin(" ", split->body_digest ? split->body_digest : "", pattern, route->spelling,
                  split->request->options.database_field, NULL);
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

RecordSource *route_source_new(const Split *split, const DatabaseRoute *route)
{
    static const RecordSourceOps ops = { part_size, read_bytes, part_open_cursor, part_digest,
                                         open_examples };
    RouteSource *self = g_new(RouteSource, 1);

    *self = (RouteSource){ { &ops },           split,
                           &route->chain,      make_digest(split, route),
                           g_string_new(NULL), g_string_new(NULL) };
    part_append_head(self->head, self->digest, split->cursor->traits);
    /* So that its key stays open, and a repeat that gets further writes the rest. */
    if (split->stop) {
        g_autoptr(Fault) stop = fault_copy(split->stop);
        stop->code = fault_blame(stop) == BLAME_DATA ? stop->code : FAULT_BAD_VALUE;
        part_append_stop(self->stop, stop);
    }
    return &self->source;
}

void route_source_free(RecordSource *source)
{
    RouteSource *self = (RouteSource *)source;

    g_clear_pointer(&self->extents, g_array_unref);
    g_string_free(self->stop, true);
    g_string_free(self->head, true);
    g_free(self->digest);
    g_free(self);
}
