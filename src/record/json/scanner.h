/* Scans JSON at the start of a window, which grows as far as the scan needs. */
#pragma once

#include "src/core/json_scan.h"
#include "src/record/input_limits.h"
#include "src/record/window.h"

/* The last three point into the window, at what the last scan found. */
typedef struct {
    InputWindow *window;
    const InputLimits *limits;
    int max_depth;
    JsonCursor cursor;
    JsonToken value;
    JsonMembers members;
} JsonScanner;

typedef void ScanFunction(JsonScanner *scanner);

static inline size_t scanner_offset(const JsonScanner *scanner)
{
    return (size_t)(scanner->cursor.at - window_bytes(scanner->window).data);
}

/* Whether more of the input could change what the last scan found. */
static inline bool scanner_needs_more(const JsonScanner *scanner)
{
    return scanner->cursor.at == scanner->cursor.end && !window_is_complete(scanner->window);
}

/* Grows the window until the scan is decided, or it has `limit` bytes. Bad syntax is no failure. */
bool scanner_scan(JsonScanner *scanner, ScanFunction *scan, size_t limit, Fault **fault);

/* Scans, and fails unless the text is valid. */
bool scanner_scan_valid(JsonScanner *scanner, ScanFunction *scan, Fault **fault);

void scan_value(JsonScanner *scanner);

/* For a cursor that has failed. Returns false. */
bool scanner_fail_for_syntax(const JsonScanner *scanner, Fault **fault);

bool scanner_skip_space(JsonScanner *scanner, Fault **fault);

/* Consumes the comma, and the space after it, that the window must start with. */
bool scanner_pass_comma(JsonScanner *scanner, char closer, Fault **fault);
