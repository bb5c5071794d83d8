/* Where a stream's header, with any title above it, ends and its records begin. */
#pragma once

#include "src/pipeline/session.h"

/* The folded names of the table's columns; NULL if unknown, or if a header need not name them. */
GHashTable *preamble_expected_fields(const SessionRequest *write);

/* The line where the first record starts; 0 if more of the stream is needed to tell, or -1. */
int64_t preamble_first_record(Span text, const InputOptions *options, GHashTable *expected_fields,
                              bool text_is_all, Fault **fault);

/*
 * Whether one of the first lines has names in common with the last line of `header`: half of the
 * shorter line's, or with `is_strict` more than half.
 */
bool preamble_has_header_like(Span text, const char *header, const InputOptions *options,
                              bool is_strict);

int64_t count_lines(Span text);

/* Of that many leading lines, or of the whole text if it has fewer. */
size_t size_of_lines(Span text, int64_t lines);
