/* Which column a field goes to, by `map` and translate_field_names. For writes and DDL alike. */
#pragma once

#include "src/record/shape/field_tree.h"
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

/* Why a field would have a column. Of two fields, the one with the later reason gets it. */
typedef enum {
    CLAIM_UNDER_NULL,
    CLAIM_LOOSE, /* it is flattened, or its name has a hyphen, dot or @ that the column's lacks */
    CLAIM_BY_NAME,
    CLAIM_MAPPED,
    CLAIM_SET,
} ColumnClaim;

typedef struct {
    int position; /* in the columns; or NAME_UNKNOWN or NAME_AMBIGUOUS */
    ColumnClaim claim;
    const char *name; /* that was looked for */
} ColumnMatch;

/* `node` is the field's in its shape, or NULL. A pair's position is as a column's. */
ColumnMatch field_map_find_column(const FieldMap *map, NameIndex *columns, const char *field,
                                  const FieldNode *node);
int field_map_find_pair(const FieldMap *map, const char *field, const FieldNode *node);

/* The same for an option such as `keys`, which may name a column or a field that goes to it. */
int field_map_find_named(const FieldMap *map, NameIndex *columns, const char *name);

/* The names to look for in a header, as source_open takes them. `table` may be NULL. */
GHashTable *field_map_expected_fields(const FieldMap *map, const Table *table);

/* Borrows the shape's names. */
NameIndex *shape_index(const Shape *shape);

/* The field that an option names, as name_index_find gives it. `names` is the shape's index. */
int shape_find_field(const Shape *shape, NameIndex *names, const char *path);
