/*
 * Memory that can be put back as it once was. All of a Lua state lives in one heap, so restoring
 * the heap undoes whatever a script has done. Nothing is reused between restores.
 */
#pragma once

#include "src/core/arena.h"

typedef struct Heap Heap;

Heap *heap_new(void);
void heap_free(Heap *heap);

/* As realloc, and as free if `size` is 0. */
void *heap_resize(Heap *heap, void *block, size_t old_size, size_t size);

/* For data that never changes once it is written, and lasts as long as a block made now would. */
Arena *heap_arena(const Heap *heap);

/* Call it once. */
void heap_save(Heap *heap);

/* Gives the saved blocks their saved content, and drops all that was allocated since. */
void heap_restore(Heap *heap);
