/* The catalogs of MariaDB and MySQL. */
#include "src/pipeline/copy/schema/catalog_queries.h"

/* The formatter cannot lay out strings that have macros between them. */
/* clang-format off */
#define OF_SCHEMA(view, column) " FROM information_schema." view " WHERE " column " = $schema"

/* MySQL puts a second layer of backslashes on the strings in an expression. */
#define UNESCAPED(sql)                                                                             \
    "REPLACE(REPLACE(CONVERT(" sql " USING utf8mb4), '\\\\''', ''''), '\\\\\\\\', '\\\\')"

static const char TABLES[] =
    "SELECT TABLE_NAME AS name, TABLE_COLLATION AS `collation`, AUTO_INCREMENT AS next_value,"
    " TABLE_COMMENT = '" UNFINISHED_MARK "' AS is_unfinished"
    OF_SCHEMA("TABLES", "TABLE_SCHEMA") " AND TABLE_TYPE <> 'VIEW'";

#define COLUMNS(expression)                                                                        \
    "SELECT TABLE_NAME AS tbl, COLUMN_NAME AS name, CONVERT(COLUMN_TYPE USING utf8mb4) AS type,"   \
    " COLLATION_NAME AS `collation`, COLLATION_NAME NOT RLIKE '_(nopad|0900)_bin$' AS is_inexact," \
    " " expression " AS expression, COLUMN_DEFAULT RLIKE 'nextval[(]`' AS needs_objects,"          \
    " REGEXP_SUBSTR(EXTRA, '(STORED|VIRTUAL)(?= GENERATED)') AS `storage`,"                        \
    " REGEXP_SUBSTR(EXTRA, '(?<=on update )[^ ,]+') AS on_update,"                                 \
    " EXTRA LIKE '%INVISIBLE%' AS is_invisible, EXTRA LIKE '%auto_increment%' AS is_numbered"      \
    OF_SCHEMA("COLUMNS", "TABLE_SCHEMA")

#define INDEXES(expression)                                                                        \
    "SELECT TABLE_NAME AS tbl, INDEX_NAME AS name, NON_UNIQUE = 0 AS is_unique,"                   \
    " INDEX_NAME = 'PRIMARY' AS is_primary, COLUMN_NAME AS col, " expression " AS expression,"     \
    " IF(INDEX_TYPE IN ('BTREE', 'HASH'), NULL, LOWER(INDEX_TYPE)) AS method,"                     \
    " IF(INDEX_TYPE = 'SPATIAL', 0, COALESCE(SUB_PART, 0)) AS prefix,"                             \
    " COLLATION = 'D' AS is_descending" OF_SCHEMA("STATISTICS", "TABLE_SCHEMA")                    \
    " ORDER BY CAST(TABLE_NAME AS BINARY), INDEX_NAME, SEQ_IN_INDEX"

static const char KEYS[] =
    "SELECT k.TABLE_NAME AS tbl, k.CONSTRAINT_NAME AS name, k.REFERENCED_TABLE_NAME AS parent,"
    " NULLIF(REFERENCED_TABLE_SCHEMA, TABLE_SCHEMA) AS parent_schema, COLUMN_NAME AS col,"
    " REFERENCED_COLUMN_NAME AS parent_col, NULLIF(UPDATE_RULE, 'NO ACTION') AS on_update,"
    " NULLIF(DELETE_RULE, 'NO ACTION') AS on_delete"
    " FROM information_schema.KEY_COLUMN_USAGE k JOIN (SELECT DISTINCT TABLE_NAME,"
    "  CONSTRAINT_NAME, UPDATE_RULE, DELETE_RULE"
    OF_SCHEMA("REFERENTIAL_CONSTRAINTS", "CONSTRAINT_SCHEMA") ") r"
    " ON r.TABLE_NAME = k.TABLE_NAME AND r.CONSTRAINT_NAME = k.CONSTRAINT_NAME"
    " WHERE TABLE_SCHEMA = $schema AND k.REFERENCED_TABLE_NAME IS NOT NULL"
    " ORDER BY CAST(k.TABLE_NAME AS BINARY), k.CONSTRAINT_NAME, ORDINAL_POSITION";

/* The definition is empty for a login without SHOW VIEW. */
static const char VIEWS[] =
    "SELECT TABLE_NAME AS name, CONCAT('SQL SECURITY ', SECURITY_TYPE, ' ') AS `before`,"
    " CONCAT('AS ', NULLIF(VIEW_DEFINITION, ''),"
    "  IF(CHECK_OPTION = 'NONE', '', CONCAT(' WITH ', CHECK_OPTION, ' CHECK OPTION'))) AS `after`"
    OF_SCHEMA("VIEWS", "TABLE_SCHEMA") " ORDER BY 1";

static const char NAMES[] =
    "SELECT TABLE_NAME AS name, NULL AS tbl" OF_SCHEMA("TABLES", "TABLE_SCHEMA")
    " UNION ALL SELECT CONSTRAINT_NAME, TABLE_NAME" OF_SCHEMA("TABLE_CONSTRAINTS", "TABLE_SCHEMA")
    " AND CONSTRAINT_TYPE IN ('FOREIGN KEY', 'CHECK')";

#define TABLES_WITH(kind, condition)                                                               \
    " UNION SELECT '" kind "', TABLE_NAME, NULL" OF_SCHEMA("TABLES", "TABLE_SCHEMA")               \
    " AND TABLE_TYPE NOT IN ('VIEW', 'SEQUENCE') AND " condition

static const char OTHERS[] =
    "SELECT 'trigger' AS kind, EVENT_OBJECT_TABLE AS tbl, TRIGGER_NAME AS name"
    OF_SCHEMA("TRIGGERS", "EVENT_OBJECT_SCHEMA")
    " UNION SELECT 'routine', NULL, ROUTINE_NAME" OF_SCHEMA("ROUTINES", "ROUTINE_SCHEMA")
    " UNION SELECT 'event', NULL, EVENT_NAME" OF_SCHEMA("EVENTS", "EVENT_SCHEMA")
    " UNION SELECT 'sequence', NULL, TABLE_NAME" OF_SCHEMA("TABLES", "TABLE_SCHEMA")
    "  AND TABLE_TYPE = 'SEQUENCE'"
    " UNION SELECT 'comments', TABLE_NAME, NULL" OF_SCHEMA("COLUMNS", "TABLE_SCHEMA")
    "  AND COLUMN_COMMENT <> ''"
    " UNION SELECT 'comments', TABLE_NAME, NULL" OF_SCHEMA("STATISTICS", "TABLE_SCHEMA")
    "  AND INDEX_COMMENT <> ''"
    " UNION SELECT 'privileges', TABLE_NAME, NULL" OF_SCHEMA("TABLE_PRIVILEGES", "TABLE_SCHEMA")
    " UNION SELECT 'privileges', TABLE_NAME, NULL" OF_SCHEMA("COLUMN_PRIVILEGES", "TABLE_SCHEMA")
    /* A grant on a database names it by a pattern. */
    " UNION SELECT 'privileges', NULL, NULL FROM information_schema.SCHEMA_PRIVILEGES"
    "  WHERE $schema LIKE TABLE_SCHEMA"
    TABLES_WITH("comments", "TABLE_COMMENT <> ''")
    TABLES_WITH("partitioning", "CREATE_OPTIONS LIKE '%partitioned%'")
    TABLES_WITH("system versioning", "TABLE_TYPE = 'SYSTEM VERSIONED'")
    TABLES_WITH("storage options", "(ENGINE <> 'InnoDB' OR CREATE_OPTIONS LIKE '%=%')")
    " ORDER BY 1, 2, 3";

#define SHARED_PARTS                                                                               \
    [PART_TABLES] = TABLES, [PART_KEYS] = KEYS, [PART_VIEWS] = VIEWS, [PART_NAMES] = NAMES,        \
    [PART_OTHERS] = OTHERS

static const char MARIADB_CHECKS[] =
    "SELECT TABLE_NAME AS tbl, CONSTRAINT_NAME AS name, CHECK_CLAUSE AS expression"
    OF_SCHEMA("CHECK_CONSTRAINTS", "CONSTRAINT_SCHEMA");

const CatalogQueries mariadb_catalog_queries = {
    "DATABASE()",
    { SHARED_PARTS,
      [PART_COLUMNS] = COLUMNS("COALESCE(GENERATION_EXPRESSION, NULLIF(COLUMN_DEFAULT, 'NULL'))"),
      [PART_INDEXES] = INDEXES("NULL"),
      [PART_CHECKS] = MARIADB_CHECKS },
};

/* A default that is no expression is given as its bare value. */
#define MYSQL_EXPRESSION                                                                           \
    "CASE WHEN GENERATION_EXPRESSION <> '' THEN " UNESCAPED("GENERATION_EXPRESSION")               \
    " WHEN EXTRA LIKE '%DEFAULT_GENERATED%' OR DATA_TYPE IN ('bit', 'binary', 'varbinary')"        \
    "  THEN " UNESCAPED("COLUMN_DEFAULT")                                                          \
    " WHEN COLUMN_DEFAULT IS NOT NULL THEN QUOTE(CONVERT(COLUMN_DEFAULT USING utf8mb4)) END"

static const char MYSQL_CHECKS[] =
    "SELECT TABLE_NAME AS tbl, CONSTRAINT_NAME AS name, ENFORCED = 'NO' AS is_unchecked,"
    " " UNESCAPED("CHECK_CLAUSE") " AS expression FROM information_schema.CHECK_CONSTRAINTS"
    " JOIN information_schema.TABLE_CONSTRAINTS USING (CONSTRAINT_SCHEMA, CONSTRAINT_NAME)"
    " WHERE CONSTRAINT_SCHEMA = $schema AND CONSTRAINT_TYPE = 'CHECK'";

const CatalogQueries mysql_catalog_queries = {
    "DATABASE()",
    { SHARED_PARTS, [PART_COLUMNS] = COLUMNS(MYSQL_EXPRESSION),
      [PART_INDEXES] = INDEXES(UNESCAPED("EXPRESSION")), [PART_CHECKS] = MYSQL_CHECKS },
};
