/* The rules of PostgreSQL that its own driver and its ODBC profile share. */
#pragma once

#include "pool/driver/table_facts.h"

#define POSTGRES_DIALECT(first_parameter)                                                          \
    .open_quote = '"', .close_quote = '"', .syntax = SYNTAX_POSTGRES,                              \
    .null_safe_equals = "IS NOT DISTINCT FROM", .default_row = "DEFAULT VALUES",                   \
    .max_name_bytes = POSTGRES_MAX_NAME_BYTES, .has_savepoints = true, .has_transactions = true,   \
    .overrides_identity = true, .has_brief_lock_waits = true, .keeps_row_versions = true,          \
    .has_case_sensitive_columns = true, .takes_column_name = postgres_takes_column_name,           \
    .own_schema = "SELECT current_schema()", .replan = "DISCARD PLANS",                            \
    .table_queries = &postgres_table_queries, .skips_seen_conflict = "ON CONFLICT DO NOTHING",     \
    .advisory_lock = "SELECT 1 FROM pg_advisory_xact_lock(CAST(" first_parameter " AS bigint))"

/* For a row of pg_attrdef. A sequence that its default names as text leaves no dependency. */
#define POSTGRES_SEQUENCE_BY_NAME                                                                  \
    "to_regclass(replace(substring(pg_get_expr(adbin, adrelid) FROM"                               \
    " '^nextval[(][(]''(([^'']|'''')*)''::[a-z ]+[)]::regclass[)]$'), '''''', ''''))::oid"

extern const TableQueries postgres_table_queries;

bool postgres_takes_column_name(const char *name);

/*
 * Users' SQL may have chosen an isolation level at which the catalog is read as of the snapshot,
 * while rows go to the table as it is. Its catalog rows then show a writer that the snapshot lacks.
 */
#define POSTGRES_CHANGED_SINCE_SNAPSHOT(oid)                                                       \
    "SELECT 1 FROM (SELECT xmax FROM pg_class WHERE oid = " oid                                    \
    "  UNION ALL SELECT xmax FROM pg_attribute WHERE attrelid = " oid ") v(writer),"               \
    " txid_current_snapshot() snapshot, txid_snapshot_xmin(snapshot) oldest"                       \
    " WHERE current_setting('transaction_isolation') IN ('repeatable read', 'serializable')"       \
    " AND writer::text <> '0' AND NOT txid_visible_in_snapshot("                                   \
    "  oldest + age((oldest % 4294967296)::text::xid) - age(writer), snapshot)"

/* A subquery for Type.equals. Off the search path, citext would otherwise be compared as text. */
#define POSTGRES_OWN_EQUALS(type, schema)                                                          \
    "(SELECT 'OPERATOR(' || quote_ident(nspname) || '.=)' FROM pg_operator"                        \
    " JOIN pg_namespace n ON n.oid = oprnamespace WHERE oprname = '=' AND oprleft = " type         \
    " AND oprright = oprleft AND n.oid = " schema " AND nspname <> 'pg_catalog')"

/* Prints an amount from which the server's currency, decimal mark and scale can be read. */
#define MONEY_SAMPLE_SQL "1234567::numeric::money::text"

enum {
    MONEY_SAMPLE_DIGITS = 7,
    POSTGRES_MAX_NAME_BYTES = 63,
};

/*
 * `name` is as format_type() prints it, such as "interval day to second(3)". For money it is
 * followed by a space and the sample. Any other name leaves the type as it is.
 */
void postgres_set_subkind(Type *type, const char *name);

/* For a range whose bounds are of this kind. Only dates and timestamps need Penstock's reading. */
void postgres_set_range(Type *type, TypeKind bound);

/* Appends a cell that is not NULL, so that the session's time zone has no say. `type` may be NULL.
 */
void postgres_append_cell(GString *text, const Type *type, Cell cell);

/* Reads one `-c name=value` of a login's options, and moves past it. False if it is not that. */
bool postgres_read_option(const char **options, char **name, char **value);

/* Appends the text in double quotes, with a backslash before each quote and backslash in it. */
void postgres_append_quoted(GString *literal, Span text);
