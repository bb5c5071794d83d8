/*
 * SQLite's values as cells, for its own driver and for ODBC. One that does not fit its column's
 * `declared` kind, which SQLite allows, has the kind that it is stored as.
 */
#pragma once

#include "pool/driver/change.h"

/* A NUL must follow the text. If it is not UTF-8, it is bytes. */
Cell sqlite_text_cell(Span text, TypeKind declared);
Cell sqlite_integer_cell(int64_t number, TypeKind declared, NumberText *room);
Cell sqlite_real_cell(double number, TypeKind declared, NumberText *room);
