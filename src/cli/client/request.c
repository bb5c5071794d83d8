#include "src/cli/client/request.h"

#include <inttypes.h>

#include "src/write/options.h"

SpoolSpace unlimited_spool_space = { .max_on_disk = NO_LIMIT, .max_in_memory = NO_LIMIT };

const Option connection_flags[] = {
    { "max_wait", OPTION_DURATION, .help = "longest wait for a connection, if not the pool's" },
    { "transaction", OPTION_TEXT, .help = "run inside this borrowed transaction",
      .placeholder = "ID" },
    { NULL },
};

static ssize_t read_span(const void *context, int64_t offset, char *buffer, size_t size,
                         G_GNUC_UNUSED Fault **fault)
{
    const Span *bytes = context;
    size = MIN(size, bytes->size - (size_t)offset);
    memcpy(buffer, bytes->data + offset, size);
    return (ssize_t)size;
}

Upload upload_of_span(const Span *bytes)
{
    return (Upload){ read_span, bytes, (int64_t)bytes->size };
}

static ssize_t read_spool(const void *context, int64_t offset, char *buffer, size_t size,
                          Fault **fault)
{
    return spool_read(context, offset, buffer, size, fault);
}

Upload upload_of_spool(const Spool *spool)
{
    return (Upload){ read_spool, spool, spool_size(spool) };
}

SessionRequest *session_request_new(const char *method, const char *format, const char *name)
{
    GString *path = g_string_new(format);
    if (name) {
        g_autofree char *escaped = g_uri_escape_string(name, NULL, false);
        g_string_replace(path, "%s", escaped, 1);
    }

    SessionRequest *request = g_new0(SessionRequest, 1);
    request->method = method;
    request->path = g_string_free(path, false);
    request->options = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    request->id = g_uuid_string_random();
    request->reads_only = g_str_equal(method, "GET");
    return request;
}

void session_request_free(SessionRequest *request)
{
    g_free(request->path);
    g_free(request->id);
    g_hash_table_unref(request->options);
    g_free(request);
}

void session_request_set(SessionRequest *request, const char *option, const char *value)
{
    if (value)
        g_hash_table_insert(request->options, g_strdup(option), g_strdup(value));
    else
        g_hash_table_remove(request->options, option);
}

void session_request_set_integer(SessionRequest *request, const char *option, int64_t value)
{
    g_autofree char *digits = g_strdup_printf("%" PRId64, value);
    session_request_set(request, option, digits);
}

const char *session_request_get(const SessionRequest *request, const char *option)
{
    return g_hash_table_lookup(request->options, option);
}

void session_request_set_flags(SessionRequest *request, const Arguments *arguments)
{
    for (guint i = 0; i < arguments->flags->len; i++) {
        const Flag *flag = &g_array_index(arguments->flags, Flag, i);
        if (flag->table == write_options || flag->table == connection_flags)
            session_request_set(request, flag->option->name, flag->value);
    }
}

char *session_request_target(const SessionRequest *request)
{
    GString *target = g_string_new(request->path);
    g_autoptr(GList) names =
        g_list_sort(g_hash_table_get_keys(request->options), (GCompareFunc)strcmp);
    for (const GList *name = names; name; name = name->next) {
        g_string_append_printf(target, "%c%s=", name == names ? '?' : '&', (char *)name->data);
        g_string_append_uri_escaped(target, session_request_get(request, name->data), NULL, false);
    }
    return g_string_free(target, false);
}
