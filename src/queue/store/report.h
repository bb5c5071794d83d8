/* Finds entries, for the steps that show, retry and drop them. */
#pragma once

#include "src/queue/store/rows.h"

/* The id in the database for one that a client gives. Fails with FAULT_NOT_FOUND. */
int64_t report_parse_id(Store *store, const char *id);

/* Fails with FAULT_NOT_FOUND too. Returns false if the entry's row is damaged or gone. */
bool report_read(Store *store, int64_t id, Arena *arena, EntryReport *report);

/* Of int64_t: the first ids that match and lie after `after`. */
GArray *report_select(Store *store, const EntryFilter *filter, int64_t after, guint limit);
