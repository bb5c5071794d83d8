/* SQL Server. Nothing here is newer than its 2008 release. */
#include "pool/driver/odbc/profile/profile.h"

/* FreeTDS asks sp_columns, which calls each type of time since 2008 a string, with no scale. */
static const KnownType types[] = {
    { "tinyint", TYPE_INTEGER, 8, true },
    { "date", TYPE_DATE },
    { "time", TYPE_TIME },
    { "smalldatetime", TYPE_TIMESTAMP, .grain = GRAIN_MINUTE },
    { "datetime", TYPE_TIMESTAMP, .grain = GRAIN_300TH },
    { "datetime2", TYPE_TIMESTAMP },
    { "datetimeoffset", TYPE_INSTANT },
    { "xml", TYPE_TEXT },
    { "json", TYPE_JSON },
    { NULL },
};

/*
 * Microsoft's lists of transient errors also have 64, 233, 10053 and 10054. Those are Windows' own
 * numbers for a lost socket, and mean something else when a server sends them.
 */
static const VendorError errors[] = {
    { 2601, FAULT_CONSTRAINT, ERROR_DUPLICATE },
    { 2627, FAULT_CONSTRAINT, ERROR_DUPLICATE },
    { 515, FAULT_CONSTRAINT },                         /* NULL */
    { 547, FAULT_CONSTRAINT },                         /* CHECK or a foreign key */
    { 550, FAULT_CONSTRAINT },                         /* a view's CHECK OPTION */
    { 3609, FAULT_CONSTRAINT },                        /* a trigger rolled back */
    { 33504, FAULT_CONSTRAINT },                       /* row security */
    { 50000, FAULT_CONSTRAINT, .last_code = INT_MAX }, /* RAISERROR and THROW */
    { 220, FAULT_BAD_VALUE },                          /* overflow */
    { 232, FAULT_BAD_VALUE },
    { 241, FAULT_BAD_VALUE, .last_code = 248 }, /* conversions */
    { 293, FAULT_BAD_VALUE, .last_code = 295 },
    { 339, FAULT_CONSTRAINT }, /* NULL for an identity */
    { 511, FAULT_BAD_VALUE },  /* the row is too long */
    { 1946, FAULT_BAD_VALUE }, /* the index entry is too long */
    { 2628, FAULT_BAD_VALUE }, /* truncation */
    { 8152, FAULT_BAD_VALUE },
    { 8114, FAULT_BAD_VALUE, .last_code = 8115 },
    { 8169, FAULT_BAD_VALUE },
    { 9400, FAULT_BAD_VALUE, .last_code = 9465 }, /* XML */
    { 13609, FAULT_BAD_VALUE },                   /* JSON */
    { 2402, FAULT_BAD_VALUE, ERROR_BREAKS },      /* FreeTDS gave up on a half-sent character */
    { 1205, FAULT_DEADLOCK },
    { 3960, FAULT_DEADLOCK, .last_code = 3961 }, /* a snapshot's conflict */
    { 13535, FAULT_DEADLOCK }, /* a later transaction has changed the row of a temporal table */
    { 41301, FAULT_DEADLOCK, .last_code = 41302 },
    { 41305, FAULT_DEADLOCK },
    { 41325, FAULT_DEADLOCK },
    { 41839, FAULT_DEADLOCK },
    { 1222, FAULT_TIMEOUT },
    { 701, FAULT_UNAVAILABLE }, /* out of memory */
    { 8645, FAULT_UNAVAILABLE },
    { 8651, FAULT_UNAVAILABLE },
    { 1101, FAULT_UNAVAILABLE }, /* out of disk */
    { 1105, FAULT_UNAVAILABLE },
    { 1132, FAULT_UNAVAILABLE },
    { 1204, FAULT_UNAVAILABLE },              /* out of locks */
    { 9002, FAULT_UNAVAILABLE },              /* the log is full */
    { 596, FAULT_UNAVAILABLE, ERROR_BREAKS }, /* killed */
    { 615, FAULT_UNAVAILABLE, ERROR_BREAKS }, /* moved, in recovery or offline */
    { 921, FAULT_UNAVAILABLE, ERROR_BREAKS, .last_code = 922 },
    { 926, FAULT_UNAVAILABLE, ERROR_BREAKS, .last_code = 927 },
    { 942, FAULT_UNAVAILABLE, ERROR_BREAKS },
    { 945, FAULT_UNAVAILABLE, ERROR_BREAKS },
    { 952, FAULT_UNAVAILABLE, ERROR_BREAKS },
    { 4060, FAULT_UNAVAILABLE, ERROR_BREAKS },
    { 976, FAULT_UNAVAILABLE, ERROR_BREAKS, .last_code = 983 }, /* no longer the primary */
    { 954, FAULT_UNAVAILABLE, ERROR_BREAKS, .last_code = 956 },
    { 988, FAULT_UNAVAILABLE, ERROR_BREAKS },
    { 4221, FAULT_UNAVAILABLE, ERROR_BREAKS },
    { 3906, FAULT_UNAVAILABLE, ERROR_BREAKS },        /* read-only */
    { 6005, FAULT_UNAVAILABLE, ERROR_BREAKS },        /* shutting down */
    { 10928, FAULT_UNAVAILABLE, .last_code = 10929 }, /* Azure's limits */
    { 10936, FAULT_UNAVAILABLE },
    { 40544, FAULT_UNAVAILABLE },
    { 49918, FAULT_UNAVAILABLE, .last_code = 49920 },
    { 40020, FAULT_UNAVAILABLE, ERROR_BREAKS }, /* Azure's failovers */
    { 40143, FAULT_UNAVAILABLE, ERROR_BREAKS },
    { 40166, FAULT_UNAVAILABLE, ERROR_BREAKS },
    { 40197, FAULT_UNAVAILABLE, ERROR_BREAKS },
    { 40501, FAULT_UNAVAILABLE, ERROR_BREAKS },
    { 40540, FAULT_UNAVAILABLE, ERROR_BREAKS },
    { 40613, FAULT_UNAVAILABLE, ERROR_BREAKS },
    { 42108, FAULT_UNAVAILABLE, ERROR_BREAKS, .last_code = 42109 }, /* paused, or starting */
    { 0 },
};

#define TABLE_ID "(SELECT OBJECT_ID(QUOTENAME(?) + '.' + QUOTENAME(?)) AS id) AS t"

static bool takes_column_name(const char *name)
{
    enum {
        MAX_NAME_CHARS = 128
    };
    return g_utf8_strlen(name, -1) <= MAX_NAME_CHARS;
}

const Profile sqlserver_profile = {
    .dialect = { .name = "SQL Server",
                 .open_quote = '[',
                 .close_quote = ']',
                 .syntax = SYNTAX_BRACKETS | SYNTAX_NESTED_COMMENTS,
                 .default_row = "DEFAULT VALUES",
                 .returning_steps = 1 << STEP_INSERT | 1 << STEP_UPDATE | 1 << STEP_DELETE,
                 .returns_by_output = true,
                 .guards_identity = true,
                 .has_savepoints = true,
                 .has_transactions = true,
                 .advisory_lock =
                     "DECLARE @result INT; EXEC @result = sp_getapplock ?, 'Exclusive';"
                     " SELECT CASE WHEN @result >= 0 THEN 1 ELSE 0 END",
                 .takes_column_name = takes_column_name,
                 .append_type = odbc_append_type },
    .settings = "sqlserver|sqlserver2008|sqlserver2012",
    .signature = "^Microsoft SQL Server",
    /* Where the login's language puts the day first, a datetime takes 2026-01-02 for February. */
    .session = "SET ANSI_NULLS, ANSI_NULL_DFLT_ON, ANSI_PADDING, ANSI_WARNINGS, ARITHABORT,"
               " CONCAT_NULL_YIELDS_NULL, QUOTED_IDENTIFIER ON;"
               "SET IMPLICIT_TRANSACTIONS, NOCOUNT, XACT_ABORT OFF; SET TEXTSIZE 2147483647"
               " SET DATEFORMAT mdy",
    .ping = "SELECT 1",
    .lock_timeout = { "SET LOCK_TIMEOUT #", G_TIME_SPAN_MILLISECOND, 0, INT_MAX },
    .session_id = "SELECT @@SERVERNAME, @@SPID",
    /* Without VIEW SERVER STATE, a login sees only the session that asks. */
    .session_at_work = "SELECT CASE WHEN COUNT(*) > 1 THEN"
                       " SUM(CASE WHEN session_id = # AND status <> 'sleeping' THEN 1 ELSE 0 END)"
                       " END FROM sys.dm_exec_sessions",
    .begin = "BEGIN TRANSACTION",
    /* Users' SQL may have nested one, and only the outermost commit counts. */
    .commit = "WHILE @@TRANCOUNT > 1 COMMIT TRANSACTION COMMIT TRANSACTION",
    .rollback = "IF @@TRANCOUNT > 0 ROLLBACK TRANSACTION",
    /* SNAPSHOT is off in most databases. */
    .begin_snapshot = "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; BEGIN TRANSACTION",
    .end_snapshot = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
    .begin_isolated = "SET TRANSACTION ISOLATION LEVEL #; BEGIN TRANSACTION",
    .end_isolated = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
    .savepoints = { "SAVE TRANSACTION penstock#", NULL, "ROLLBACK TRANSACTION penstock#" },
    .own_schema = "SELECT SCHEMA_NAME()",
    .catalog_is_fixed = true,
    .table_facts = "SELECT (SELECT COUNT(*) FROM sys.triggers WHERE parent_id = t.id),"
                   " (SELECT COUNT(*) FROM sys.indexes WHERE object_id = t.id AND is_unique = 1"
                   "  AND (has_filter = 1 OR ignore_dup_key = 1)), 0, 0 FROM " TABLE_ID,
    .column_facts = "SELECT c.name, 2 * c.is_identity,"
                    " CASE WHEN c.is_computed = 1 OR TYPE_NAME(c.system_type_id) = 'timestamp'"
                    "  OR COLUMNPROPERTY(t.id, c.name, 'GeneratedAlwaysType') > 0"
                    "  THEN 1 ELSE 0 END, TYPE_NAME(c.system_type_id)"
                    "  + CASE WHEN TYPE_NAME(c.system_type_id) IN ('time', 'datetime2',"
                    "  'datetimeoffset') THEN '(' + CAST(c.scale AS VARCHAR) + ')' ELSE '' END,"
                    " CAST(COLLATIONPROPERTY(c.collation_name, 'CodePage') AS INT),"
                    " c.max_length, c.precision, CASE WHEN c.collation_name LIKE '%[_]BIN%'"
                    "  OR c.collation_name LIKE '%Latin1[_]General%' THEN 'folded' END,"
                    " c.scale, c.is_nullable, c.default_object_id"
                    " FROM sys.columns AS c JOIN " TABLE_ID " ON c.object_id = t.id",
    .tells_collation = true,
    .types = types,
    .ddl = { { [DDL_BOOLEAN] = "BIT",
               [DDL_INTEGER] = "INT",
               [DDL_BIGINT] = "BIGINT",
               [DDL_DECIMAL] = "DECIMAL(#)",
               [DDL_DOUBLE] = "FLOAT",
               [DDL_VARCHAR] = "NVARCHAR(#)",
               [DDL_KEY_VARCHAR] = "NVARCHAR(#) COLLATE Latin1_General_100_BIN2",
               [DDL_TEXT] = "NVARCHAR(MAX)",
               [DDL_VARBINARY] = "VARBINARY(#)",
               [DDL_BLOB] = "VARBINARY(MAX)",
               [DDL_DATE] = "DATE",
               [DDL_TIME] = "TIME(6)",
               [DDL_TIMESTAMP] = "DATETIME2(6)",
               [DDL_INSTANT] = "DATETIMEOFFSET(6)",
               [DDL_UUID] = "UNIQUEIDENTIFIER" },
             .max_digits = 38,
             .max_length = 4000,
             .units_per_character = 2 },
    .max_rows = 1000,
    .max_parameters = 2100 - 3, /* sp_prepexec takes three for itself */
    .array_guard = "IF @@TRANCOUNT > 0 ",
    .merge = MERGE_LOCKED_VALUES,
    .errors = errors,
};
