#include "pool/driver/hive/run.h"

#include "pool/driver/hive/catalog.h"
#include "pool/driver/hive/nested_query.h"
#include "pool/driver/hive/statement.h"
#include "pool/driver/sql_lexer.h"

static void append_string(GString *sql, Span text)
{
    g_string_append_c(sql, '\'');
    for (size_t i = 0; i < text.size; i++) {
        guchar byte = text.data[i];
        if (byte < ' ' || strchr("'\"\\$;", byte))
            g_string_append_printf(sql, "\\%03o", byte);
        else
            g_string_append_c(sql, (char)byte);
    }
    g_string_append_c(sql, '\'');
}

static void append_literal(GString *sql, Cell cell)
{
    static const char *const casts[TYPE_ARRAY + 1] = { [TYPE_FLOAT] = "double",
                                                       [TYPE_DATE] = "date",
                                                       [TYPE_TIMESTAMP] = "timestamp",
                                                       [TYPE_INSTANT] = "timestamp" };

    if (!cell.data) {
        g_string_append(sql, "NULL");
    } else if (cell.kind == TYPE_BOOLEAN) {
        g_string_append(sql, *cell.data == '1' ? "TRUE" : "FALSE");
    } else if (cell.kind == TYPE_INTEGER || cell.kind == TYPE_DECIMAL) {
        /* The space keeps two minus signs from starting a comment. */
        g_string_append_printf(sql, " %.*s", (int)cell.size, cell.data);
    } else if (cell.kind == TYPE_BINARY) {
        hex_append(g_string_append(sql, "unhex('"), cell_span(cell));
        g_string_append(sql, "')");
    } else if (casts[cell.kind]) {
        append_string(g_string_append(sql, "CAST("), cell_span(cell));
        g_string_append_printf(sql, " AS %s)", casts[cell.kind]);
    } else {
        append_string(sql, cell_span(cell));
    }
}

/* It starts at the first token, so that the server finds the verb that was checked. */
static char *bind_values(const Hive *hive, const Call *call, Fault **fault)
{
    const Statement *statement = call->statement;
    Syntax syntax = hive->base.dialect->syntax;
    g_autoptr(GString) sql = g_string_new(NULL);
    bool in_values = false;
    guint bound = 0;

    for (Token token = token_first(syntax, statement->sql); token.kind != TOKEN_END;
         token = token_at(syntax, token.end)) {
        in_values |= token_is(token, "values") && !hive->is_spark;
        if (!token_is(token, "?") || bound == statement->parameter_count) {
            g_string_append_len(sql, token.start, token.end - token.start);
        } else if (in_values) {
            fault_set(fault, FAULT_BAD_REQUEST, "Hive can change a parameter that is in VALUES");
            fault_hint(fault, "write INSERT ... SELECT, or send the values as records");
            return NULL;
        } else {
            append_literal(sql, statement_cell(statement, call->cells, bound++));
        }
    }
    return g_strdup(sql->str);
}

/* Hive has no read-only mode. The raw text is searched, so that no way of quoting hides a word. */
static bool only_reads(Token verb, const char *sql)
{
    return token_is(verb, "select values table show describe desc") ||
           (token_is(verb, "with explain (") &&
            !g_regex_match_simple("(?<![a-z_])(insert|update|delete|merge|analyze)(?!\\w)", sql,
                                  G_REGEX_CASELESS | G_REGEX_RAW, 0));
}

/* Whether it is what sql_add_column made, and not users' SQL. */
static bool is_own_add_columns(const Hive *hive, Token verb)
{
    return !hive->base.dirty &&
           g_regex_match_simple("^ALTER TABLE `[^`]+`\\.`[^`]+` ADD COLUMNS \\(`", verb.start,
                                G_REGEX_RAW, 0);
}

/*
 * Without CASCADE, Hive reads a new column as NULL in the partitions that are there, even in rows
 * that are written later. It refuses the word for a table without partitions.
 */
static bool add_columns(Hive *hive, Token verb, Fault **fault)
{
    Token first = token_next(token_next(verb));
    g_autofree char *schema = token_unquote(first);
    g_autofree char *name = token_unquote(token_next(token_next(first)));
    g_autoptr(Table) table = hive_describe(&hive->base, &(TableName){ NULL, schema, name }, fault);
    if (!table)
        return false;

    g_autofree char *sql = g_strconcat(verb.start, table->native_id ? " CASCADE" : "", NULL);
    return hive_execute(hive, sql, NULL, NULL, fault);
}

bool hive_run(Connection *connection, Call *call, Fault **fault)
{
    Hive *hive = hive_of(connection);
    Token verb = token_first(connection->dialect->syntax, call->statement->sql);
    bool reads = only_reads(verb, call->statement->sql);

    if (hive->held)
        return fault_set(fault, FAULT_NONTRANSACTIONAL,
                         "Hive cannot run SQL among rows that are not committed");
    if (!reads && hive->is_read_only)
        return fault_set(fault, FAULT_SQL_ERROR, "a query is read-only, and this one could write");

    g_autofree char *sql = bind_values(hive, call, fault);
    if (!sql)
        return false;
    if (!hive->is_spark && is_own_add_columns(hive, verb))
        return add_columns(hive, verb, fault);
    hive->session_has_changed |= connection->dirty && !reads && !token_is(verb, "insert");
    if (!call->sink)
        return hive_execute(hive, sql, NULL, &call->count, fault);
    bool is_query = reads && !token_is(verb, "show describe desc explain");
    return hive_execute_exactly(hive, sql, is_query, call->sink, &call->count, fault);
}
