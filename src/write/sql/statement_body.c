#include "src/write/sql/statement_body.h"

#include <inttypes.h>

static char *read_body(const WriteRequest *request, Fault **fault)
{
    int64_t size = source_size(request->source).bytes;
    int64_t limit = request->limits->max_record;
    if (limit != NO_LIMIT && size > limit) {
        fault_set(fault, FAULT_TOO_LARGE, "the SQL is longer than max_record, %" PRId64 " bytes",
                  limit);
        return NULL;
    }
    g_autofree char *sql = g_malloc0((size_t)size + 1);
    if (source_read_bytes(request->source, 0, sql, (size_t)size, fault) < 0)
        return NULL;
    if (!g_utf8_validate_len(sql, (size_t)size, NULL)) {
        fault_set(fault, FAULT_BAD_REQUEST, "the SQL is not UTF-8 text");
        return NULL;
    }
    return g_steal_pointer(&sql);
}

Template *statement_body_parse(const WriteRequest *request, const Dialect *dialect, Fault **fault)
{
    g_autofree char *body = read_body(request, fault);
    if (!body)
        return NULL;

    /* Without arguments a question mark is left alone: it is also one of PostgreSQL's operators. */
    guint given = request->argument_count;
    g_autoptr(Template) template =
        template_parse(dialect, span_of(body), given ? TEMPLATE_ARGUMENTS : TEMPLATE_PLAIN, fault);
    if (!template)
        return NULL;
    if (template->statements->len == 0) {
        fault_set(fault, FAULT_BAD_REQUEST, "the body holds no statement");
        return NULL;
    }
    if (template->argument_count != given) {
        fault_set(fault, FAULT_BAD_REQUEST, "the SQL has %u parameters, and sql.args gives %u",
                  template->argument_count, given);
        return NULL;
    }
    return g_steal_pointer(&template);
}

const Cell *statement_body_arguments(const WriteRequest *request, const SchemaCache *cache,
                                     Arena *arena, Fault **fault)
{
    g_autoptr(Converter) converter = converter_new(
        &request->options.values, schema_cache_settings(cache)->database_time_zone, fault);
    if (!converter)
        return NULL;
    Cell *cells = arena_alloc(arena, request->argument_count * sizeof *cells);
    for (guint i = 0; i < request->argument_count; i++) {
        const SqlArgument *argument = &request->arguments[i];
        Value value = { .kind = VALUE_NULL };
        if (argument->value)
            value = (Value){ argument->value, (uint32_t)strlen(argument->value), VALUE_UNTYPED };
        if (!convert_argument(converter, argument->type, argument->format, value, arena, &cells[i],
                              fault)) {
            fault_prefix(fault, "sql.args.%u: ", i + 1);
            return NULL;
        }
    }
    return cells;
}
