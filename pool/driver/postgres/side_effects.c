/* What else a write to a table sets off: its triggers, and the cascades of its deletes. */
#include "pool/driver/clock_trigger.h"
#include "pool/driver/postgres/catalog.h"
#include "pool/driver/postgres/run.h"

/* Bits of pg_trigger.tgtype. */
enum {
    FIRES_FOR_ROW = 1,
    FIRES_BEFORE = 2,
    FIRES_ON_INSERT = 4,
    FIRES_ON_UPDATE = 16,
};

enum {
    TRIGGER_TYPE,
    TRIGGER_IS_OWN,
    TRIGGER_HAS_CONDITION,
    TRIGGER_BODY,
    TRIGGER_MODDATETIME_COLUMN,
};

static bool is_clock_trigger(Table *table, char **row)
{
    int64_t type = catalog_number(row[TRIGGER_TYPE], 0);
    bool on_insert = type & FIRES_ON_INSERT;

    if ((type & ~(FIRES_ON_INSERT | FIRES_ON_UPDATE)) != (FIRES_FOR_ROW | FIRES_BEFORE) ||
        catalog_is_true(row[TRIGGER_HAS_CONDITION]))
        return false;
    if (row[TRIGGER_MODDATETIME_COLUMN])
        return clock_trigger_add_column(table, row[TRIGGER_MODDATETIME_COLUMN], on_insert);
    return row[TRIGGER_BODY] &&
           clock_trigger_read(table, SYNTAX_POSTGRES, row[TRIGGER_BODY], on_insert);
}

bool pg_read_triggers(Postgres *pg, Table *table, const char *oid, Fault **fault)
{
    static const char sql[] = PG_FAMILY
        "SELECT DISTINCT tgtype, tgrelid = $1, tgqual IS NOT NULL,"
        " CASE WHEN lanname = 'plpgsql' THEN prosrc END,"
        " CASE WHEN probin = '$libdir/moddatetime'"
        "  THEN split_part(encode(tgargs, 'escape'), chr(92), 1) END"
        " FROM family JOIN pg_trigger ON tgrelid = id JOIN pg_proc p ON p.oid = tgfoid"
        " JOIN pg_language l ON l.oid = prolang WHERE NOT tgisinternal AND tgenabled <> 'D'";
    g_autoptr(Rows) rows = pg_query(pg, sql, "xxx??", (const char *[]){ oid, NULL }, fault);

    for (guint i = 0; rows && i < rows->len; i++) {
        char **row = rows_at(rows, i);
        /* A partition's triggers for statements do not fire for writes to its parent. */
        bool is_for_statement = catalog_is_true(row[TRIGGER_IS_OWN]) &&
                                !(catalog_number(row[TRIGGER_TYPE], 0) & FIRES_FOR_ROW);

        table_add_trigger(table, is_for_statement               ? TRIGGERS_ANY
                                 : is_clock_trigger(table, row) ? TRIGGERS_CLOCK
                                                                : TRIGGERS_ROW);
    }
    return rows;
}

/* pg_constraint has no index on the table that is pointed at, but each foreign key has triggers. */
#define KEYS_TO_REACHED                                                                            \
    " FROM reached JOIN pg_trigger ON tgrelid = id JOIN pg_constraint k ON k.oid = tgconstraint"   \
    " WHERE contype = 'f' AND confrelid = id"

/*
 * `reached` is the tables that a delete can change. Deletes are independent if those run no users'
 * code and do not lead back, and either every foreign key cascades, or each such table has only one
 * of them, so that its rows depend on one row each.
 */
static bool read_cascades(Postgres *pg, const Table *table, Cascades *cascades, Fault **fault)
{
    static const char sql[] =
        "WITH RECURSIVE reached(id) AS (SELECT $1::oid UNION SELECT conrelid" KEYS_TO_REACHED
        "  AND (confdeltype NOT IN ('a', 'r') OR id <> $1 AND confupdtype NOT IN ('a', 'r'))),"
        " link AS (SELECT DISTINCT k.oid, conrelid AS child, confrelid AS parent, conindid,"
        "  confdeltype AS action, confupdtype" KEYS_TO_REACHED ")"
        " SELECT NOT EXISTS (SELECT 1 FROM reached JOIN pg_class c ON c.oid = id"
        "  WHERE relkind <> 'r' OR relhassubclass OR relhasrules"
        "  OR EXISTS (SELECT 1 FROM pg_inherits WHERE inhrelid = id))"
        " AND NOT EXISTS (SELECT 1 FROM reached JOIN pg_trigger ON tgrelid = id"
        "  WHERE id <> $1 AND NOT tgisinternal AND tgenabled <> 'D' AND (tgtype & 8 <> 0"
        "   OR tgtype & 16 <> 0 AND EXISTS (SELECT 1 FROM link WHERE action = 'n')))"
        " AND NOT EXISTS (SELECT 1 FROM link JOIN pg_index ON indexrelid = conindid"
        "  WHERE child = $1 OR 'd' IN (action, confupdtype) OR parent = $1 AND NOT indisprimary)"
        " AND (NOT EXISTS (SELECT 1 FROM link WHERE action <> 'c') OR NOT EXISTS ("
        "  SELECT 1 FROM link JOIN reached ON id = child GROUP BY child HAVING count(*) > 1))";
    g_autofree char *oid = g_strdup_printf("%u", table->native_id);
    g_autoptr(Rows) rows = pg_query(pg, sql, "x", (const char *[]){ oid, NULL }, fault);

    bool are_independent = rows && rows->len > 0 && catalog_is_true(rows_at(rows, 0)[0]);
    *cascades = are_independent ? CASCADES_INDEPENDENT : CASCADES_UNKNOWN;
    return rows;
}

bool pg_read_cascades(Postgres *pg, Table *table, Fault **fault)
{
    return !table->is_referenced || table_has_opaque_triggers(table) ||
           read_cascades(pg, table, &table->cascades, fault);
}

bool pg_check_references(Connection *connection, const Table *table, bool *unchanged, Fault **fault)
{
    Cascades now = CASCADES_UNKNOWN;

    if (table->cascades != CASCADES_UNKNOWN &&
        !read_cascades(postgres_of(connection), table, &now, fault))
        return false;
    *unchanged = now == table->cascades;
    return true;
}
