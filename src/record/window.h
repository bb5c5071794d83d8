/*
 * A sliding window over the input. A format parses the bytes in it, and then either consumes some
 * or grows the window and parses again. Text is transcoded to UTF-8, but not validated, and has no
 * byte order mark.
 */
#pragma once

#include "src/record/reader.h"

typedef struct InputWindow InputWindow;

InputWindow *window_new(const Input *input, bool binary);
void window_free(InputWindow *window);

/* Fails with FAULT_BAD_REQUEST unless iconv knows the name. */
bool window_check_encoding(const char *encoding, Fault **fault);

/* The bytes are followed by a NUL, so scanners need no bounds check. Valid until the next fill. */
Span window_bytes(const InputWindow *window);

/* Whether the window holds all that is left. */
bool window_is_complete(const InputWindow *window);

/*
 * Fills the window to `size` bytes, or to the end of the input. A failure keeps the bytes read so
 * far and is returned again by the next call, so a caller that only looks ahead may ignore it.
 */
bool window_fill(InputWindow *window, size_t size, Fault **fault);

/* For a record that runs past the window: doubles it, within max_record. */
bool window_grow(InputWindow *window, Fault **fault);

/* As memory_budget_reserve, for a format that holds a record outside the window. */
bool window_reserve(InputWindow *window, size_t size, Fault **fault);

/* Fails with FAULT_TOO_LARGE if a record of this size, here, would pass max_record. */
bool window_check_size(const InputWindow *window, size_t size, Fault **fault);

/* Drops the window's first bytes. A last CR among them ends a line, if no LF follows it. */
void window_consume(InputWindow *window, size_t size);

/* Grows the window to hold the line that starts at `offset`; `*end` is where its LF is, if any. */
bool window_find_line_end(InputWindow *window, size_t offset, size_t *end, Fault **fault);

/* The line of a place in the window, from 1; 0 in binary input. */
int64_t window_line(const InputWindow *window, size_t offset);

/* Sets the fault's line to that of `offset`. Returns false. */
bool window_locate_fault(const InputWindow *window, size_t offset, Fault **fault);

/* Whether the input was converted to UTF-8 from another encoding. */
bool window_is_transcoded(const InputWindow *window);

int64_t window_position(const InputWindow *window);
