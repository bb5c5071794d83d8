#include "src/write/sql/statement_body.h"

#include <inttypes.h>

#include "src/write/sql/statement_json.h"

static bool read_text(const WriteRequest *request, Arena *arena, Span *text, Fault **fault)
{
    int64_t size = source_size(request->source).bytes;
    int64_t limit = request->limits->max_record;
    if (limit != NO_LIMIT && size > limit)
        return fault_set(fault, FAULT_TOO_LARGE,
                         "the SQL is longer than max_record, %" PRId64 " bytes", limit);
    if (size > UINT32_MAX)
        return fault_set(fault, FAULT_TOO_LARGE, "the SQL is longer than 4 GiB");

    char *bytes = arena_alloc(arena, (size_t)size + 1);
    bytes[size] = '\0';
    *text = (Span){ bytes, (size_t)size };
    if (source_read_bytes(request->source, 0, bytes, (size_t)size, fault) < 0)
        return false;
    return g_utf8_validate_len(bytes, (size_t)size, NULL) ||
           fault_set(fault, FAULT_BAD_REQUEST, "the SQL is not UTF-8 text");
}

static void add_sql_args(StatementBody *body)
{
    for (guint i = 0; i < body->request->argument_count; i++) {
        const SqlArgument *given = &body->request->arguments[i];
        StatementArgument argument = { { .kind = VALUE_NULL }, given->type, given->format };
        if (given->value)
            argument.value = (Value){ given->value, (uint32_t)strlen(given->value), VALUE_UNTYPED };
        g_array_append_val(body->arguments, argument);
    }
}

StatementBody *statement_body_read(const WriteRequest *request, Fault **fault)
{
    g_autoptr(StatementBody) body = g_new(StatementBody, 1);
    *body = (StatementBody){ request, arena_new(),
                             .arguments = g_array_new(false, false, sizeof(StatementArgument)) };

    if (!read_text(request, body->arena, &body->sql, fault))
        return NULL;
    if (request->statement_is_json && request->argument_count > 0) {
        fault_set(fault, FAULT_BAD_REQUEST, "a statement in JSON takes args, and not sql.args");
        return NULL;
    }
    add_sql_args(body);
    if (request->statement_is_json && !statement_json_read(body, body->sql, fault))
        return NULL;
    return g_steal_pointer(&body);
}

void statement_body_free(StatementBody *body)
{
    arena_free(body->arena);
    g_array_unref(body->arguments);
    g_free(body);
}

static bool check_count(const StatementBody *body, const Template *template, Fault **fault)
{
    const char *origin = body->request->statement_is_json ? "args" : "sql.args";
    guint wanted = template->argument_count;
    guint given = body->arguments->len;

    if (wanted == given)
        return true;
    if (!template->numbers_arguments)
        return fault_set(fault, FAULT_BAD_REQUEST, "the SQL has %u parameters, and %s gives %u",
                         wanted, origin, given);
    if (wanted > given)
        return fault_set(fault, FAULT_BAD_REQUEST, "the SQL has $%u, and %s gives only %u", wanted,
                         origin, given);
    fault_set(fault, FAULT_BAD_REQUEST, "%s gives %u, and the SQL has no $%u", origin, given,
              wanted + 1);
    return fault_hint(fault, "use every argument; beside $1, a ? is no parameter");
}

/* Where the engine cannot repeat a parameter, each $1 is another copy of its value. */
static bool check_repeats(const StatementBody *body, const Statement *statement, Fault **fault)
{
    int64_t limit = body->request->limits->max_record;
    int64_t bytes = 0;

    for (guint i = 0; i < statement->parameter_count; i++)
        bytes +=
            g_array_index(body->arguments, StatementArgument, statement->sources[i]).value.size;
    return limit == NO_LIMIT || bytes <= limit ||
           fault_set(fault, FAULT_TOO_LARGE,
                     "with their repeats, the arguments are larger than max_record, %" PRId64
                     " bytes",
                     limit);
}

Template *statement_body_parse(const StatementBody *body, const Dialect *dialect, Fault **fault)
{
    /* Without arguments a question mark is left alone: it is also one of PostgreSQL's operators. */
    TemplateKind kind = body->arguments->len > 0 ? TEMPLATE_ARGUMENTS : TEMPLATE_PLAIN;
    g_autoptr(Template) template = template_parse(dialect, body->sql, kind, fault);
    if (!template)
        return NULL;
    if (template->statements->len == 0) {
        fault_set(fault, FAULT_BAD_REQUEST, "the body holds no statement");
        return NULL;
    }
    if (!check_count(body, template, fault))
        return NULL;
    for (guint i = 0; template->numbers_arguments && i < template->statements->len; i++) {
        if (!check_repeats(body, template->statements->pdata[i], fault))
            return NULL;
    }
    return g_steal_pointer(&template);
}

const Cell *statement_body_cells(StatementBody *body, const SchemaCache *cache, Fault **fault)
{
    const WriteRequest *request = body->request;
    g_autoptr(Converter) converter = converter_new(
        &request->options.values, schema_cache_settings(cache)->database_time_zone, fault);
    if (!converter)
        return NULL;
    Cell *cells = arena_alloc(body->arena, body->arguments->len * sizeof *cells);
    for (guint i = 0; i < body->arguments->len; i++) {
        const StatementArgument *argument = &g_array_index(body->arguments, StatementArgument, i);
        if (!convert_argument(converter, argument->type, argument->format, argument->value,
                              body->arena, &cells[i], fault)) {
            fault_prefix(fault, "%s%u: ", request->statement_is_json ? "argument " : "sql.args.",
                         i + 1);
            return NULL;
        }
    }
    return cells;
}
