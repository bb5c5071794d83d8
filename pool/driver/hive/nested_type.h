/* The types of arrays, maps and structs. */
#pragma once

#include "pool/driver/table.h"

/* In Hive's text files the bytes from 1 to 8 separate the levels, and a map takes two. */
enum {
    FIRST_SEPARATOR = 2,
    LAST_SEPARATOR = 8,
};

typedef enum {
    NESTED_SCALAR,
    NESTED_ARRAY,
    NESTED_MAP,
    NESTED_STRUCT,
} NestedKind;

typedef struct {
    NestedKind kind;
    char *field_name; /* within a struct */
    Type scalar;
    GPtrArray *parts; /* the element, the key and the value, or the fields */
} NestedType;

/* From a name such as map<int,array<date>>. NULL if Penstock cannot write all that it may hold. */
NestedType *nested_type_parse(const char *name, bool is_spark);
void nested_type_free(NestedType *type);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NestedType, nested_type_free)

static inline const NestedType *nested_type_part(const NestedType *type, guint position)
{
    return type->parts->pdata[position];
}

/* Which parts are given as strings, whatever their types. */
typedef enum {
    STRINGS_NONE,
    STRINGS_KEYS,    /* of maps */
    STRINGS_SCALARS, /* all but binary ones */
} NestedStrings;

void nested_type_append(GString *sql, const NestedType *type, NestedStrings strings);
