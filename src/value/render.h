/* Prints cells for users, in forms that convert_value reads back as the same cells. */
#pragma once

#include "src/value/convert.h"

/* Numbers keep every digit, instants end in Z, and arrays and JSON columns are nested. */
void render_json(GString *json, const Type *type, Cell cell, BinaryFormat binary_format);

/* The same without JSON's quoting, for a cell that is not NULL. */
void render_text(GString *text, const Type *type, Cell cell, BinaryFormat binary_format);
