/*
 * A window that slides over the input. A format parses what the window holds, and either takes
 * some of it, or asks for more and parses again. Text arrives as UTF-8, not yet validated, and
 * without a byte order mark.
 */
#pragma once

#include "src/record/reader.h"

typedef struct Source Source;

Source *source_new(const Input *input, bool binary);
void source_free(Source *source);

/* Fails with FAULT_BAD_REQUEST unless iconv knows the name. */
bool encoding_check(const char *encoding, Fault **fault);

/* Followed by a NUL, at which scanners stop unaided. Valid until the next fill. */
Span source_window(const Source *source);

/* Whether the window holds all that is left. */
bool source_is_complete(const Source *source);

/* Makes the window at least this large, or complete. A failure keeps what came before it, and
 * is repeated by the next call that needs more, so a mere look ahead may ignore it. */
bool source_fill(Source *source, size_t size, Fault **fault);

/* For a record that runs past the window: doubles it, within max_record. */
bool source_grow(Source *source, Fault **fault);

/* As room_reserve, for a format that holds a record outside the window. */
bool source_reserve(Source *source, size_t size, Fault **fault);

/* Fails with FAULT_TOO_LARGE if a record of this size, here, would pass max_record. */
bool source_check_size(const Source *source, size_t size, Fault **fault);

/* Drops the window's first bytes. A last CR among them ends a line, if no LF follows it. */
void source_take(Source *source, size_t size);

/* Grows the window to hold the line that starts at `offset`; `*end` is where its LF is, if any. */
bool source_find_line_end(Source *source, size_t offset, size_t *end, Fault **fault);

/* The line of a place in the window, from 1; 0 in binary input. */
int64_t source_line(const Source *source, size_t offset);

/* Gives the fault that line. Returns false. */
bool source_locate(const Source *source, size_t offset, Fault **fault);

/* Whether the input is UTF-8 only because it has been converted. */
bool source_is_converted(const Source *source);

int64_t source_position(const Source *source);
