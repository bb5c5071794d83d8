/* The JSON that stands for a record of Avro or Parquet, which has no text of its own. */
#pragma once

#include "src/record/format.h"

/* Bytes become \x and hexadecimal, which a binary column takes under any binary_format. */
void binary_source_append_value(GString *json, Value value);

/*
 * A bad record loses its values, so it keeps them as its source. Its fault comes first and is not
 * valid JSON, so that what is shown of a bad value is never stored. `json` is only for room.
 */
void binary_source_keep(RecordBuilder *builder, GString *json);

/* Says in the source, an object from inside an Avro record, that its strings may be bytes. */
void binary_source_mark_as_nested(RecordBuilder *builder, GString *json);

/* A Format's append_resendable. */
void binary_source_append(const ReaderContext *context, const Record *record, GString *text);
