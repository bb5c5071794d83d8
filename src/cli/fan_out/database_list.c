#include "src/cli/fan_out/database_list.h"

#include "src/cli/output/progress.h"
#include "src/core/text.h"

static bool add_matches(const SessionRequest *like, const char *item, GTree *names, Fault **fault)
{
    g_autoptr(SessionRequest) request =
        session_request_new(like->session, OPERATION_DATABASES, item);
    request->retry_for = like->retry_for;
    g_autoptr(Reply) reply = session_call(request, fault);
    if (!reply)
        return false;

    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    reply_report_warnings(reply, &terminal_observer, NULL, seen);
    const JsonNode *json = reply_json(reply);
    for (size_t i = 0; i < json_find_length(json, "databases"); i++)
        g_tree_insert(names, g_strdup(json_find_item(json, "databases", i)->text), NULL);
    return true;
}

static gboolean add_name(void *name, G_GNUC_UNUSED void *value, void *builder)
{
    g_strv_builder_add(builder, name);
    return false;
}

GStrv database_list_resolve(const SessionRequest *like, const char *list, Fault **fault)
{
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    g_autoptr(GTree) names = text_tree_new(NULL);

    for (char **item = items; *item; item++) {
        if (!*g_strstrip(*item)) {
            fault_set(fault, FAULT_BAD_REQUEST, "the list %s has an empty name", QUOTED(list));
            return NULL;
        }
        if (!add_matches(like, *item, names, fault))
            return NULL;
    }
    g_autoptr(GStrvBuilder) sorted = g_strv_builder_new();
    g_tree_foreach(names, add_name, sorted);
    return g_strv_builder_end(sorted);
}
