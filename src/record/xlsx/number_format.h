/* What a cell's number format says about its value. Only the format tells a date from a number. */
#pragma once

#include "src/record/xlsx/serial.h"

typedef struct {
    SerialKind serial;
    /* The digits before and after the point that a format of only zeros always shows; else 0. */
    uint8_t whole_digits;
    uint8_t decimals;
} NumberFormat;

NumberFormat number_format_parse(const char *code);

/* A format that a workbook may use without spelling it out. */
NumberFormat number_format_built_in(guint id);
