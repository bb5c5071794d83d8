/* What the files that plan a copy's DDL share. All text is in the plan's arena. */
#pragma once

#include "src/pipeline/copy/schema/catalog.h"
#include "src/pipeline/copy/schema/schema.h"

/* A statement that the target may refuse. What it would have made is then listed as left out. */
typedef struct {
    CopyOmission object;
    const char *sql;     /* NULL if the refusal is known beforehand */
    const char *orphans; /* a query that must give no row; or NULL */
    char *refusal;
} SchemaStep;

struct TableDdl {
    GString *prepare; /* creates the table or adds its columns; may be empty */
    const char *primary_key;
    GArray *indexes; /* of SchemaStep; also defaults and checks that may be refused */
    GArray *keys;    /* likewise */
    const char *finish;
};

struct SchemaPlan {
    DatabaseCopy *copy;
    const SqlEngine *from;
    const SqlEngine *to;
    SchemaCatalog *source;
    SchemaCatalog *target;
    const char *source_schema;
    Arena *arena;
    GHashTable *tables;  /* the copy's, by name */
    GHashTable *names;   /* that the plan has given out, in lower case */
    GHashTable *created; /* the enums and sequences that it has planned, by SQL name */
    GHashTable *listed;  /* the omissions, as text */
    GHashTable *parents; /* names of the tables that a foreign key points at */
    GPtrArray *ddls;     /* of TableDdl */
    GArray *sequences;   /* of SchemaStep */
    GArray *views;       /* likewise */
    GArray *omissions;
    const char *search_path; /* that the statements need; or NULL */
};

typedef struct {
    const ColumnDescription *source;
    const CatalogColumn *catalog;
    const char *sql_name;
    const char *sql_type;
    const char *next_value; /* of its numbering; NULL if it is not known */
    bool is_numbered;       /* in the target */
} PlannedColumn;

/* One table, while it is planned. */
typedef struct {
    SchemaPlan *plan;
    const TableCopy *copy;
    const CatalogTable *source;
    const CatalogTable *target; /* empty if it is new */
    const char *sql_name;
    TableDdl *ddl;
    PlannedColumn *columns; /* as many as the source has */
    GString *elements;      /* between the parentheses of CREATE TABLE */
    GString *epilogue;      /* statements that follow it */
    bool keeps_statement;   /* the source's own CREATE TABLE will do */
} PlannedTable;

#define PLAN_TEXT(plan, ...) ARENA_TEXT((plan)->arena, __VA_ARGS__)

/* planner.c */
static inline bool plan_keeps_engine(const SchemaPlan *plan)
{
    return plan->from == plan->to;
}
const char *plan_name(const SchemaPlan *plan, const char *name);
const char *plan_qualified_name(const SchemaPlan *plan, const char *name);
/* `name`, cut short if the target needs that. */
const char *plan_fit_name(const SchemaPlan *plan, const char *name);
/* A name like it that nothing else in the schema has. A copy that is run again gets the same. */
const char *planned_table_unique_name(const PlannedTable *table, const char *name);
/* The source's own SQL, pointed at the target's schema. NULL if the catalog may have altered it. */
const char *plan_own_sql(const SchemaPlan *plan, const char *sql);

void plan_omit(SchemaPlan *plan, CopyOmission omission);
void planned_table_omit(const PlannedTable *table, const char *kind, const char *name,
                        const char *reason);
const char *plan_untranslated_reason(const SchemaPlan *plan, const char *sql);
GArray *schema_steps_new(void);
void planned_table_add_step(const PlannedTable *table, GArray *steps, const char *kind,
                            const char *name, const char *sql);
void planned_table_add_element(PlannedTable *table, const char *sql);
/* Ignores case if no name is exact. NULL if there is none. */
const PlannedColumn *planned_table_column(const PlannedTable *table, const char *name);

/* column_expression.c. Each gives the target's SQL, or NULL if it cannot be copied. */
const char *target_condition(const PlannedTable *table, const char *sql, const char *subject);
const char *target_default(const PlannedTable *table, const PlannedColumn *column, const char *sql);
const char *target_generation(const PlannedTable *table, const PlannedColumn *column);

/* column_type.c. Sets the column's sql_type. */
bool column_plan_type(PlannedTable *table, PlannedColumn *column, Fault **fault);
/* Whether MariaDB would keep it apart from the row, and index only its start. */
bool column_is_long(const PlannedColumn *column);

/* column_definition.c */
bool column_plan_numbering(PlannedTable *table, PlannedColumn *column, Fault **fault);
const char *column_definition(PlannedTable *table, const PlannedColumn *column);
const char *column_definition_for_adding(PlannedTable *table, const PlannedColumn *column);

/* table_definition.c. Both fill in `table->ddl`. */
bool table_plan_definition(PlannedTable *table, Fault **fault);
bool table_plan_new_columns(PlannedTable *table, Fault **fault);
/* MariaDB's JSON is text with such a check, and a new column of JSON has its own. */
bool check_only_marks_json(const PlannedTable *table, const CatalogCheck *check);

/* missing_parts.c. Needs only the table's `plan`, `copy`, `source` and `target`. */
void missing_parts_list(const PlannedTable *table);

/* indexes.c */
void indexes_plan_primary_key(PlannedTable *table);
void indexes_plan(PlannedTable *table);

/* foreign_keys.c */
bool foreign_keys_plan(PlannedTable *table, Fault **fault);
/* The column of another table's primary key that `column` points at; or NULL. */
const ColumnDescription *foreign_keys_find_parent(const PlannedTable *table, const char *column);
/* Whether a foreign key may point at this index's columns. */
bool foreign_keys_need_index(const PlannedTable *table, const CatalogIndex *index);
