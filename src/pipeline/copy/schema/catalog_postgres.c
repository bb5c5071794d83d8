/* PostgreSQL's catalog, from version 12 on. */
#include "pool/driver/dialect_postgres.h"
#include "src/pipeline/copy/schema/catalog_queries.h"

/* The formatter cannot lay out strings that have macros between them. */
/* clang-format off */
#define SCHEMA "(SELECT oid FROM pg_namespace WHERE nspname = $schema)"
#define OWN_TABLES " WHERE c.relnamespace = " SCHEMA " AND c.relkind IN ('r', 'p')"
#define BUILT_IN "'pg_catalog'::regnamespace"

#define IN_NO_EXTENSION(class, oid)                                                                \
    " AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = '" class "'::regclass"                 \
    " AND objid = " oid " AND deptype IN ('e', 'i'))"

/* Built-in objects leave no dependency. The enums of the table's columns come with it. */
#define NEEDS_OBJECTS(class, id)                                                                   \
    "EXISTS (SELECT FROM pg_depend WHERE classid = '" class "'::regclass AND objid = " id          \
    " AND refobjid <> c.oid AND refobjid NOT IN (SELECT y.oid FROM pg_attribute JOIN pg_type y"    \
    "  ON y.oid = atttypid AND y.typtype = 'e' AND y.typnamespace = c.relnamespace"                \
    "  WHERE attrelid = c.oid))"

#define ACTION(code)                                                                               \
    "CASE " code " WHEN 'r' THEN 'RESTRICT' WHEN 'c' THEN 'CASCADE' WHEN 'n' THEN 'SET NULL'"      \
    " WHEN 'd' THEN 'SET DEFAULT' END"

/* Of the sequence `s` and its row of pg_sequence. */
#define SEQUENCE_STATE                                                                             \
    " 'INCREMENT ' || seqincrement || ' MINVALUE ' || seqmin || ' MAXVALUE ' || seqmax"            \
    "  || ' CACHE ' || seqcache || CASE WHEN seqcycle THEN ' CYCLE' ELSE '' END"                   \
    "  AS sequence_options,"                                                                       \
    " CASE WHEN has_sequence_privilege(s.oid, 'SELECT') THEN format('SELECT greatest(%s, least(%s,"\
    "  last_value::numeric + is_called::int * (%s)::numeric))::text AS next_value FROM %s',"       \
    "  seqmin, seqmax, seqincrement, s.oid::regclass) END AS next_value_query"

/* The sequence, if the default `d` is its next value and no more. */
#define NUMBERING                                                                                  \
    "SELECT refobjid FROM pg_depend WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid"      \
    " AND pg_get_expr(adbin, adrelid) ~ '^nextval[(]''([^'']|'''')*''::regclass[)]$'"              \
    " UNION SELECT " POSTGRES_SEQUENCE_BY_NAME

static const char TABLES[] =
    "SELECT relname AS name, obj_description(c.oid, 'pg_class')"
    " IN ('" UNFINISHED_MARK "', '" PARTIAL_MARK "') AS is_unfinished FROM pg_class c" OWN_TABLES;

/* `t` is the column's type, and `b` the same or its domain's base. */
static const char COLUMNS[] =
    "SELECT c.relname AS tbl, attname AS name, e.typname AS enum_name,"
    " CASE WHEN b.typnamespace = " BUILT_IN " AND b.typname !~ '^_?reg'"
    "  THEN format_type(b.oid, greatest(atttypmod, t.typtypmod)) END AS type,"
    " CASE WHEN attcollation <> b.typcollation THEN collname END AS collation,"
    " b.oid = 'bpchar'::regtype OR NOT collisdeterministic"
    "  OR (b.typnamespace <> " BUILT_IN " AND e.oid IS NULL) AS is_inexact,"
    " coalesce(pg_get_expr(adbin, adrelid), pg_get_expr(t.typdefaultbin, 0)) AS expression,"
    " CASE attgenerated WHEN 's' THEN 'STORED' WHEN 'v' THEN 'VIRTUAL' END AS storage,"
    " t.typtype = 'd' OR " NEEDS_OBJECTS("pg_attrdef", "d.oid") " AS needs_objects,"
    " s.oid IS NOT NULL AS is_numbered, s.relname AS sequence, seqincrement::text AS step,"
    " CASE attidentity WHEN 'a' THEN 'ALWAYS' WHEN 'd' THEN 'BY DEFAULT' END AS identity,"
    SEQUENCE_STATE ","
    " (SELECT count(*) > 1 FROM pg_depend WHERE refclassid = 'pg_class'::regclass"
    "  AND refobjid = s.oid AND classid = 'pg_attrdef'::regclass)"
    "  OR (" POSTGRES_SEQUENCE_BY_NAME " IS NOT NULL AND (SELECT count(*) > 1 FROM pg_attrdef"
    "   WHERE " POSTGRES_SEQUENCE_BY_NAME " = s.oid)) AS shares_sequence,"
    " EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = s.oid"
    "  AND refobjid = c.oid AND refobjsubid = attnum) AS owns_sequence"
    " FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped"
    " JOIN pg_type t ON t.oid = atttypid"
    " JOIN pg_type b ON b.oid = coalesce(nullif(t.typbasetype, 0), t.oid)"
    " LEFT JOIN pg_type e ON e.oid = coalesce(nullif(b.typelem, 0), b.oid) AND e.typtype = 'e'"
    " LEFT JOIN pg_collation co ON co.oid = attcollation"
    " LEFT JOIN pg_attrdef d ON adrelid = c.oid AND adnum = attnum"
    " LEFT JOIN LATERAL (SELECT q.* FROM pg_sequence q WHERE seqrelid IN (" NUMBERING
    "  UNION SELECT objid FROM pg_depend WHERE refclassid = 'pg_class'::regclass"
    "   AND refobjid = c.oid AND refobjsubid = attnum AND deptype = 'i')) q ON true"
    " LEFT JOIN pg_class s ON s.oid = seqrelid" OWN_TABLES;

static const char SEQUENCES[] =
    "SELECT s.relname AS name, s.relname AS sequence," SEQUENCE_STATE
    " FROM pg_class s JOIN pg_sequence ON seqrelid = s.oid WHERE s.relnamespace = " SCHEMA
    IN_NO_EXTENSION("pg_class", "s.oid")
    " AND s.oid NOT IN (SELECT id FROM pg_class c JOIN pg_attrdef d ON adrelid = c.oid,"
    "  LATERAL (" NUMBERING ") n(id)" OWN_TABLES " AND id IS NOT NULL) ORDER BY 1";

static const char INDEXES[] =
    "SELECT c.relname AS tbl, i.relname AS name, indisunique AS is_unique,"
    " indisprimary AS is_primary, nullif(nullif(amname, 'btree'), 'hash') AS method,"
    " attname AS col, indoption[n] & 1 AS is_descending,"
    " pg_get_expr(indpred, indrelid) AS predicate, pg_get_indexdef(i.oid) AS statement,"
    " pg_get_constraintdef(k.oid) AS definition,"
    " CASE WHEN indisexclusion THEN 'an exclusion' WHEN NOT indimmediate THEN 'a deferred check'"
    "  WHEN to_jsonb(x) ->> 'indnullsnotdistinct' = 'true' THEN 'NULLS NOT DISTINCT' END"
    "  AS peculiarity"
    " FROM pg_class c JOIN pg_index x ON indrelid = c.oid AND indisvalid"
    " JOIN pg_class i ON i.oid = indexrelid JOIN pg_am m ON m.oid = i.relam"
    " LEFT JOIN pg_constraint k ON conrelid = c.oid AND conindid = i.oid"
    "  AND contype IN ('p', 'u', 'x')"
    " CROSS JOIN generate_series(0, indnkeyatts - 1) n"
    " LEFT JOIN pg_attribute ON attrelid = c.oid AND attnum = indkey[n]" OWN_TABLES
    " ORDER BY 1, 2, n";

static const char CHECKS[] =
    "SELECT relname AS tbl, conname::text AS name, pg_get_expr(conbin, conrelid) AS expression,"
    " NULL AS subject, NOT convalidated AS is_unchecked,"
    " " NEEDS_OBJECTS("pg_constraint", "k.oid") " AS needs_objects"
    " FROM pg_class c JOIN pg_constraint k ON conrelid = c.oid AND contype = 'c'" OWN_TABLES
    " UNION ALL SELECT relname, attname || '_' || conname, pg_get_expr(conbin, 0), attname,"
    " NOT convalidated, true FROM pg_class c JOIN pg_attribute ON attrelid = c.oid"
    " JOIN pg_constraint ON contypid = atttypid AND contypid <> 0 AND contype = 'c'" OWN_TABLES
    " ORDER BY 1, 2";

static const char KEYS[] =
    "SELECT c.relname AS tbl, conname AS name, p.relname AS parent,"
    " nullif(nspname, $schema) AS parent_schema, a.attname AS col, b.attname AS parent_col,"
    " " ACTION("confupdtype") " AS on_update, " ACTION("confdeltype") " AS on_delete,"
    " CASE WHEN condeferred THEN 'DEFERRABLE INITIALLY DEFERRED'"
    "  WHEN condeferrable THEN 'DEFERRABLE' END AS deferral,"
    " confmatchtype = 'f' AND cardinality(conkey) > 1 AS matches_fully,"
    " convalidated AS is_checked, pg_get_constraintdef(k.oid) AS definition,"
    " obj_description(k.oid, 'pg_constraint') AS comment"
    " FROM pg_class c JOIN pg_constraint k ON conrelid = c.oid AND contype = 'f'"
    "  AND conparentid = 0"
    " JOIN pg_class p ON p.oid = confrelid JOIN pg_namespace s ON s.oid = p.relnamespace"
    " CROSS JOIN generate_subscripts(conkey, 1) n"
    " JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = conkey[n]"
    " JOIN pg_attribute b ON b.attrelid = p.oid AND b.attnum = confkey[n]" OWN_TABLES
    " ORDER BY 1, 2, n";

static const char VIEWS[] =
    "SELECT relname AS name, coalesce('WITH (' || array_to_string(reloptions, ', ') || ') ', '')"
    " || 'AS' || rtrim(pg_get_viewdef(c.oid), ';') AS after FROM pg_class c"
    " WHERE relkind = 'v' AND relnamespace = " SCHEMA IN_NO_EXTENSION("pg_class", "c.oid")
    " ORDER BY c.oid";

static const char NAMES[] =
    "SELECT c.relname AS name, t.relname AS tbl, NULL AS labels FROM pg_class c"
    " LEFT JOIN pg_index ON indexrelid = c.oid LEFT JOIN pg_class t ON t.oid = indrelid"
    " WHERE c.relnamespace = " SCHEMA
    " UNION ALL SELECT typname, NULL, (SELECT string_agg(enumlabel || chr(10), ''"
    "  ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = y.oid)"
    " FROM pg_type y WHERE typrelid = 0 AND typnamespace = " SCHEMA;

#define OBJECTS(kind, catalog, name, namespace)                                                    \
    " UNION ALL SELECT '" kind "', NULL, " name " FROM " catalog " o WHERE " namespace " = " SCHEMA \
    IN_NO_EXTENSION(catalog, "o.oid")

static const char OTHERS[] =
    "SELECT 'trigger' AS kind, relname AS tbl, tgname::text AS name FROM pg_class c"
    " JOIN pg_trigger ON tgrelid = c.oid AND NOT tgisinternal WHERE relnamespace = " SCHEMA
    " UNION ALL SELECT 'rule', relname, rulename FROM pg_class c JOIN pg_rewrite"
    "  ON ev_class = c.oid AND rulename <> '_RETURN' WHERE relnamespace = " SCHEMA
    " UNION ALL SELECT 'policy', relname, polname FROM pg_class c"
    "  JOIN pg_policy ON polrelid = c.oid" OWN_TABLES
    " UNION ALL SELECT 'statistics', relname, stxname FROM pg_class c"
    "  JOIN pg_statistic_ext ON stxrelid = c.oid" OWN_TABLES
    " UNION ALL SELECT kind, relname, NULL FROM pg_class c, LATERAL (VALUES"
    "  ('partitioning', relkind = 'p'), ('row security', relrowsecurity),"
    "  ('inheritance', EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid)),"
    "  ('replica identity', relreplident <> 'd'),"
    "  ('storage options', reloptions IS NOT NULL OR relpersistence = 'u' OR reltablespace <> 0"
    "   OR EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND indisclustered)"
    "   OR EXISTS (SELECT FROM pg_attribute a JOIN pg_type y ON y.oid = atttypid"
    "    WHERE attrelid = c.oid AND attnum > 0 AND (attstorage <> typstorage OR attstattarget >= 0"
    "    OR attoptions::text ~ 'n_distinct' OR to_jsonb(a) ->> 'attcompression' <> '')))"
    "  ) v(kind, applies)" OWN_TABLES " AND applies"
    " UNION ALL SELECT kind, relname, NULL FROM pg_class c, LATERAL (VALUES"
    "  ('privileges', relacl IS NOT NULL"
    "   OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attacl IS NOT NULL)),"
    "  ('owner', relkind <> 'S' AND pg_get_userbyid(relowner) <> current_user),"
    "  ('comments', EXISTS (SELECT FROM pg_description WHERE (classoid, objoid) IN ("
    "   SELECT c.tableoid, c.oid"
    "   UNION ALL SELECT c.tableoid, indexrelid FROM pg_index WHERE indrelid = c.oid"
    "   UNION ALL SELECT tableoid, oid FROM pg_constraint WHERE conrelid = c.oid)))"
    "  ) v(kind, applies) WHERE applies AND relkind IN ('r', 'p', 'v', 'S')"
    "  AND relnamespace = " SCHEMA IN_NO_EXTENSION("pg_class", "c.oid")
    " UNION ALL SELECT 'invalid index', c.relname, i.relname FROM pg_class c JOIN pg_index"
    "  ON indrelid = c.oid AND NOT indisvalid JOIN pg_class i ON i.oid = indexrelid" OWN_TABLES
    " UNION ALL SELECT 'foreign table options', relname, NULL FROM pg_class"
    "  WHERE relkind = 'f' AND relnamespace = " SCHEMA
    OBJECTS("collation", "pg_collation", "collname", "collnamespace")
    OBJECTS("operator", "pg_operator", "oprname", "oprnamespace")
    OBJECTS("operator class", "pg_opclass", "opcname", "opcnamespace")
    OBJECTS("text search configuration", "pg_ts_config", "cfgname", "cfgnamespace")
    OBJECTS("text search dictionary", "pg_ts_dict", "dictname", "dictnamespace")
    OBJECTS("routine", "pg_proc", "proname", "pronamespace")
    " UNION ALL SELECT 'event trigger', NULL, evtname FROM pg_event_trigger"
    " UNION ALL SELECT 'publication', NULL, pubname FROM pg_publication"
    " UNION ALL SELECT kind, NULL, NULL FROM (VALUES"
    "  ('large objects', EXISTS (SELECT FROM pg_largeobject_metadata)),"
    "  ('default privileges', EXISTS (SELECT FROM pg_default_acl"
    "   WHERE defaclnamespace IN (0, " SCHEMA "))),"
    "  ('privileges', EXISTS (SELECT FROM pg_namespace, aclexplode(nspacl)"
    "   WHERE nspname = $schema AND grantee NOT IN (0, nspowner)))) v(kind, applies) WHERE applies"
    " UNION ALL SELECT 'materialized view', NULL, relname FROM pg_class"
    "  WHERE relkind = 'm' AND relnamespace = " SCHEMA
    " UNION ALL SELECT CASE typtype WHEN 'd' THEN 'domain' ELSE 'type' END, NULL, typname"
    "  FROM pg_type y WHERE (typtype <> 'e' OR NOT EXISTS (SELECT FROM pg_attribute"
    "   WHERE atttypid IN (y.oid, typarray)))"
    "  AND typnamespace = " SCHEMA IN_NO_EXTENSION("pg_type", "y.oid")
    " UNION ALL SELECT 'extension', NULL, extname FROM pg_extension WHERE extname <> 'plpgsql'"
    " UNION ALL SELECT 'schema', NULL, nspname FROM pg_namespace n WHERE nspname <> $schema"
    "  AND nspname !~ '^(pg_|information_schema$)'"
    "  AND EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid)"
    " ORDER BY 1, 2, 3";

const CatalogQueries postgres_catalog_queries = {
    "current_schema()",
    { [PART_TABLES] = TABLES,
      [PART_COLUMNS] = COLUMNS,
      [PART_SEQUENCES] = SEQUENCES,
      [PART_INDEXES] = INDEXES,
      [PART_CHECKS] = CHECKS,
      [PART_KEYS] = KEYS,
      [PART_VIEWS] = VIEWS,
      [PART_NAMES] = NAMES,
      [PART_OTHERS] = OTHERS },
};
