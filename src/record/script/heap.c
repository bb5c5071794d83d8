#include "src/record/script/heap.h"

#include <stdint.h>

enum {
    MAX_IDLE_SIZE = 256 * 1024
};

/* Saved blocks that lie side by side. */
typedef struct {
    char *start;
    size_t size;
} HeapExtent;

struct Heap {
    Arena *current;
    GTree *live_blocks; /* address to size, until the heap is saved */
    Arena *saved;
    GArray *extents;
    GString *content; /* of each extent in turn */
};

static int compare_addresses(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

Heap *heap_new(void)
{
    Heap *heap = g_new(Heap, 1);
    *heap = (Heap){
        .current = arena_new(),
        .live_blocks = g_tree_new(compare_addresses),
        .extents = g_array_new(false, false, sizeof(HeapExtent)),
        .content = g_string_new(NULL),
    };
    return heap;
}

void heap_free(Heap *heap)
{
    arena_free(heap->current);
    g_clear_pointer(&heap->live_blocks, g_tree_unref);
    g_clear_pointer(&heap->saved, arena_free);
    g_array_unref(heap->extents);
    g_string_free(heap->content, true);
    g_free(heap);
}

static void *allocate_block(Heap *heap, size_t size)
{
    size_t used = arena_used(heap->current);
    void *block = arena_alloc(heap->current, size);

    if (heap->live_blocks)
        g_tree_insert(heap->live_blocks, block, GSIZE_TO_POINTER(arena_used(heap->current) - used));
    return block;
}

void *heap_resize(Heap *heap, void *block, size_t old_size, size_t size)
{
    void *moved = size > 0 ? allocate_block(heap, size) : NULL;

    if (block && moved)
        memcpy(moved, block, MIN(old_size, size));
    if (block && heap->live_blocks)
        g_tree_remove(heap->live_blocks, block);
    return moved;
}

Arena *heap_arena(const Heap *heap)
{
    return heap->current;
}

static gboolean save_block(void *block, void *size, void *data)
{
    Heap *heap = data;
    GArray *extents = heap->extents;
    HeapExtent extent = { block, GPOINTER_TO_SIZE(size) };
    HeapExtent *last = extents->len ? &g_array_index(extents, HeapExtent, extents->len - 1) : NULL;

    g_string_append_len(heap->content, extent.start, (gssize)extent.size);
    if (last && last->start + last->size == extent.start)
        last->size += extent.size;
    else
        g_array_append_val(extents, extent);
    return false;
}

void heap_save(Heap *heap)
{
    g_tree_foreach(heap->live_blocks, save_block, heap);
    g_clear_pointer(&heap->live_blocks, g_tree_unref);
    heap->saved = heap->current;
    heap->current = arena_new();
}

void heap_restore(Heap *heap)
{
    const char *content = heap->content->str;

    for (guint i = 0; i < heap->extents->len; i++) {
        const HeapExtent *extent = &g_array_index(heap->extents, HeapExtent, i);
        memcpy(extent->start, content, extent->size);
        content += extent->size;
    }
    if (arena_used(heap->current) <= MAX_IDLE_SIZE) {
        arena_clear(heap->current);
        return;
    }
    arena_free(heap->current);
    heap->current = arena_new();
}
