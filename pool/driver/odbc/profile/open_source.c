/* Engines that also have a driver of their own, for those who must go through ODBC all the same. */
#include "pool/driver/dialect_mysql.h"
#include "pool/driver/dialect_postgres.h"
#include "pool/driver/odbc/profile/profile.h"

#define SQL_TRANSACTIONS(start)                                                                    \
    .begin = start, .commit = "COMMIT", .enforces_read_only = true,                                \
    .savepoints = STANDARD_SAVEPOINTS, .ping = "SELECT 1"

static const KnownType postgres_types[] = {
    { "bool", TYPE_BOOLEAN },
    { "int2", TYPE_INTEGER, 16 },
    { "int4", TYPE_INTEGER, 32 },
    { "int8", TYPE_INTEGER, 64 },
    { "float4", TYPE_FLOAT, 24 },
    { "float8", TYPE_FLOAT, 53 },
    { "numeric", TYPE_DECIMAL },
    { "text", TYPE_TEXT },
    { "varchar", TYPE_TEXT },
    { "bpchar", TYPE_TEXT },
    { "bytea", TYPE_BINARY },
    { "date", TYPE_DATE },
    { "time", TYPE_TIME },
    { "timestamp", TYPE_TIMESTAMP },
    { "timestamptz", TYPE_INSTANT },
    { "uuid", TYPE_UUID },
    { "json", TYPE_JSON },
    { "jsonb", TYPE_JSON },
    { "money", TYPE_OTHER },
    { "timetz", TYPE_OTHER },
    { "oid", TYPE_INTEGER, 32, true },
    { NULL },
};

#define POSTGRES_TABLE "to_regclass(quote_ident(?) || '.' || quote_ident(?))"

#define COLUMN_EQUALS                                                                              \
    POSTGRES_OWN_EQUALS("coalesce(base.oid, own.oid)",                                             \
                        "coalesce(base.typnamespace, own.typnamespace)")

const Profile postgres_profile = {
    .dialect = { .name = "PostgreSQL",
                 POSTGRES_DIALECT("?"),
                 .returning_steps = 1 << STEP_INSERT | 1 << STEP_UPDATE | 1 << STEP_DELETE,
                 .append_type = odbc_append_type },
    .settings = "postgresql",
    .signature = "^PostgreSQL",
    .session = "SET TimeZone = 'UTC'",
    .lock_timeout = { "SET lock_timeout = #", G_TIME_SPAN_MILLISECOND, 1, INT_MAX },
    /* A pooler moves a client from one process to another, and its application_name with it. */
    .session_id = "SELECT extract(epoch FROM pg_postmaster_start_time())::text, pg_backend_pid(),"
                  " set_config('application_name', ltrim(current_setting('application_name')"
                  " || ' penstock-' || pg_backend_pid()), false)",
    .session_at_work = "SELECT count(*) FILTER (WHERE pid <> pg_backend_pid()"
                       "  AND (pid = # OR application_name LIKE '%penstock-#'))"
                       " FROM pg_stat_activity"
                       " WHERE state = 'active' AND wait_event_type IS DISTINCT FROM 'Client'"
                       " HAVING bool_or(pid = pg_backend_pid())",
    .end_session = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                   " WHERE pid = # AND application_name LIKE '%penstock-#' AND state <> 'idle'",
    SQL_TRANSACTIONS("BEGIN ISOLATION LEVEL READ COMMITTED"),
    .rollback = "ROLLBACK",
    .begin_snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    .begin_isolated = "BEGIN ISOLATION LEVEL #",
    /* A snapshot ends in a rollback, so it must be one that no commit could find fault with. */
    .begin_serializable_snapshot = "BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY DEFERRABLE",
    .own_schema = "SELECT current_schema()",
    .catalog_is_fixed = true,
    .table_facts =
        "SELECT relhasrules OR relrowsecurity OR relhassubclass OR relkind = 'f'"
        "  OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal),"
        " EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND (indisexclusion OR indisunique"
        "  AND (indpred IS NOT NULL OR indexprs IS NOT NULL OR NOT indimmediate"
        "  OR EXISTS (SELECT FROM generate_subscripts(indcollation, 1) s JOIN pg_attribute"
        "   ON attrelid = indrelid AND attnum = indkey[s]"
        "   WHERE attcollation <> indcollation[s])))),"
        " EXISTS (SELECT FROM pg_constraint WHERE conrelid = c.oid AND condeferrable), false"
        " FROM pg_class c WHERE oid = " POSTGRES_TABLE,
    .column_facts =
        "SELECT attname, CASE attidentity WHEN 'd' THEN 1 WHEN 'a' THEN 2 END, attgenerated <> '',"
        " CASE coalesce(base.typname, own.typname)"
        " WHEN 'interval' THEN format_type(1186, greatest(atttypmod, own.typtypmod))"
        " WHEN 'money' THEN 'money ' || " MONEY_SAMPLE_SQL
        " WHEN '_money' THEN '_money ' || " MONEY_SAMPLE_SQL " ELSE"
        " coalesce(base.typname, own.typname) || coalesce(substring(format_type(coalesce(base.oid,"
        "  own.oid), greatest(atttypmod, own.typtypmod)) FROM '[(][0-9,]+[)]'), '()') END, NULL,"
        " attnotnull, " COLUMN_EQUALS ","
        " CASE WHEN (SELECT row_to_json(c) ->> 'collisdeterministic' = 'false'"
        "  FROM pg_collation c WHERE c.oid = attcollation) THEN NULL"
        " WHEN coalesce(base.oid, own.oid) IN ('text'::regtype, 'varchar'::regtype) THEN 'bytes'"
        " WHEN coalesce(base.oid, own.oid) = 'bpchar'::regtype THEN 'folded' END,"
        " atthasdef, attrelid"
        " FROM pg_attribute JOIN pg_type own ON own.oid = atttypid"
        " LEFT JOIN pg_type base ON base.oid = own.typbasetype"
        " WHERE attnum > 0 AND attrelid = " POSTGRES_TABLE " ORDER BY attnum",
    .tells_collation = true,
    .stamp = "WITH c AS (SELECT oid, xmin, ctid FROM pg_class WHERE oid = " POSTGRES_TABLE ")"
             " SELECT concat(oid, xmin, ctid, " MONEY_SAMPLE_SQL ") FROM c"
             " UNION ALL SELECT concat(a.xmin, a.ctid, t.xmin, t.ctid) FROM c"
             "  JOIN pg_attribute a ON attrelid = c.oid AND attnum > 0"
             "  JOIN pg_type t ON t.oid = atttypid"
             " UNION ALL SELECT concat(i.xmin, i.ctid, indisvalid) FROM c"
             "  JOIN pg_index i ON indrelid = c.oid"
             " UNION ALL SELECT concat(g.xmin, g.ctid, tgconstrrelid::regclass) FROM c"
             "  JOIN pg_trigger g ON tgrelid = c.oid ORDER BY 1",
    .changed_since_snapshot = POSTGRES_CHANGED_SINCE_SNAPSHOT(POSTGRES_TABLE),
    .types = postgres_types,
    .has_postgres_types = true,
    .refuses_nul = true,
    .has_infinities = true,
    .ddl = { { [DDL_BOOLEAN] = "boolean",
               [DDL_INTEGER] = "integer",
               [DDL_BIGINT] = "bigint",
               [DDL_DECIMAL] = "numeric(#)",
               [DDL_ANY_DECIMAL] = "numeric",
               [DDL_DOUBLE] = "double precision",
               [DDL_VARCHAR] = "varchar(#)",
               [DDL_TEXT] = "text",
               [DDL_BLOB] = "bytea",
               [DDL_DATE] = "date",
               [DDL_TIME] = "time",
               [DDL_TIMESTAMP] = "timestamp",
               [DDL_INSTANT] = "timestamptz",
               [DDL_UUID] = "uuid",
               [DDL_JSON] = "jsonb" },
             .max_digits = 1000,
             .max_length = 10485760 },
    .parameters = PARAMETERS_UNTYPED,
    .max_rows = INT_MAX,
    .max_parameters = 32767,
    .merge = MERGE_ON_CONFLICT,
};

static const KnownType mysql_types[] = {
    { "tinyint(1)", TYPE_BOOLEAN }, { "mediumint", TYPE_INTEGER, 24 },
    { "timestamp", TYPE_INSTANT },  { "json", TYPE_JSON },
    { "uuid", TYPE_UUID },          { "enum", TYPE_ENUM },
    { "set", TYPE_OTHER },          { "inet4", TYPE_OTHER },
    { "inet6", TYPE_OTHER },        { NULL },
};

#define MYSQL_TABLE "table_schema = ? AND table_name = ?"

/* Foreign keys to columns that are not unique, through which two rows' cascades can meet. */
#define MYSQL_SHARED_CHILDREN                                                                      \
    "(SELECT COUNT(*) FROM information_schema.referential_constraints"                             \
    " WHERE constraint_schema = ? AND referenced_table_name = ?"                                   \
    " AND COALESCE(unique_constraint_name, '') NOT IN (SELECT index_name"                          \
    "  FROM information_schema.statistics WHERE NOT non_unique AND " MYSQL_TABLE "))"

/* Only a read-only session refuses DDL; a read-only transaction would be committed by it. */
// clang-format off
#define MYSQL_FAMILY(family, is_json) \
    .dialect = { .name = family, \
                 MYSQL_DIALECT, \
                 .table_queries = &mariadb_table_queries, \
                 .append_type = odbc_append_type, \
                 .table_options = "DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_bin" }, \
    .session = "SET time_zone = '+00:00', sql_mode = " MYSQL_SQL_MODE ";" \
               "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", \
    .lock_timeout = { "SET innodb_lock_wait_timeout = #, lock_wait_timeout = #", \
                      G_TIME_SPAN_SECOND, 1, 31536000 }, \
    /* Numbers begin again at a restart, whose time is in UUID_SHORT(). */ \
    .session_id = "SELECT CONCAT_WS(' ', @@hostname, @@port, UUID_SHORT() >> 24)," \
                  " CONNECTION_ID()", \
    .session_at_work = "SELECT MAX(id = #) FROM " MYSQL_WORKING_SESSIONS \
                       " HAVING MAX(id = CONNECTION_ID())", \
    .end_session = "KILL #", \
    .begin = "START TRANSACTION", \
    .begin_isolated = "SET TRANSACTION ISOLATION LEVEL #; START TRANSACTION", \
    .commit = "COMMIT", \
    .enforces_read_only = true, \
    /* A name that is used again replaces its savepoint, and a release would hide a warning. */ \
    .savepoints = { "SAVEPOINT penstock#", NULL, "ROLLBACK TO SAVEPOINT penstock#" }, \
    .ping = "SELECT 1", \
    .rollback = "ROLLBACK", \
    .begin_snapshot = "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY;" \
                      "START TRANSACTION WITH CONSISTENT SNAPSHOT", \
    .end_snapshot = "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ WRITE", \
    .table_facts = "SELECT (SELECT COUNT(*) FROM information_schema.triggers" \
                   "  WHERE event_object_schema = ? AND event_object_table = ?)," \
                   " (SELECT COUNT(sub_part) FROM information_schema.statistics" \
                   "  WHERE NOT non_unique AND " MYSQL_TABLE ")" \
                   " + " MYSQL_SHARED_CHILDREN ", 0," \
                   " (SELECT transactions <> 'YES' FROM information_schema.tables" \
                   "  JOIN information_schema.engines USING (engine) WHERE " MYSQL_TABLE ")," \
                   " (SELECT COUNT(*) FROM information_schema.referential_constraints" \
                   "  WHERE constraint_schema = ? AND table_name = ?)", \
    .column_facts = "SELECT column_name, extra LIKE '%auto_increment%'," \
                    " generation_expression <> '', CASE WHEN " is_json " THEN 'json'" \
                    " WHEN datetime_precision = 0 THEN CONCAT(data_type, '(0)')" \
                    " ELSE column_type END, NULL, is_nullable, column_default, collation_name" \
                    " FROM information_schema.columns WHERE " MYSQL_TABLE, \
    .tells_collation = true, \
    .types = mysql_types, \
    .has_mysql_types = true, \
    .ddl = { { [DDL_BOOLEAN] = "BOOLEAN", [DDL_INTEGER] = "INT", [DDL_BIGINT] = "BIGINT", \
               [DDL_DECIMAL] = "DECIMAL(#)", [DDL_DOUBLE] = "DOUBLE", \
               [DDL_VARCHAR] = "VARCHAR(#)", [DDL_TEXT] = "LONGTEXT", \
               [DDL_VARBINARY] = "VARBINARY(#)", [DDL_BLOB] = "LONGBLOB", [DDL_DATE] = "DATE", \
               [DDL_TIME] = "TIME(6)", [DDL_TIMESTAMP] = "DATETIME(6)", [DDL_JSON] = "JSON" }, \
             .max_digits = 65, .max_length = 768 }, \
    .parameters = PARAMETERS_LOOSE, \
    .max_rows = INT_MAX, \
    .max_parameters = 32767, \
    .errors = mysql_errors
// clang-format on

/* Its JSON is text with a constraint. */
const Profile mariadb_profile = {
    MYSQL_FAMILY("MariaDB",
                 "data_type = 'longtext' AND CONCAT('json_valid(`', column_name, '`)') IN"
                 " (SELECT check_clause FROM information_schema.check_constraints"
                 " WHERE constraint_schema = ? AND table_name = ?)"),
    .settings = "mariadb",
    .signature = "MariaDB",
};

const Profile mysql_profile = {
    MYSQL_FAMILY("MySQL", "data_type = 'json'"),
    .rounds_json_numbers = true,
    .settings = "mysql",
    .signature = "^MySQL",
};

/* Its ODBC driver has one SQLSTATE for everything. */
static const VendorError sqlite_errors[] = {
    { 19, FAULT_CONSTRAINT },
    { 18, FAULT_BAD_VALUE },
    { 20, FAULT_BAD_VALUE },
    { 5, FAULT_TIMEOUT },
    { 7, FAULT_UNAVAILABLE },
    { 8, FAULT_UNAVAILABLE, ERROR_READ_ONLY },
    { 10, FAULT_UNAVAILABLE, ERROR_BREAKS, .last_code = 11 },
    { 13, FAULT_UNAVAILABLE, .last_code = 15 },
    { 0 },
};

const Profile sqlite_profile = {
    .dialect = { .name = "SQLite",
                 PLAIN_SQL,
                 .syntax = SYNTAX_BACKTICKS | SYNTAX_BRACKETS,
                 .null_safe_equals = "IS",
                 .last_identity = "last_insert_rowid()",
                 .has_savepoints = true,
                 .has_transactions = true },
    .settings = "sqlite",
    .reserved_prefix = "sqlite_",
    .signature = "^SQLite",
    .session = "PRAGMA foreign_keys = on",
    /* The ODBC driver tries twice. */
    .lock_timeout = { "PRAGMA busy_timeout = #", 2 * G_TIME_SPAN_MILLISECOND, 0, INT_MAX },
    SQL_TRANSACTIONS("BEGIN IMMEDIATE"),
    .begin_isolated = "BEGIN IMMEDIATE",
    /* Where an error has ended the transaction, the savepoint starts one to roll back. */
    .rollback = "SAVEPOINT penstock; ROLLBACK",
    .begin_snapshot = "PRAGMA query_only = on; BEGIN",
    .end_snapshot = "PRAGMA query_only = off",
    .table_facts = "SELECT EXISTS (SELECT 1 FROM sqlite_master WHERE type = 'trigger'"
                   "  AND tbl_name = t.name COLLATE NOCASE) OR sql LIKE '%ON CONFLICT%',"
                   " EXISTS (SELECT 1 FROM pragma_index_list(t.name)"
                   "  WHERE \"unique\" AND partial), sql LIKE '%DEFERRED%', 0, 1,"
                   " sql LIKE '%CONFLICT%REPLACE%'"
                   " FROM sqlite_master AS t WHERE ? IS NULL AND name = ?",
    .column_facts = "SELECT c.name, pk > 0 AND NOT EXISTS (SELECT 1 FROM pragma_index_list(t.name)"
                    "  WHERE origin = 'pk'), hidden > 1, c.type, NULL, \"notnull\", dflt_value,"
                    /* No pragma gives a column's collation, but each of SQLite's own will do. */
                    " CASE WHEN NOT EXISTS (SELECT 1 FROM pragma_collation_list AS l"
                    "  WHERE upper(l.name) NOT IN ('BINARY', 'NOCASE', 'RTRIM')) THEN 'folded' END"
                    " FROM (SELECT ?, ? AS name) AS t, pragma_table_xinfo(t.name) AS c",
    .tells_collation = true,
    .change_total = "SELECT total_changes()",
    .has_declared_types = true,
    .parameters = PARAMETERS_LOOSE,
    .max_rows = INT_MAX,
    .max_parameters = 999,
    .merge = MERGE_ON_CONFLICT,
    .errors = sqlite_errors,
};
