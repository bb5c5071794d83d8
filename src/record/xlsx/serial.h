/* A sheet's dates and times are serial numbers: days since 1900 or 1904, to the millisecond. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "src/core/span.h"

/* What a number format shows of a serial number. */
typedef enum {
    SERIAL_NONE,
    SERIAL_DATE,
    SERIAL_TIME,
    SERIAL_TIMESTAMP,
    SERIAL_INSTANT, /* a timestamp that is marked as UTC */
    SERIAL_DURATION,
} SerialKind;

typedef struct {
    SerialKind kind;
    int64_t milliseconds; /* since the start of day 0 of 1900's system */
} Serial;

/* Reads a date or time in ISO 8601. False unless every spreadsheet would hold it exactly. */
bool serial_from_text(Span text, Serial *serial);
void serial_append_number(GString *text, Serial serial);

/*
 * Appends ISO 8601, with any part of the value that its format hides. The two days that exist only
 * in spreadsheets are 1900-01-00 and 1900-02-29. False if it is outside the years 1 to 9999.
 */
bool serial_append_text(GString *text, double days, SerialKind kind, bool counts_from_1904);

/* Rounds the seconds of ISO 8601 text from `start` on, if they end in a double's noise. */
void serial_round_text(GString *text, size_t start);
