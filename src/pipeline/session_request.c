/* The parts of a session's request. */
#include "src/pipeline/session_request.h"

#include <inttypes.h>

#include "src/core/text.h"

SpoolSpace unlimited_spool_space = { .max_on_disk = NO_LIMIT, .max_in_memory = NO_LIMIT };

OptionValues *option_values_new(void)
{
    return text_tree_new(g_free);
}

const char *option_values_get(OptionValues *values, const char *name)
{
    return g_tree_lookup(values, name);
}

void option_values_set(OptionValues *values, const char *name, const char *text)
{
    if (text)
        g_tree_insert(values, g_strdup(name), g_strdup(text));
    else
        g_tree_remove(values, name);
}

void option_values_set_integer(OptionValues *values, const char *name, int64_t number)
{
    g_tree_insert(values, g_strdup(name), g_strdup_printf("%" PRId64, number));
}

void option_values_add_all(OptionValues *values, OptionValues *others_or_null)
{
    GTreeNode *other = others_or_null ? g_tree_node_first(others_or_null) : NULL;
    for (; other; other = g_tree_node_next(other))
        option_values_set(values, g_tree_node_key(other), g_tree_node_value(other));
}

static bool append_to_spool(void *spool, Span bytes, Fault **fault)
{
    return spool_append(spool, bytes, fault);
}

RowReceiver rows_into_spool(Spool *spool)
{
    return (RowReceiver){ append_to_spool, spool };
}

void session_request_free(SessionRequest *request)
{
    g_free(request->subject);
    g_free(request->id);
    g_tree_unref(request->options);
    g_free(request);
}

SourceSize session_request_size(const SessionRequest *request)
{
    return request->body ? source_size(request->body) : (SourceSize){ 0 };
}

bool session_request_tick(const SessionRequest *request, int64_t sent)
{
    return !request->ticker.tick || request->ticker.tick(request->ticker.context, sent);
}
