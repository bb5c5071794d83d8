/*
 * Describes a table. Every query takes an OID as $1. Catalog columns that older servers and
 * Greenplum lack are read through row_to_json, which makes them NULL there. stamp.c must cover
 * whatever is read here.
 */
#include "pool/driver/postgres/catalog.h"

#include "pool/driver/dialect_postgres.h"
#include "pool/driver/postgres/run.h"
#include "pool/driver/postgres/scope.h"
#include "pool/driver/postgres/types.h"

static Rows *query_catalog(Postgres *pg, const char *sql, const char *shape, const char *oid,
                           Fault **fault)
{
    return pg_query(pg, sql, shape, (const char *[]){ oid, NULL }, fault);
}

/* For the queries that are slow to plan, and that print no name as the search path has it. */
static Rows *query_family(Postgres *pg, const char *sql, const char *shape, const char *oid,
                          Fault **fault)
{
    return pg_query_any_path(pg, sql, shape, (const char *[]){ oid, NULL }, fault);
}

static bool read_labels(Postgres *pg, Type *type, const char *oid, Fault **fault)
{
    g_autoptr(Rows) rows = query_catalog(
        pg, "SELECT enumlabel FROM pg_enum WHERE enumtypid = $1 ORDER BY enumsortorder", "x", oid,
        fault);

    if (!rows)
        return false;
    type->kind = TYPE_ENUM;
    type->labels = g_new0(char *, rows->len + 1);
    for (guint i = 0; i < rows->len; i++)
        type->labels[i] = g_strdup(rows_at(rows, i)[0]);
    return true;
}

static bool read_subkind(Postgres *pg, Type *type, const char *modifier, Fault **fault)
{
    if (type->kind != TYPE_OTHER)
        return true;
    g_autofree char *oid = g_strdup_printf("%u", type->native);
    const char *sql = type->native == OID_MONEY
                          ? "SELECT format_type($1, $2) || ' ' || " MONEY_SAMPLE_SQL
                          : "SELECT format_type($1, $2)";
    g_autoptr(Rows) rows = pg_query(pg, sql, "x", (const char *[]){ oid, modifier, NULL }, fault);

    for (guint i = 0; rows && i < rows->len; i++)
        postgres_set_subkind(type, rows_at(rows, i)[0]);
    return rows;
}

static bool read_type(Postgres *pg, Type *type, Column *column, const char *oid,
                      const char *modifier, Fault **fault);

static bool read_fields(Postgres *pg, Type *type, const char *oid, Fault **fault)
{
    static const char sql[] =
        "SELECT attname, atttypid, atttypmod FROM pg_attribute JOIN pg_type t"
        " ON attrelid = typrelid WHERE t.oid = $1 AND attnum > 0 AND NOT attisdropped"
        " ORDER BY attnum";
    g_autoptr(Rows) rows = query_catalog(pg, sql, "xxx", oid, fault);

    if (!rows)
        return false;
    type->subkind = SUBKIND_COMPOSITE;
    type->labels = g_new0(char *, rows->len + 1);
    type->fields = g_new0(Type, rows->len);
    for (guint i = 0; i < rows->len; i++) {
        char **row = rows_at(rows, i);
        type->labels[i] = g_strdup(row[0]);
        if (!read_type(pg, &type->fields[i], NULL, row[1], row[2], fault))
            return false;
    }
    return true;
}

/* For a range or multirange that a user has defined. */
static bool read_bounds(Postgres *pg, Type *type, const char *oid, Fault **fault)
{
    static const char sql[] = "SELECT rngsubtype FROM pg_range r WHERE $1::oid"
                              " IN (rngtypid, (row_to_json(r) ->> 'rngmultitypid')::oid)";
    g_autoptr(Rows) rows = query_catalog(pg, sql, "x", oid, fault);
    Type bound = { 0 };

    if (!rows || !rows->len)
        return rows;
    bool is_read = read_type(pg, &bound, NULL, rows_at(rows, 0)[0], "-1", fault);
    postgres_set_range(type, bound.kind);
    type_clear(&bound);
    return is_read;
}

/* A domain is read as its base type, and adds its NOT NULL and default to `column`, if given. */
static bool read_type(Postgres *pg, Type *type, Column *column, const char *oid,
                      const char *modifier, Fault **fault)
{
    enum {
        CLASS,
        BASE,
        BASE_MODIFIER,
        NOT_NULL,
        HAS_DEFAULT,
        ELEMENT,
        IS_TEXT,
        NAME,
        BARE_NAME,
        EQUALS
    };
    static const char sql[] =
        "SELECT typtype, typbasetype, typtypmod, typnotnull, typdefault IS NOT NULL,"
        " (SELECT e.oid FROM pg_type e WHERE e.oid = t.typelem AND e.typarray = t.oid"
        "  AND e.typdelim = ','), typcategory = 'S', format_type(oid, NULL), typname,"
        " " POSTGRES_OWN_EQUALS("t.oid", "t.typnamespace") " FROM pg_type t WHERE oid = $1";

    if (pg_builtin_type(type, catalog_number(oid, 0), (int)catalog_number(modifier, 0)))
        return read_subkind(pg, type->element ? type->element : type, modifier, fault);
    g_autoptr(Rows) rows = query_catalog(pg, sql, "xxxxx?xxx?", oid, fault);
    if (!rows || !rows->len)
        return rows;

    char **row = rows->pdata[0];
    if (*row[CLASS] == 'd') {
        if (column) {
            column->not_null |= catalog_is_true(row[NOT_NULL]);
            column->has_default |= catalog_is_true(row[HAS_DEFAULT]);
        }
        return read_type(pg, type, column, row[BASE], row[BASE_MODIFIER], fault);
    }
    type->name = g_strdup(row[NAME]);
    if (*row[CLASS] == 'e')
        return read_labels(pg, type, oid, fault);
    if (*row[CLASS] == 'c')
        return read_fields(pg, type, oid, fault);
    if (*row[CLASS] == 'r' || *row[CLASS] == 'm')
        return read_bounds(pg, type, oid, fault);
    if (row[ELEMENT]) {
        type->kind = TYPE_ARRAY;
        type->element = g_new0(Type, 1);
        return read_type(pg, type->element, NULL, row[ELEMENT], modifier, fault);
    }
    type->equals = g_strdup(row[EQUALS]);
    type->refuses_nul = catalog_is_true(row[IS_TEXT]);
    type->kind = catalog_is_true(row[IS_TEXT]) ? TYPE_TEXT : TYPE_OTHER;
    postgres_set_subkind(type, row[BARE_NAME]);
    return true;
}

static Equality equality_of(const Type *type, bool loose_collation)
{
    switch (type->kind) {
    case TYPE_TEXT:
        if (loose_collation || !pg_builtin_name(type->native))
            return EQUALITY_UNKNOWN;
        return type->native == OID_BPCHAR ? EQUALITY_FOLDED : EQUALITY_BYTES;
    case TYPE_DECIMAL:
        return type->precision && type->scale == 0 ? EQUALITY_BYTES : EQUALITY_UNKNOWN;
    case TYPE_OTHER:
    case TYPE_FLOAT:
    case TYPE_JSON:
    case TYPE_ARRAY:
        return EQUALITY_UNKNOWN;
    default:
        return EQUALITY_BYTES;
    }
}

/* A constant, or one of the usual calls. */
static bool cannot_fail(const char *expression)
{
    static const char *const calls[] = { "now()", "clock_timestamp()", "gen_random_uuid()", NULL };

    return !strchr(expression, '(') || g_strv_contains(calls, expression);
}

/* Fills `numbers` with the server's number for each column. */
static bool read_columns(Postgres *pg, Table *table, const char *oid, GArray *numbers,
                         Fault **fault)
{
    enum {
        NUMBER,
        NAME,
        TYPE,
        MODIFIER,
        TYPE_NAME,
        NOT_NULL,
        DEFAULT,
        IDENTITY,
        GENERATED,
        LOOSE_COLLATION,
        CHECKED
    };
    static const char sql[] =
        "SELECT attnum, attname, atttypid, atttypmod, format_type(atttypid, atttypmod), attnotnull,"
        " coalesce((SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef"
        "  WHERE adrelid = attrelid AND adnum = attnum), ''),"
        " coalesce(row_to_json(a) ->> 'attidentity', ''), row_to_json(a) ->> 'attgenerated' <> '',"
        " (SELECT row_to_json(c) ->> 'collisdeterministic' = 'false' FROM pg_collation c"
        "  WHERE c.oid = attcollation),"
        " atttypid >= 16384 OR EXISTS (SELECT 1 FROM pg_inherits WHERE inhparent = $1)"
        "  OR EXISTS (SELECT 1 FROM pg_constraint"
        "   WHERE conrelid = $1 AND contype = 'c' AND conkey OPERATOR(pg_catalog.&&) ARRAY[attnum, "
        "0::int2])"
        " FROM pg_attribute a WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped"
        " ORDER BY attnum";
    g_autoptr(Rows) rows = query_catalog(pg, sql, "xxxxxxxx??x", oid, fault);

    for (guint i = 0; rows && i < rows->len; i++) {
        char **row = rows->pdata[i];
        Column *column = table_add_column(table, row[NAME]);
        int number = (int)catalog_number(row[NUMBER], 0);

        g_array_append_val(numbers, number);
        column->not_null = catalog_is_true(row[NOT_NULL]);
        column->has_default = *row[DEFAULT] || *row[IDENTITY];
        column->identity = *row[IDENTITY] || g_str_has_prefix(row[DEFAULT], "nextval(");
        column->immutable = *row[IDENTITY] == 'a';
        column->generated = catalog_is_true(row[GENERATED]);
        column->has_plain_default = !column->identity && !column->generated &&
                                    !catalog_is_true(row[CHECKED]) &&
                                    (*row[DEFAULT] ? cannot_fail(row[DEFAULT]) : !column->not_null);
        if (!read_type(pg, &column->type, column, row[TYPE], row[MODIFIER], fault))
            return false;
        column->equality = equality_of(&column->type, catalog_is_true(row[LOOSE_COLLATION]));
        g_free(column->type.name);
        column->type.name = g_strdup(row[TYPE_NAME]);
    }
    return rows;
}

/* `list` holds the server's numbers of the index's columns, and 0 for an expression. */
static bool add_key(Table *table, const GArray *numbers, const char *list, guint count,
                    bool primary)
{
    g_autofree guint *columns = g_new0(guint, count);
    char *next = (char *)list;

    for (guint i = 0; i < count; i++) {
        int64_t number = g_ascii_strtoll(next, &next, 10);
        while (columns[i] < numbers->len && g_array_index(numbers, int, columns[i]) != number)
            columns[i]++;
        if (columns[i] == numbers->len)
            return false;
    }
    table_add_key(table, columns, count, primary);
    return true;
}

static bool read_keys(Postgres *pg, Table *table, const char *oid, const GArray *numbers,
                      Fault **fault)
{
    enum {
        COLUMNS,
        COUNT,
        PRIMARY,
        PLAIN,
        NULLS_COLLIDE,
        IMMEDIATE
    };
    static const char sql[] = PG_FAMILY
        "SELECT indkey, coalesce(row_to_json(i) ->> 'indnkeyatts', indnatts::text),"
        " indisprimary,"
        " indrelid = $1 AND indisunique AND NOT indisexclusion"
        "  AND (indimmediate OR indisprimary)"
        "  AND indisvalid AND indpred IS NULL"
        "  AND NOT EXISTS (SELECT 1 FROM generate_subscripts(indcollation, 1) s"
        "   JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[s]"
        "   WHERE attcollation <> indcollation[s]),"
        " row_to_json(i) ->> 'indnullsnotdistinct' = 'true', indimmediate"
        " FROM pg_index i JOIN family ON id = indrelid WHERE (indisunique OR indisexclusion)"
        " AND (indrelid = $1"
        "  OR NOT EXISTS (SELECT 1 FROM pg_inherits WHERE inhrelid = indexrelid))"
        " ORDER BY indisprimary DESC, indexrelid";
    g_autoptr(Rows) rows = query_family(pg, sql, "xxxx?x", oid, fault);

    for (guint i = 0; rows && i < rows->len; i++) {
        char **row = rows->pdata[i];
        bool added = catalog_is_true(row[PLAIN]) &&
                     add_key(table, numbers, row[COLUMNS], catalog_number(row[COUNT], 0),
                             catalog_is_true(row[PRIMARY]));
        bool is_deferrable = !catalog_is_true(row[IMMEDIATE]);
        table->defers_primary_key |= added && is_deferrable;
        table->has_other_exclusions |=
            !added || is_deferrable || catalog_is_true(row[NULLS_COLLIDE]);
    }
    return rows;
}

static bool read_references(Postgres *pg, Table *table, const char *oid, Fault **fault)
{
    enum {
        PARENT,
        FROM_HERE,
        TO_HERE
    };
    static const char sql[] =
        PG_FAMILY "SELECT DISTINCT relname, conrelid IN (TABLE family), confrelid IN (TABLE family)"
                  " FROM pg_constraint JOIN pg_class p ON p.oid = confrelid WHERE contype = 'f'"
                  " AND (conrelid IN (TABLE family) OR confrelid IN (TABLE family)) ORDER BY 1";
    g_autoptr(Rows) rows = query_family(pg, sql, "xxx", oid, fault);

    for (guint i = 0; rows && i < rows->len; i++) {
        char **row = rows->pdata[i];
        if (catalog_is_true(row[FROM_HERE]))
            g_ptr_array_add(table->parents, g_strdup(row[PARENT]));
        table->is_referenced |= catalog_is_true(row[TO_HERE]);
        table->references_itself |=
            catalog_is_true(row[FROM_HERE]) && catalog_is_true(row[TO_HERE]);
    }
    return rows;
}

/* Defaults and checks that call a function which might read the table. */
#define CALLS_USERS_CODE(catalog, table_column)                                                    \
    "EXISTS (SELECT 1 FROM " catalog " o JOIN pg_depend d ON d.objid = o.oid"                      \
    " AND d.classid = '" catalog "'::regclass AND d.refclassid = 'pg_proc'::regclass"              \
    " JOIN pg_proc p ON p.oid = d.refobjid JOIN pg_language l ON l.oid = p.prolang"                \
    " WHERE o." table_column                                                                       \
    " = $1 AND p.provolatile <> 'i' AND lanname NOT IN ('c', 'internal'))"

static bool read_relation(Postgres *pg, Table *table, const char *oid, Fault **fault)
{
    enum {
        SCHEMA,
        NAME,
        IS_VIEW,
        VISIBLE,
        REWRITTEN,
        OBSERVED,
        DEFERRABLE
    };
    /* Views, foreign tables and inheritance hide where a row ends up, so they count as triggers. */
    /* clang-format off */
    static const char sql[] = PG_FAMILY
        "SELECT nspname, relname, relkind IN ('v', 'm'),"
        " pg_table_is_visible(c.oid) AND nspname <> 'pg_catalog',"
        " relkind NOT IN ('r', 'p') OR EXISTS (SELECT 1 FROM pg_rewrite WHERE ev_class = $1),"
        " EXISTS (SELECT 1 FROM family JOIN pg_class m ON m.oid = id"
        "  WHERE m.relkind NOT IN ('r', 'p') OR m.oid <> $1 AND c.relkind <> 'p')"
        " OR row_to_json(c) ->> 'relrowsecurity' = 'true'"
        " OR " CALLS_USERS_CODE("pg_attrdef", "adrelid")
        " OR " CALLS_USERS_CODE("pg_constraint", "conrelid") ","
        " EXISTS (SELECT 1 FROM family JOIN pg_trigger ON tgrelid = id WHERE tgdeferrable)"
        " FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = $1";
    /* clang-format on */
    const char *own_schema = pg_scope_schema(pg);
    g_autoptr(Rows) rows =
        (own_schema ? query_family : query_catalog)(pg, sql, "xxx?x?x", oid, fault);

    if (!rows)
        return false;
    if (!rows->len)
        return fault_set(fault, FAULT_UNKNOWN_TABLE, "the table has just been dropped");

    char **row = rows->pdata[0];
    table->sql_name = sql_qualified_name(pg->base.dialect, NULL, row[SCHEMA], row[NAME]);
    table->catalog = g_strdup(PQdb(pg->conn));
    table->schema = g_strdup(row[SCHEMA]);
    table->name = g_strdup(row[NAME]);
    table->is_view = catalog_is_true(row[IS_VIEW]);
    table->is_system = g_str_equal(table->schema, "pg_catalog");
    table->in_own_schema =
        own_schema ? g_str_equal(own_schema, table->schema) : catalog_is_true(row[VISIBLE]);
    if (catalog_is_true(row[REWRITTEN]))
        table_add_trigger(table, TRIGGERS_ANY);
    if (catalog_is_true(row[OBSERVED]))
        table_add_trigger(table, TRIGGERS_ROW);
    table->has_deferrable_constraints = catalog_is_true(row[DEFERRABLE]);
    return true;
}

Table *pg_describe(Connection *connection, const TableName *name, Fault **fault)
{
    Postgres *pg = postgres_of(connection);
    g_autofree char *oid = pg_find_table(pg, name, fault);
    if (!oid)
        return NULL;

    g_autoptr(Table) table = table_new();
    g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(int));
    table->native_id = catalog_number(oid, 0);
    table_set_asked(table, name->schema, name->name);

    /* The stamp comes first, so that a change made between these queries outdates it. */
    if (!pg_read_first_stamp(pg, table, fault))
        return NULL;
    if (!read_relation(pg, table, oid, fault))
        return NULL;
    if (!read_columns(pg, table, oid, numbers, fault))
        return NULL;
    if (!read_keys(pg, table, oid, numbers, fault))
        return NULL;
    if (!read_references(pg, table, oid, fault))
        return NULL;
    if (!pg_read_triggers(pg, table, oid, fault))
        return NULL;
    return pg_read_cascades(pg, table, fault) ? g_steal_pointer(&table) : NULL;
}
