/* Gives the tables that a copy creates their definitions, and lists what it cannot copy. */
#pragma once

#include "src/pipeline/copy/internal.h"

/* plan.c. Works out every statement, and sets the `ddl` of each table that needs one. */
bool schema_plan(DatabaseCopy *copy, Fault **fault);
void schema_plan_free(SchemaPlan *plan);

/* Whether the table is new, or an earlier copy has created it and not finished. */
bool schema_creates_table(const TableCopy *table);
/* Whether it is such a table, and has no rows and no keys yet. */
bool schema_table_is_bare(const TableCopy *table);

/* apply.c. The steps come in this order. All but the first accept a table without `ddl`. */
bool schema_prepare_table(DatabaseCopy *copy, const TableCopy *table, Fault **fault);
/* Those that number no column. */
bool schema_create_sequences(DatabaseCopy *copy, Fault **fault);
/* In the transaction of its rows, so that a table with rows always has its primary key. */
bool schema_add_primary_key(DatabaseCopy *copy, const TableCopy *table, Fault **fault);
bool schema_build_indexes(DatabaseCopy *copy, const TableCopy *table, Fault **fault);
/* Adds foreign keys and views, and marks as finished each table that has all its parts. */
bool schema_finish(DatabaseCopy *copy, Fault **fault);
/* Fails if the target has refused a part of a table. */
bool schema_check_refusals(const DatabaseCopy *copy, Fault **fault);

/* Tells of all those statements, and runs none. */
void schema_report_statements(const DatabaseCopy *copy);
void schema_report_omissions(const DatabaseCopy *copy);
