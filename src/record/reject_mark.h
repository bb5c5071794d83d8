/*
 * The member "$penstock" of a saved reject, which says what JSON cannot about a record of Avro or
 * Parquet, as in {"bytes":["photo"],"nested_bytes":true}. It is no field of the record.
 */
#pragma once

#include "src/core/json_scan.h"
#include "src/record/builder.h"

#define REJECT_MARK "$penstock"

/*
 * Adds the mark to an object that has been begun, unless it would say nothing. `has_nested_bytes`
 * says that nested strings may be bytes, as base64. `record` is NULL if no field is of bytes.
 */
void reject_mark_add(GString *json, const Record *record, bool has_nested_bytes);

static inline bool reject_mark_is(const JsonMember *member)
{
    return *member->name.text.data == '$' && member->value.kind == VALUE_OBJECT &&
           json_is_string(&member->name, REJECT_MARK);
}

/* Makes bytes again of the fields that the mark lists, unless they now hold something else. */
void reject_mark_restore_bytes(const JsonToken *mark, RecordBuilder *builder);

/* For a good record that was read from JSON. */
bool reject_mark_has_nested_bytes(const Record *record);
