/* One route's records, as the source of its child request. One thread at a time. */
#pragma once

#include "src/service/router/split.h"

/* Borrows both. */
RecordSource *route_source_new(const Split *split, const DatabaseRoute *route);
void route_source_free(RecordSource *source);
