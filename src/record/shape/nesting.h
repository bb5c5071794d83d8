/* Puts fields that were flattened back into the objects and arrays that they came from. */
#pragma once

#include "src/record/record.h"

/*
 * Appends these of the record's fields, which are in order, as one JSON object. An array has nulls
 * in the places of the elements that are left out before its last.
 */
void record_append_fields_json(GString *json, const Record *record, const guint *fields,
                               guint count);
