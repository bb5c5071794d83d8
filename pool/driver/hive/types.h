/* Hive's types and dialects, and its spelling of values. */
#pragma once

#include "pool/driver/dialect.h"

extern const Dialect hive_dialect, spark_dialect;

/* From a name such as decimal(9,2). A nested type is TYPE_JSON, and an unknown one TYPE_OTHER. */
Type hive_type_named(const char *name, bool is_spark);

/* A timestamp without zeros at the end of its fraction, and without a bare point. */
Span hive_trim_timestamp(Span text);

/* Java's old calendar, which both servers use for files, lacks ten days of October 1582. */
bool hive_is_skipped_day(Span date_or_timestamp);

/* ORC gives back a time within the last second of 1969 as one of the next second. */
bool hive_is_moved_by_orc(Span timestamp);
