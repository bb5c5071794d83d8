/*
 * Counts what an Expat parser allocates, and stops it at a limit. Expat keeps every distinct name
 * of a document until its end, and takes many times the size of a tag for its attributes.
 */
#pragma once

#include <expat.h>

typedef struct {
    size_t used;
    size_t limit; /* past it, the parser fails with XML_ERROR_NO_MEMORY */
} XmlMemory;

extern const XML_Memory_Handling_Suite xml_memory_suite;

/* Expat gives its allocator no argument, so call this on the thread before each call of Expat. */
void xml_memory_charge_to(XmlMemory *memory);
