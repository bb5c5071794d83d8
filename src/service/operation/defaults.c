/* A pool's defaults, for a client that has to read its input as the server will. */
#include <inttypes.h>

#include "src/core/json.h"
#include "src/service/operation/handlers.h"

/* As a request would give it. */
static char *format_option(const Option *option, const WriteOptions *options)
{
    const void *field = (const char *)options + option->offset;
    if (option->type == OPTION_TEXT)
        return g_strdup(*(const char *const *)field);
    if (option->type == OPTION_CHOICE)
        return g_strdup(option->choices[*(const int *)field]);
    if (option->type == OPTION_BOOLEAN)
        return g_strdup(*(const bool *)field ? "true" : "false");
    int64_t number = *(const int64_t *)field;
    if (option->type == OPTION_DURATION && number != NO_LIMIT)
        return g_strdup_printf("%" PRId64 "ms", number / G_TIME_SPAN_MILLISECOND);
    return g_strdup_printf("%" PRId64, number);
}

void run_defaults(Request *request)
{
    GString *json = request_members(request);
    WriteOptions initial = { 0 };
    options_init(write_options, &initial);
    /* The operator's SQL and paths are not for clients to read. */
    WriteOptions shown = request_admission(request)->pool->write;
    shown.sql = shown.pre_sql = shown.post_sql = shown.input.patterns = NULL;

    json_open(json, "defaults", '{');
    for (const Option *option = write_options; option->name; option++) {
        if (options_equal((const Option[]){ *option, { NULL } }, &shown, &initial))
            continue;
        g_autofree char *text = format_option(option, &shown);
        json_add_text(json, option->name, text);
    }
    g_string_append_c(json, '}');
    request_finish(request, NULL);
}
