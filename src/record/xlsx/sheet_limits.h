/* What a sheet can hold. */
#pragma once

enum {
    SHEET_MAX_ROWS = 1048576,
    SHEET_MAX_COLUMNS = 16384,
    SHEET_MAX_CELL_LENGTH = 32767, /* in UTF-16 units */
    SHEET_MAX_DECIMALS = 30,       /* of a number format */
    SHEET_DIGITS = 15,             /* that are kept of a number */
};
