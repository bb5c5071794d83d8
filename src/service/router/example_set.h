/*
 * The few records of a body that show how it spells dates and numbers. They are looked for only as
 * far as some tenant needs them, and once for all tenants. Any thread.
 */
#pragma once

#include "src/write/plan/convention_set.h"

typedef struct ExampleSet ExampleSet;

/* Borrows it all. */
ExampleSet *example_set_new(const WriteRequest *request, const Shaping *shaping,
                            LookAheadOpener *open, void *context);
void example_set_free(ExampleSet *examples);

RecordCursor *example_set_open(ExampleSet *examples);

/* Reads the body to its end. The result holds frames of a part, and changes no more. */
const Spool *example_set_find_all(ExampleSet *examples, Fault **fault);
