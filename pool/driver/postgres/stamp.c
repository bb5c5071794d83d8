/*
 * A table's stamp is a sum of hashes of where its catalog rows are and who wrote them, which any
 * change to one alters. It covers every row that a description reads, except those of other tables
 * that pg_check_references does. It is read for each transaction, so a table's query has only the
 * parts that apply to it.
 */
#include <inttypes.h>

#include "pool/driver/dialect_postgres.h"
#include "pool/driver/postgres/catalog.h"
#include "pool/driver/postgres/run.h"
#include "pool/driver/postgres/transaction.h"

/* clang-format off */
#define VERSIONS(extra, rows)                                                                      \
    "(SELECT coalesce(sum(hashtext(concat(v.xmin, v.ctid" extra "))), 0) FROM " rows ")"

/* $2 and $3 are the names that were asked for. An exact match may replace a loose one. */
#define BASICS(visibility)                                                                         \
    "hashtext(concat_ws(';', c.xmin, c.ctid, " visibility "n.nspname,"                             \
    " CASE WHEN c.relname <> $2 THEN (SELECT count(*) FROM pg_class WHERE relname = $2) END,"      \
    " CASE WHEN $3::name NOT IN ('', n.nspname)"                                                   \
    "  THEN (SELECT oid FROM pg_namespace WHERE nspname = $3) END))"                               \
    " + " VERSIONS("", "pg_attribute v WHERE attrelid = $1 AND attnum > 0")                        \
    " + " VERSIONS(", indisvalid", "pg_index v WHERE indrelid = $1")

#define FROM_TABLE                                                                                 \
    " FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = $1::oid"

/* A foreign key has triggers at both of its ends. */
#define TRIGGERS_OF(table)                                                                         \
    VERSIONS(", (SELECT concat(relname, '.', relnamespace) FROM pg_class"                          \
             "  WHERE oid = tgconstrrelid), CASE WHEN NOT tgisinternal"                            \
             " THEN (SELECT concat(p.xmin, p.ctid) FROM pg_proc p WHERE p.oid = tgfoid) END",      \
             "pg_trigger v WHERE tgrelid = " table)

#define FUNCTIONS_IN(catalog, table_column)                                                        \
    VERSIONS("", catalog " o JOIN pg_depend d ON d.objid = o.oid"                                  \
             " AND d.classid = '" catalog "'::regclass AND d.refclassid = 'pg_proc'::regclass"     \
             " JOIN pg_proc v ON v.oid = d.refobjid WHERE o." table_column " = $1")
#define FUNCTIONS                                                                                  \
    FUNCTIONS_IN("pg_attrdef", "adrelid") " + " FUNCTIONS_IN("pg_constraint", "conrelid")

#define USERS_TYPES "SELECT atttypid FROM pg_attribute WHERE attrelid = $1 AND atttypid >= 16384"

#define FIELDS_OF(type)                                                                            \
    "pg_attribute v WHERE attrelid = (SELECT typrelid FROM pg_type WHERE oid = " type ")"          \
    " AND attnum > 0"

/* No part can come to apply without a change to the basics. Each has a bit in native_flags. */
static const struct {
    const char *applies;
    const char *sum;
} parts[] = {
    { "c.relhastriggers", TRIGGERS_OF("$1") },
    { "c.relhasrules", VERSIONS("", "pg_rewrite v WHERE ev_class = $1") },
    { "c.relhassubclass",
      "(WITH RECURSIVE child(id) AS (SELECT inhrelid FROM pg_inherits WHERE inhparent = $1"
      "  UNION ALL SELECT inhrelid FROM pg_inherits JOIN child ON inhparent = id)"
      " SELECT coalesce(sum(hashtext(id::text) + " TRIGGERS_OF("id")
      "  + " VERSIONS("", "pg_index v WHERE indrelid = id") "), 0)::bigint FROM child)" },
    { "EXISTS (" USERS_TYPES ")",
      "(WITH RECURSIVE used(id) AS (" USERS_TYPES " UNION"
      "  SELECT unnest(ARRAY(SELECT atttypid FROM " FIELDS_OF("id") ")"
      "   || (SELECT CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END"
      "    FROM pg_type WHERE oid = id)) FROM used)"
      " SELECT coalesce(sum(" VERSIONS("", "pg_type v WHERE v.oid = id")
      "  + " VERSIONS("", FIELDS_OF("id"))
      "  + " VERSIONS("", "pg_enum v WHERE enumtypid = id") "), 0)::bigint FROM used)" },
    { FUNCTIONS " <> 0", FUNCTIONS },
};
/* clang-format on */

/*
 * A tenant's schema is the whole search path, so its name tells whether the table is visible. The
 * stamp is then the same under any path.
 */
static bool ignores_path(const Postgres *pg)
{
    return pg->base.scope && pg->base.scope->schema;
}

static const char *select_basics(const Postgres *pg)
{
    return ignores_path(pg) ? "SELECT " BASICS("") : "SELECT " BASICS("c.oid::regclass, ");
}

static void append_stamp_query(GString *sql, const Postgres *pg, uint32_t flags)
{
    g_string_append(sql, select_basics(pg));
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (flags & 1U << i)
            g_string_append_printf(sql, " + %s", parts[i].sum);
    }
    g_string_append(sql, FROM_TABLE);
}

static Rows *query_catalog(Postgres *pg, const char *sql, const char *shape, const Table *table,
                           Fault **fault)
{
    g_autofree char *oid = g_strdup_printf("%u", table->native_id);
    const char *parameters[] = { oid, table->asked_name, table->asked_schema, NULL };

    return (ignores_path(pg) ? pg_query_any_path : pg_query)(pg, sql, shape, parameters, fault);
}

/* A table that is gone has no row. */
static uint64_t number_in(const Rows *rows, guint column)
{
    if (rows->len == 0)
        return NO_STAMP;
    return (uint64_t)g_ascii_strtoll(rows_at(rows, 0)[column], NULL, 10);
}

static bool check_snapshot(Postgres *pg, const Table *table, Fault **fault)
{
    static const char sql[] = POSTGRES_CHANGED_SINCE_SNAPSHOT("$1");

    if (!pg->base.dirty)
        return true;
    g_autofree char *oid = g_strdup_printf("%u", table->native_id);
    g_autoptr(Rows) rows = pg_query(pg, sql, "x", (const char *[]){ oid, NULL }, fault);
    if (!rows || rows->len == 0)
        return rows != NULL;
    return table_fail_changed_since_snapshot(table, fault);
}

bool pg_stamp(Connection *connection, const Table *table, uint64_t *stamp, Fault **fault)
{
    if (!check_snapshot(postgres_of(connection), table, fault))
        return false;

    g_autoptr(GString) sql = g_string_new(NULL);
    append_stamp_query(sql, postgres_of(connection), table->native_flags);
    g_autoptr(Rows) rows = query_catalog(postgres_of(connection), sql->str, "x", table, fault);
    if (!rows)
        return false;
    *stamp = number_in(rows, 0);
    return true;
}

/* A failed cast is plain SQL's way to raise an error, and puts the text in the server's log. */
bool pg_commit_if_unchanged(Connection *connection, const Table *table, Fault **fault)
{
    if (!check_snapshot(postgres_of(connection), table, fault)) {
        pg_rollback(connection);
        return false;
    }

    g_autoptr(GString) sql = g_string_new("SELECT (CASE WHEN (");
    append_stamp_query(sql, postgres_of(connection), table->native_flags);
    g_string_append(sql, ") = $4 THEN '0' ELSE 'the table has changed, so Penstock writes again'"
                         " END)::int");

    g_autofree char *oid = g_strdup_printf("%u", table->native_id);
    g_autofree char *stamp = g_strdup_printf("%" PRId64, (int64_t)table->stamp);
    const Cell cells[] = { cell_of(TYPE_TEXT, oid), cell_of(TYPE_TEXT, table->asked_name),
                           cell_of(TYPE_TEXT, table->asked_schema), cell_of(TYPE_TEXT, stamp) };
    Statement guard = { .sql = sql->str,
                        .parameter_count = G_N_ELEMENTS(cells),
                        .reads_catalog = true };
    return pg_commit_after(postgres_of(connection), &(Call){ &guard, cells }, fault);
}

/* In one statement, so that the stamp has exactly the parts that the flags name. */
bool pg_read_first_stamp(Postgres *pg, Table *table, Fault **fault)
{
    g_autoptr(GString) sql = g_string_new(select_basics(pg));

    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        g_string_append_printf(sql, " + CASE WHEN %s THEN %s ELSE 0 END", parts[i].applies,
                               parts[i].sum);
    g_string_append(sql, ", 0");
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        g_string_append_printf(sql, " + ((%s)::int << %zu)", parts[i].applies, i);
    g_string_append(sql, FROM_TABLE);

    g_autoptr(Rows) rows = query_catalog(pg, sql->str, "xx", table, fault);
    if (!rows)
        return false;
    table->stamp = number_in(rows, 0);
    table->native_flags = (uint32_t)number_in(rows, 1);
    return true;
}
