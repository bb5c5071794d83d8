/*
 * Recognises the trigger that most tables have, which sets a column such as updated_at to the time.
 * It reads nothing, so it cannot tell whether rows are sent together, or in what order.
 */
#pragma once

#include "pool/driver/dialect.h"

/*
 * Whether the body of a BEFORE trigger on each row does only that. `on_insert`: an insert fires it,
 * so its columns are marked. The table must have its columns and keys.
 */
bool clock_trigger_read(Table *table, Syntax syntax, const char *body, bool on_insert);

/* The same for a trigger that is known to set just this column. */
bool clock_trigger_add_column(Table *table, const char *name, bool on_insert);
