/* Input for which neither the request nor the pool gives a format, and which may not be JSON. */
#pragma once

#include "src/record/format.h"

/* Whether it is a whole file whose name ends in .txt, as Excel's files with tabs do. */
bool unstated_format_may_have_tabs(const InputOptions *options);

/* For such a file: whether its first line has a tab, and starts no JSON. */
bool unstated_format_has_tabs(InputWindow *window);

/* For the fault of a first record that was read as JSON, and whose text starts no JSON either. */
void unstated_format_hint(Span text, Fault **fault);
