/* Text in a workbook's XML, where _xHHHH_ stands for a UTF-16 unit that XML cannot hold. */
#pragma once

#include <glib.h>

#include "src/core/span.h"

/* `text` is valid UTF-8. With `escapes_first`, its first character is escaped whatever it is. */
void xlsx_append_escaped(GString *xml, Span text, bool escapes_first);

/* Decodes the escapes from `start` on, in place. Returns whether there were any. */
bool xlsx_unescape(GString *text, size_t start);
