#include "src/record/chunk.h"

#include <stdatomic.h>

#include "src/core/text.h"
#include "src/record/input_limits.h"

struct Chunk {
    Arena *arena;
    int64_t number; /* 0 until it is asked for */
    Record *records;
    size_t count;
    size_t capacity;
    size_t fault_bytes;
    const Shape *latest_shape;
    const Shape *previous_shape; /* under a script, its input and its output take turns */
    guint shape_count;
    GHashTable *shapes; /* by signature; NULL until there are two, which is rare */
};

Chunk *chunk_new(void)
{
    Chunk *chunk = g_new0(Chunk, 1);
    chunk->arena = arena_new();
    return chunk;
}

void chunk_clear(Chunk *chunk)
{
    for (size_t i = 0; chunk->fault_bytes > 0 && i < chunk->count; i++)
        fault_free((Fault *)chunk->records[i].fault);
    g_clear_pointer(&chunk->shapes, g_hash_table_unref);
    arena_clear(chunk->arena);
    *chunk =
        (Chunk){ .arena = chunk->arena, .records = chunk->records, .capacity = chunk->capacity };
}

void chunk_free(Chunk *chunk)
{
    if (!chunk)
        return;
    chunk_clear(chunk);
    arena_free(chunk->arena);
    g_free(chunk->records);
    g_free(chunk);
}

const Record *chunk_records(const Chunk *chunk, size_t *count)
{
    *count = chunk->count;
    return chunk->records;
}

Arena *chunk_arena(Chunk *chunk)
{
    return chunk->arena;
}

int64_t chunk_number(Chunk *chunk)
{
    static _Atomic int64_t latest;
    if (chunk->number == 0)
        chunk->number = ++latest;
    return chunk->number;
}

size_t chunk_bytes(const Chunk *chunk)
{
    return arena_used(chunk->arena) + chunk->count * sizeof(Record) + chunk->fault_bytes;
}

void chunk_add(Chunk *chunk, const Record *record, Fault *fault)
{
    if (chunk->count == chunk->capacity) {
        chunk->capacity = MAX(chunk->capacity * 2, 4);
        chunk->records = g_renew(Record, chunk->records, chunk->capacity);
    }
    chunk->records[chunk->count] = *record;
    chunk->records[chunk->count++].fault = fault;
    if (fault)
        chunk->fault_bytes += sizeof *fault + strlen(fault->message);
}

void chunk_truncate(Chunk *chunk, size_t count)
{
    chunk->count = count;
}

void chunk_replace_fault(Chunk *chunk, size_t index, Fault *fault)
{
    Record *record = &chunk->records[index];
    fault_free((Fault *)record->fault);
    fault->record = record->number;
    fault->line = record->line;
    record->fault = fault;
}

/* Names are short, so a call to memcmp would cost more than the comparison itself. */
static inline bool bytes_equal(const char *a, const char *b, size_t size)
{
    enum {
        WORD = sizeof(uint32_t)
    };
    if (size < WORD)
        return size == 0 ||
               (a[0] == b[0] && a[size / 2] == b[size / 2] && a[size - 1] == b[size - 1]);
    for (size_t at = 0; at < size - WORD; at += WORD) {
        if (memcmp(a + at, b + at, WORD) != 0)
            return false;
    }
    return memcmp(a + size - WORD, b + size - WORD, WORD) == 0;
}

/* A signature is the shape's names, each with its NUL. */
static bool shape_has_names(const Shape *shape, const Span *names, guint count)
{
    if (shape->count != count)
        return false;
    for (guint i = 0; i < count; i++) {
        size_t size = (size_t)(shape->names[i + 1] - shape->names[i]) - 1;
        if (size != names[i].size || !bytes_equal(shape->names[i], names[i].data, size))
            return false;
    }
    return true;
}

static const char *repeated_name(const char *const *names, guint count)
{
    enum {
        MAX_PAIRWISE = 24
    };
    g_autoptr(GHashTable) seen =
        count > MAX_PAIRWISE ? g_hash_table_new(g_str_hash, g_str_equal) : NULL;
    for (guint i = 0; i < count; i++) {
        if (seen && !g_hash_table_add(seen, (char *)names[i]))
            return names[i];
        for (guint j = 0; !seen && j < i; j++) {
            if (g_str_equal(names[i], names[j]))
                return names[i];
        }
    }
    return NULL;
}

static const Shape *add_shape(Chunk *chunk, Span signature, guint count, Fault **fault)
{
    signature = arena_copy(chunk->arena, signature);
    /* The extra pointer marks the end of the last name. */
    const char **names = arena_alloc(chunk->arena, (count + 1) * sizeof *names);
    names[0] = signature.data;
    for (guint i = 0; i < count; i++)
        names[i + 1] = names[i] + strlen(names[i]) + 1;

    const char *repeated = repeated_name(names, count);
    if (repeated) {
        fault_set(fault, FAULT_BAD_INPUT, "the field %s is given twice", QUOTED(repeated));
        return NULL;
    }
    Shape *shape = arena_alloc(chunk->arena, sizeof *shape);
    *shape = (Shape){ count, names, signature, chunk->shape_count++ };
    if (chunk->shapes)
        g_hash_table_add(chunk->shapes, &shape->signature);
    return shape;
}

static const Shape *find_shape(Chunk *chunk, Span signature)
{
    if (!chunk->latest_shape)
        return NULL;
    if (!chunk->shapes) {
        chunk->shapes = span_table_new();
        g_hash_table_add(chunk->shapes, (Span *)&chunk->latest_shape->signature);
    }
    const char *found = g_hash_table_lookup(chunk->shapes, &signature);
    return found ? (const Shape *)(found - offsetof(Shape, signature)) : NULL;
}

static const Shape *make_latest(Chunk *chunk, const Shape *shape)
{
    chunk->previous_shape = chunk->latest_shape;
    chunk->latest_shape = shape;
    return shape;
}

const Shape *chunk_shape(Chunk *chunk, const Span *names, guint count, Fault **fault)
{
    if (chunk->latest_shape && shape_has_names(chunk->latest_shape, names, count))
        return chunk->latest_shape;
    if (chunk->previous_shape && shape_has_names(chunk->previous_shape, names, count))
        return make_latest(chunk, chunk->previous_shape);

    g_autoptr(GString) joined = g_string_sized_new(256);
    for (guint i = 0; i < count; i++) {
        if (memchr(names[i].data, '\0', names[i].size)) {
            fault_set(fault, FAULT_BAD_INPUT, "the field name %s holds a NUL",
                      excerpt(names[i]).text);
            return NULL;
        }
        if (joined->len + names[i].size > MAX_NAMES_SIZE) {
            fault_set(fault, FAULT_BAD_INPUT, "the names of the fields are over %d bytes together",
                      MAX_NAMES_SIZE);
            return NULL;
        }
        g_string_append_len(joined, names[i].data, (gssize)names[i].size);
        g_string_append_c(joined, '\0');
    }
    Span signature = { joined->str, joined->len };
    const Shape *shape = find_shape(chunk, signature);
    if (!shape)
        shape = add_shape(chunk, signature, count, fault);
    return shape ? make_latest(chunk, shape) : NULL;
}
