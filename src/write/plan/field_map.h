/* Which column a field goes to, by `map` and translate_field_names. For writes and DDL alike. */
#pragma once

#include "src/write/options.h"
#include "src/write/plan/name_index.h"

typedef struct {
    const WriteOptions *options;
    GStrv pairs;       /* field, column, field, column...; NULL without a map */
    NameIndex *fields; /* a position in it is a pair's */
} FieldMap;

/* Borrows the options. Must be cleared even if it fails. */
bool field_map_init(FieldMap *map, const WriteOptions *options, Fault **fault);
void field_map_clear(FieldMap *map);

/* Finds a name exactly or loosely, as translate_field_names says. */
int field_map_match(const FieldMap *map, NameIndex *names, const char *name);

/*
 * A field's column: a position in `columns`, NAME_UNKNOWN or NAME_AMBIGUOUS. `*mapped_to` is the
 * name that `map` gives it, or NULL.
 */
int field_map_find(const FieldMap *map, NameIndex *columns, const char *field,
                   const char **mapped_to);

/* The same for an option such as `keys`, which may name a column or a field that goes to it. */
int field_map_find_named(const FieldMap *map, NameIndex *columns, const char *name);

/* The names to look for in a header, as source_open takes them. `table` may be NULL. */
GHashTable *field_map_expected_fields(const FieldMap *map, const Table *table);
