/* Arrays, maps and structs: their types, and their values as each server can parse them. */
#pragma once

#include "pool/driver/hive/hive.h"

typedef struct NestedType NestedType;

/* From a name such as map<int,array<date>>. NULL if Penstock cannot write all that it may hold. */
NestedType *nested_type_parse(const char *name, bool is_spark);
void nested_type_free(NestedType *type);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NestedType, nested_type_free)

/* With `as_text`, each part that is neither nested nor binary is a string. */
void nested_type_append(GString *sql, const NestedType *type, bool as_text);

/*
 * Appends a JSON document: for Spark as JSON of the type `as_text`, and for Hive as in its text
 * files. False if the document does not fit the type exactly.
 */
bool nested_value_append(const Hive *hive, GString *text, const NestedType *type, Span document);
