/* Asks Hive whether it would change the nested values of a query on their way to a client. */
#pragma once

#include "pool/driver/hive/hive.h"

static inline bool hive_is_nested(const Type *type)
{
    return type->kind == TYPE_JSON || g_str_equal(type->name, "uniontype");
}

/* `columns` are those of the query's result. */
bool hive_check_nested_result(Hive *hive, const char *query, const Column *columns, guint count,
                              Fault **fault);

/* Returns false. */
bool hive_refuse_nested(const char *column, const char *cause, Fault **fault);
