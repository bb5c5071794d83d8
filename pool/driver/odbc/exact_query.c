#include "pool/driver/odbc/exact_query.h"

#include "pool/driver/odbc/execute.h"
#include "pool/driver/odbc/verb.h"
#include "pool/driver/sql_lexer.h"
#include "pool/driver/sqlite_cells.h"

/* A letter for the way in which the value is stored, and then the value. */
static const char SQLITE_VALUE[] =
    "CASE typeof(c#) WHEN 'integer' THEN 'i' || c# WHEN 'real' THEN 'r' || quote(c#)"
    " WHEN 'blob' THEN 'b' || hex(c#)"
    " WHEN 'text' THEN CASE WHEN instr(c#, char(0)) THEN 'h' || hex(c#) ELSE 't' || c# END END";

/* Outside these years a cell has no spelling, and the server's own has the offset. */
static const char POSTGRES_INSTANT[] =
    "CASE WHEN c# BETWEEN '0001-01-01 00:00Z' AND '9999-12-31 23:59:59.999999Z'"
    " THEN (c# AT TIME ZONE 'UTC')::text ELSE c#::text END";

/* Stands between the outer query and the sink, which sees the inner one's columns. */
typedef struct {
    RowSink sink; /* first, so that each is the other */
    RowSink *target;
    bool is_sqlite;
    Table *inner;
    Cell *cells;
    Arena *arena; /* for one row */
} ExactQuery;

static void exact_query_clear(ExactQuery *query)
{
    table_unref(query->inner);
    g_free(query->cells);
    arena_free(query->arena);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ExactQuery, exact_query_clear)

static bool keep_columns(RowSink *sink, const Column *columns, guint count,
                         Fault **fault G_GNUC_UNUSED)
{
    ExactQuery *query = (ExactQuery *)sink;

    for (guint i = 0; i < count; i++)
        table_copy_column(query->inner, &columns[i]);
    query->cells = g_new(Cell, count);
    return true;
}

static bool pass_columns(RowSink *sink, const Column *outer G_GNUC_UNUSED, guint count,
                         Fault **fault)
{
    ExactQuery *query = (ExactQuery *)sink;
    RowSink *target = query->target;

    return !target->columns || target->columns(target, table_column(query->inner, 0), count, fault);
}

static Cell read_sqlite_value(Cell tagged, TypeKind declared, Arena *arena)
{
    Span text = arena_copy(arena, (Span){ tagged.data + 1, tagged.size - 1 });
    NumberText *room = arena_alloc(arena, sizeof *room);
    Span bytes = { "", 0 };

    switch (*tagged.data) {
    case 'i':
        return sqlite_integer_cell(g_ascii_strtoll(text.data, NULL, 10), declared, room);
    case 'r':
        return sqlite_real_cell(g_ascii_strtod(text.data, NULL), declared, room);
    case 'b':
        hex_decode(text, arena, &bytes);
        return (Cell){ bytes.data, (uint32_t)bytes.size, TYPE_BINARY };
    case 'h':
        hex_decode(text, arena, &bytes);
        return sqlite_text_cell(arena_copy(arena, bytes), declared);
    default:
        return sqlite_text_cell(text, declared);
    }
}

static bool pass_row(RowSink *sink, const Cell *cells, guint count, Fault **fault)
{
    ExactQuery *query = (ExactQuery *)sink;

    arena_clear(query->arena);
    for (guint i = 0; i < count; i++) {
        TypeKind kind = table_column(query->inner, i)->type.kind;
        query->cells[i] = query->is_sqlite && cells[i].data
                              ? read_sqlite_value(cells[i], kind, query->arena)
                              : (Cell){ cells[i].data, cells[i].size, kind };
    }
    return query->target->row(query->target, query->cells, count, fault);
}

/* NULL for a column that the ODBC driver reads well. */
static const char *find_expression(const ExactQuery *query, TypeKind kind)
{
    if (query->is_sqlite)
        return SQLITE_VALUE;
    if (kind == TYPE_INSTANT)
        return POSTGRES_INSTANT;
    return kind == TYPE_DATE || kind == TYPE_TIMESTAMP ? "c#::text" : NULL;
}

/* NULL if no column needs it. */
static char *wrap_query(const ExactQuery *query, const char *sql)
{
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) values = g_string_new(NULL);
    bool is_needed = false;

    for (guint i = 0; i < query->inner->columns->len; i++) {
        const char *expression = find_expression(query, table_column(query->inner, i)->type.kind);
        g_autofree char *value = profile_fill(expression ? expression : "c#", "%u", i);
        is_needed |= expression != NULL;
        g_string_append_printf(names, "%sc%u", i ? ", " : "", i);
        g_string_append_printf(values, "%s%s", i ? ", " : "", value);
    }
    if (!is_needed)
        return NULL;
    /* The OFFSET keeps the two queries apart, so that the inner one's values are computed once. */
    return g_strdup_printf("WITH penstock_rows(%s) AS (SELECT * FROM (%s\n) penstock_query"
                           " LIMIT %s OFFSET 0) SELECT %s FROM penstock_rows",
                           names->str, sql, query->is_sqlite ? "-1" : "ALL", values->str);
}

/* A WITH that writes cannot be a subquery. */
static bool can_be_wrapped(const Odbc *odbc, const char *sql)
{
    Token first = token_first(odbc->base.dialect->syntax, sql);

    return *first.start == '(' || token_is(first, "select values table") ||
           (token_is(first, "with") && (odbc->in_snapshot || verb_only_reads(sql)));
}

bool odbc_execute_exactly(Odbc *odbc, Call *call, Fault **fault)
{
    bool is_sqlite = odbc->profile.has_declared_types;
    Statement statement = *call->statement;
    bool is_users_query = odbc->base.dirty && statement.once && call->sink;

    if (!(is_sqlite || odbc->profile.has_postgres_types) || !is_users_query ||
        !can_be_wrapped(odbc, statement.sql))
        return odbc_execute(odbc, call, fault);

    g_auto(ExactQuery) query = {
        { keep_columns, pass_row }, call->sink, is_sqlite, table_new(), .arena = arena_new()
    };
    if (!odbc_describe_query(odbc, &statement, &query.sink, fault))
        return false;
    g_autofree char *sql = wrap_query(&query, statement.sql);
    if (!sql)
        return odbc_execute(odbc, call, fault);

    Call outer = { &statement, call->cells, &query.sink };
    statement.sql = sql;
    query.sink.columns = pass_columns;
    bool ran = odbc_execute(odbc, &outer, fault);
    call->count = outer.count;
    return ran;
}
