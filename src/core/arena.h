/* Memory that is handed out in slices and taken back all at once. One thread at a time. */
#pragma once

#include <glib.h>

#include "src/core/span.h"

typedef struct Arena Arena;

Arena *arena_new(void);
void arena_free(Arena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arena, arena_free)

/* Uninitialised, aligned for pointers and 64-bit numbers, and never NULL. */
void *arena_alloc(Arena *arena, size_t size);

/* The result of each ends in a NUL that its size leaves out. */
Span arena_copy(Arena *arena, Span bytes);
Span arena_printf(Arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);

size_t arena_used(const Arena *arena);

/* Ends the life of every slice, and keeps the ordinary blocks for reuse. */
void arena_clear(Arena *arena);
