#include "src/core/arena.h"

#include <stdint.h>

enum {
    BLOCK_SIZE = 32 * 1024,
    /* Larger slices get memory of their own, so that one huge value is not kept for good. */
    MAX_SHARED_SLICE = BLOCK_SIZE / 4,
};

struct Arena {
    GPtrArray *blocks;
    GPtrArray *large_slices;
    guint blocks_in_use;
    char *next;
    size_t available;
    size_t used;
};

Arena *arena_new(void)
{
    Arena *arena = g_new0(Arena, 1);
    arena->blocks = g_ptr_array_new_with_free_func(g_free);
    arena->large_slices = g_ptr_array_new_with_free_func(g_free);
    return arena;
}

void arena_free(Arena *arena)
{
    g_ptr_array_unref(arena->blocks);
    g_ptr_array_unref(arena->large_slices);
    g_free(arena);
}

/* Not inlined, so that the usual case need not save registers for it. */
G_GNUC_NO_INLINE static void *alloc_in_new_memory(Arena *arena, size_t size)
{
    if (size > MAX_SHARED_SLICE) {
        void *slice = g_malloc(size);
        g_ptr_array_add(arena->large_slices, slice);
        return slice;
    }
    if (arena->blocks_in_use == arena->blocks->len)
        g_ptr_array_add(arena->blocks, g_malloc(BLOCK_SIZE));
    char *block = arena->blocks->pdata[arena->blocks_in_use++];
    arena->next = block + size;
    arena->available = BLOCK_SIZE - size;
    return block;
}

void *arena_alloc(Arena *arena, size_t size)
{
    size = (MAX(size, 1) + sizeof(uint64_t) - 1) & ~(sizeof(uint64_t) - 1);
    arena->used += size;
    if (size > arena->available)
        return alloc_in_new_memory(arena, size);
    void *slice = arena->next;
    arena->next += size;
    arena->available -= size;
    return slice;
}

Span arena_copy(Arena *arena, Span bytes)
{
    char *copy = arena_alloc(arena, bytes.size + 1);
    if (bytes.size > 0)
        memcpy(copy, bytes.data, bytes.size);
    copy[bytes.size] = '\0';
    return (Span){ copy, bytes.size };
}

Span arena_printf(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return arena_copy(arena, span_of(text));
}

size_t arena_used(const Arena *arena)
{
    return arena->used;
}

void arena_clear(Arena *arena)
{
    g_ptr_array_set_size(arena->large_slices, 0);
    arena->blocks_in_use = 0;
    arena->available = 0;
    arena->used = 0;
}
