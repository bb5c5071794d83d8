/* What a reply says of a table or of a query's result, read once into typed fields. */
#pragma once

#include "pool/driver/table.h"
#include "src/pipeline/reply.h"

typedef struct {
    const char *name;
    const char *sql_name;
    const char *sql_select; /* what a SELECT names in its place; or NULL */
    const char *portable_type;
    Type type; /* only its name, kind, digits, lengths, labels, element and some subkinds */
    bool not_null;
    bool generated;
} ColumnDescription;

/* Text that the reply lacks is NULL. Lists end in NULL, and may be empty. */
typedef struct {
    Reply *reply; /* owns the text */
    const char *catalog;
    const char *schema;
    const char *name;
    const char *sql_name;
    const char *tenant; /* of a ledger: the name that its database has in it */
    ColumnDescription *columns;
    size_t column_count;
    GStrv primary_key;
    GStrv parents;     /* names of the tables that its foreign keys point at */
    GStrv descendants; /* SQL names of its partitions and of the tables that inherit from it */
    bool is_view;
    bool is_ledger;
    bool is_partitioned;
    bool nontransactional;
    bool hides_rows;
} TableDescription;

/* NULL if the reply is. */
TableDescription *table_description_new(Reply *taken);
void table_description_free(TableDescription *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TableDescription, table_description_free)

/* The names in a listing of tables, for g_strfreev. */
GStrv table_names_read(const Reply *reply);
