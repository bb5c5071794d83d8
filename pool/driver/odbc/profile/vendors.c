/* Engines that are reached only through their makers' ODBC drivers. */
#include "pool/driver/odbc/profile/profile.h"

/* For an unknown engine. The ODBC driver is asked for its quote, transactions and types. */
const Profile generic_profile = {
    .dialect = { .name = "this database", PLAIN_SQL },
    .settings = "generic",
    .signature = "",
    .avoids_bigint = true,
};

#define LOCK_TABLE "LOCK TABLE # IN EXCLUSIVE MODE"

static const KnownType oracle_types[] = {
    { "binary_float", TYPE_FLOAT, 24 },
    { "binary_double", TYPE_FLOAT, 53 },
    { "number", TYPE_DECIMAL }, /* without a precision, the driver calls it a float */
    { "date", TYPE_TIMESTAMP }, /* to the second */
    { "timestamp with time zone", TYPE_INSTANT },
    { "timestamp with local time zone", TYPE_INSTANT },
    { "json", TYPE_JSON },
    { NULL },
};

static const VendorError oracle_errors[] = {
    { 1, FAULT_CONSTRAINT, ERROR_DUPLICATE },
    { 1400, FAULT_CONSTRAINT }, /* NULL */
    { 1407, FAULT_CONSTRAINT },
    { 2290, FAULT_CONSTRAINT, .last_code = 2292 },   /* CHECK and foreign keys */
    { 14400, FAULT_CONSTRAINT },                     /* no partition takes the row */
    { 20000, FAULT_CONSTRAINT, .last_code = 20999 }, /* RAISE_APPLICATION_ERROR */
    { 1426, FAULT_BAD_VALUE },
    { 1438, FAULT_BAD_VALUE },
    { 1722, FAULT_BAD_VALUE },
    { 1830, FAULT_BAD_VALUE, .last_code = 1867 }, /* dates */
    { 12899, FAULT_BAD_VALUE },
    { 32795, FAULT_BAD_VALUE }, /* a value for an identity that is GENERATED ALWAYS */
    { 60, FAULT_DEADLOCK },
    { 4020, FAULT_DEADLOCK },
    { 8177, FAULT_DEADLOCK },
    { 54, FAULT_TIMEOUT },
    { 1013, FAULT_TIMEOUT },
    { 4021, FAULT_TIMEOUT },
    { 30006, FAULT_TIMEOUT },
    { 1536, FAULT_UNAVAILABLE }, /* out of space */
    { 1650, FAULT_UNAVAILABLE, .last_code = 1659 },
    { 30036, FAULT_UNAVAILABLE },
    { 4030, FAULT_UNAVAILABLE, .last_code = 4031 }, /* out of memory */
    { 28, FAULT_UNAVAILABLE, ERROR_BREAKS },        /* killed */
    { 1012, FAULT_UNAVAILABLE, ERROR_BREAKS },
    { 1033, FAULT_UNAVAILABLE, ERROR_BREAKS, .last_code = 1034 }, /* starting or stopping */
    { 1089, FAULT_UNAVAILABLE, ERROR_BREAKS, .last_code = 1090 },
    { 1092, FAULT_UNAVAILABLE, ERROR_BREAKS },
    { 2396, FAULT_UNAVAILABLE, ERROR_BREAKS },                      /* idle for too long */
    { 25401, FAULT_UNAVAILABLE, ERROR_BREAKS, .last_code = 25409 }, /* failed over */
    { 3113, FAULT_UNAVAILABLE, ERROR_BREAKS, .last_code = 3114 },
    { 3135, FAULT_UNAVAILABLE, ERROR_BREAKS },
    { 16000, FAULT_UNAVAILABLE, ERROR_BREAKS }, /* a standby */
    { 0 },
};

/* The releases differ in whether a column can be an identity. */
#define ORACLE(is_identity)                                                                        \
    .dialect = { .name = "Oracle",                                                                 \
                 PLAIN_SQL,                                                                        \
                 .has_savepoints = true,                                                           \
                 .has_transactions = true,                                                         \
                 .ddl_commits = true,                                                              \
                 .advisory_lock = LOCK_TABLE },                                                    \
    .session = "ALTER SESSION SET TIME_ZONE = '+00:00' NLS_NUMERIC_CHARACTERS = '.,'"              \
               " NLS_TIMESTAMP_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF'"                                \
               " NLS_TIMESTAMP_TZ_FORMAT = 'YYYY-MM-DD HH24:MI:SS.FF TZH:TZM'",                    \
    .ping = "SELECT 1 FROM DUAL", .begin_snapshot = "SET TRANSACTION READ ONLY",                   \
    .session_id = "SELECT SYS_CONTEXT('USERENV', 'SERVER_HOST') || ' '"                            \
                  " || SYS_CONTEXT('USERENV', 'INSTANCE_NAME'), SYS_CONTEXT('USERENV', 'SID')"     \
                  " FROM DUAL",                                                                    \
    .session_at_work = "SELECT COUNT(*) FROM V$SESSION WHERE SID = # AND STATUS = 'ACTIVE'",       \
    .savepoints = { "SAVEPOINT penstock#", NULL, "ROLLBACK TO SAVEPOINT penstock#" },              \
    .own_schema = "SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') FROM DUAL",                     \
    .table_facts =                                                                                 \
        "SELECT (SELECT COUNT(*) FROM ALL_TRIGGERS WHERE TABLE_OWNER = ? AND TABLE_NAME = ?),"     \
        " (SELECT COUNT(*) FROM ALL_INDEXES WHERE TABLE_OWNER = ? AND TABLE_NAME = ?"              \
        "  AND UNIQUENESS = 'UNIQUE' AND INDEX_TYPE LIKE 'FUNCTION%'),"                            \
        " (SELECT COUNT(*) FROM ALL_CONSTRAINTS WHERE OWNER = ? AND TABLE_NAME = ?"                \
        "  AND DEFERRABLE = 'DEFERRABLE'), 0 FROM DUAL",                                           \
    .column_facts = "SELECT COLUMN_NAME, " is_identity ", VIRTUAL_COLUMN,"                         \
                    " DECODE(DATA_TYPE, 'DATE', 'DATE(0)', DATA_TYPE), NULL,"                      \
                    " DATA_LENGTH, DATA_PRECISION, DATA_SCALE, NULLABLE"                           \
                    " FROM ALL_TAB_COLS C WHERE OWNER = ? AND TABLE_NAME = ?",                     \
    .types = oracle_types, .refuses_empty = true,                                                  \
    .ddl = { { [DDL_BOOLEAN] = "NUMBER(1)",                                                        \
               [DDL_INTEGER] = "NUMBER(10)",                                                       \
               [DDL_BIGINT] = "NUMBER(19)",                                                        \
               [DDL_DECIMAL] = "NUMBER(#)",                                                        \
               [DDL_ANY_DECIMAL] = "NUMBER",                                                       \
               [DDL_DOUBLE] = "BINARY_DOUBLE",                                                     \
               [DDL_VARCHAR] = "VARCHAR2(# CHAR)",                                                 \
               [DDL_TEXT] = "CLOB",                                                                \
               [DDL_VARBINARY] = "RAW(#)",                                                         \
               [DDL_BLOB] = "BLOB",                                                                \
               [DDL_DATE] = "DATE",                                                                \
               [DDL_TIMESTAMP] = "TIMESTAMP(6)",                                                   \
               [DDL_INSTANT] = "TIMESTAMP(6) WITH TIME ZONE" },                                    \
             .max_digits = 38,                                                                     \
             .max_length = 1000 },                                                                 \
    .avoids_bigint = true, .max_parameters = 32767, .merge = MERGE_FROM_DUAL,                      \
    .errors = oracle_errors

const Profile oracle_profile = {
    ORACLE("(SELECT DECODE(I.GENERATION_TYPE, 'ALWAYS', 2, 1) FROM ALL_TAB_IDENTITY_COLS I"
           " WHERE I.OWNER = C.OWNER AND I.TABLE_NAME = C.TABLE_NAME"
           " AND I.COLUMN_NAME = C.COLUMN_NAME)"),
    .settings = "oracle|oracle12",
    .signature = "^Oracle",
};

const Profile oracle11_profile = {
    ORACLE("0"),
    .settings = "oracle11",
    .signature = "^Oracle (0?[89]|1[01])\\.",
};

/* Its SQLSTATEs are good, but one of them stands for both a deadlock and a lock timeout. */
static const VendorError db2_errors[] = {
    { -803, FAULT_CONSTRAINT, ERROR_DUPLICATE },
    { -438, FAULT_CONSTRAINT }, /* SIGNAL */
    { -798, FAULT_BAD_VALUE },  /* a value for an identity that is GENERATED ALWAYS */
    { -911, FAULT_DEADLOCK },
    { -913, FAULT_DEADLOCK },
    { -1773, FAULT_UNAVAILABLE, ERROR_BREAKS },  /* a standby */
    { -30108, FAULT_UNAVAILABLE, ERROR_BREAKS }, /* rerouted, with the session lost */
    { 0 },
};

const Profile db2_profile = {
    .dialect = { .name = "DB2",
                 PLAIN_SQL,
                 .last_identity = "IDENTITY_VAL_LOCAL()",
                 .has_savepoints = true,
                 .has_transactions = true,
                 .advisory_lock = LOCK_TABLE },
    .settings = "db2",
    .signature = "^DB2/", /* as on Linux, Unix and Windows, whose catalog is read here */
    .ping = "SELECT 1 FROM SYSIBM.SYSDUMMY1",
    .lock_timeout = { "SET CURRENT LOCK TIMEOUT #", G_TIME_SPAN_SECOND, 0, 32767 },
    .savepoints = { "SAVEPOINT penstock# ON ROLLBACK RETAIN CURSORS",
                    "RELEASE TO SAVEPOINT penstock#",
                    "ROLLBACK TO SAVEPOINT penstock#; RELEASE TO SAVEPOINT penstock#" },
    .own_schema = "VALUES RTRIM(CURRENT SCHEMA)",
    .catalog_is_fixed = true,
    .table_facts = "SELECT COUNT(*), 0, 0, 0 FROM SYSCAT.TRIGGERS"
                   " WHERE TABSCHEMA = ? AND TABNAME = ?",
    .column_facts = "SELECT COLNAME,"
                    " CASE WHEN IDENTITY = 'N' THEN 0 WHEN GENERATED = 'A' THEN 2 ELSE 1 END,"
                    " CASE WHEN IDENTITY = 'N' AND GENERATED = 'A' THEN 1 ELSE 0 END, TYPENAME,"
                    " CAST(NULL AS INT), LENGTH, SCALE, NULLS"
                    " FROM SYSCAT.COLUMNS WHERE TABSCHEMA = ? AND TABNAME = ?",
    .ddl = { { [DDL_BOOLEAN] = "SMALLINT",
               [DDL_INTEGER] = "INTEGER",
               [DDL_BIGINT] = "BIGINT",
               [DDL_DECIMAL] = "DECIMAL(#)",
               [DDL_DOUBLE] = "DOUBLE",
               [DDL_VARCHAR] = "VARCHAR(#)",
               [DDL_TEXT] = "CLOB(1G)",
               [DDL_VARBINARY] = "VARCHAR(#) FOR BIT DATA",
               [DDL_BLOB] = "BLOB(1G)",
               [DDL_DATE] = "DATE",
               [DDL_TIMESTAMP] = "TIMESTAMP" },
             .max_digits = 31,
             .max_length = 3200,
             .units_per_character = 4 },
    .max_rows = 1000,
    .max_parameters = 32767,
    .merge = MERGE_CAST_VALUES,
    .errors = db2_errors,
};

const Profile hive_profile = {
    .dialect = { .name = "Hive",
                 .open_quote = '`',
                 .close_quote = '`',
                 .syntax = SYNTAX_BACKTICKS | SYNTAX_BACKSLASH_ESCAPES,
                 .default_row = "DEFAULT VALUES",
                 .append_type = odbc_append_type },
    .settings = "hive",
    .only_inserts = true,
    .signature = "^(Apache )?Hive|^Spark SQL",
    .ping = "SELECT 1",
    .own_schema = "SELECT current_database()",
    .catalog_is_fixed = true,
    .ddl = { { [DDL_BOOLEAN] = "BOOLEAN",
               [DDL_INTEGER] = "INT",
               [DDL_BIGINT] = "BIGINT",
               [DDL_DECIMAL] = "DECIMAL(#)",
               [DDL_DOUBLE] = "DOUBLE",
               [DDL_VARCHAR] = "VARCHAR(#)",
               [DDL_TEXT] = "STRING",
               [DDL_BLOB] = "BINARY",
               [DDL_DATE] = "DATE",
               [DDL_TIMESTAMP] = "TIMESTAMP" },
             .max_digits = 38,
             .max_length = 65535 },
};

static const VendorError ignite_errors[] = {
    { 4001, FAULT_CONSTRAINT, ERROR_DUPLICATE },
    { 0 },
};

/* Its SQL commits each statement, and its MERGE replaces a row where an upsert must update it. */
const Profile ignite_profile = {
    .dialect = { .name = "Ignite", PLAIN_SQL },
    .settings = "ignite",
    .signature = "^Apache Ignite",
    .ping = "SELECT 1",
    .catalog_is_fixed = true,
    .ddl = { { [DDL_BOOLEAN] = "BOOLEAN",
               [DDL_INTEGER] = "INT",
               [DDL_BIGINT] = "BIGINT",
               [DDL_DECIMAL] = "DECIMAL(#)",
               [DDL_ANY_DECIMAL] = "DECIMAL",
               [DDL_DOUBLE] = "DOUBLE",
               [DDL_VARCHAR] = "VARCHAR(#)",
               [DDL_TEXT] = "VARCHAR",
               [DDL_BLOB] = "BINARY",
               [DDL_DATE] = "DATE",
               [DDL_TIMESTAMP] = "TIMESTAMP",
               [DDL_UUID] = "UUID" },
             .max_digits = 1000,
             .max_length = 65535 },
    .errors = ignite_errors,
};

/* SQLCODEs, which its driver gives without their sign. */
static const VendorError cache_errors[] = {
    { 119, FAULT_CONSTRAINT, ERROR_DUPLICATE, .last_code = 120 },
    { 108, FAULT_CONSTRAINT },                   /* a required field */
    { 121, FAULT_CONSTRAINT, .last_code = 126 }, /* foreign keys */
    { 130, FAULT_CONSTRAINT, .last_code = 135 }, /* triggers */
    { 104, FAULT_BAD_VALUE, .last_code = 105 },
    { 110, FAULT_TIMEOUT },
    { 114, FAULT_TIMEOUT },
    { 0 },
};

const Profile cache_profile = {
    .dialect = { .name = "Caché",
                 PLAIN_SQL,
                 .last_identity = "LAST_IDENTITY()",
                 .has_savepoints = true,
                 .has_transactions = true,
                 .ddl_commits = true },
    .settings = "cache|iris",
    .signature = "^(InterSystems|Cache)",
    .ping = "SELECT 1",
    .savepoints = { "SAVEPOINT penstock#", NULL, "ROLLBACK TO SAVEPOINT penstock#" },
    .own_schema = "SELECT 'SQLUser'",
    .catalog_is_fixed = true,
    .ddl = { { [DDL_BOOLEAN] = "BIT",
               [DDL_INTEGER] = "INTEGER",
               [DDL_BIGINT] = "BIGINT",
               [DDL_DECIMAL] = "NUMERIC(#)",
               [DDL_DOUBLE] = "DOUBLE",
               [DDL_VARCHAR] = "VARCHAR(#)",
               [DDL_TEXT] = "LONGVARCHAR",
               [DDL_VARBINARY] = "VARBINARY(#)",
               [DDL_BLOB] = "LONGVARBINARY",
               [DDL_DATE] = "DATE",
               [DDL_TIMESTAMP] = "TIMESTAMP" },
             .max_digits = 18,
             .max_length = 16000 },
    .errors = cache_errors,
};
