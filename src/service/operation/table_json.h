/* Tables and columns as replies describe them. Each adds members to the open JSON object. */
#pragma once

#include "pool/driver/table_facts.h"

void table_json_add_table(GString *json, const Dialect *dialect, const Table *table);
void table_json_add_extent(GString *json, const TableExtent *extent);

/* Of a query's result, which tells only names and types. */
void table_json_add_result(GString *json, const Dialect *dialect, const Column *columns,
                           guint count);

/* A result's names, where a second `id` is `id_2`, since a record cannot have a field twice. */
GStrv distinct_column_names(const Column *columns, guint count);

/* Reads the "kind" of a described column. TYPE_OTHER for a name that is not known. */
TypeKind type_kind_named(const char *name);
