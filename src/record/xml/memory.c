#include "src/record/xml/memory.h"

#include <malloc.h>

static _Thread_local XmlMemory *current;

void xml_memory_charge_to(XmlMemory *memory)
{
    current = memory;
}

static void *reallocate(void *block, size_t size)
{
    size_t others = current->used - malloc_usable_size(block);

    if (size > current->limit || others > current->limit - size)
        return NULL;
    void *moved = realloc(block, size ? size : 1);
    if (moved)
        current->used = others + malloc_usable_size(moved);
    return moved;
}

static void *allocate(size_t size)
{
    return reallocate(NULL, size);
}

static void release(void *block)
{
    current->used -= malloc_usable_size(block);
    free(block);
}

const XML_Memory_Handling_Suite xml_memory_suite = { allocate, reallocate, release };
