#include "src/pipeline/reply.h"

#include "src/cli/client/request.h"
#include "src/core/json.h"

static const char *const list_keys[] = {
    [LIST_REJECTS] = "\"rejects\":",
    [LIST_RETURNED] = "\"returned\":",
};

/* Holds a list's place in the text. JSON has no bare control characters. */
#define PLACE_OF(list) ((char)('\1' + (list)))

struct Reply {
    GString *text;
    Spool *lists[LIST_COUNT];
    yajl_val json;

    Spool *open_list;
    int depth;
    bool in_string;
    bool escaped;
};

Reply *reply_new(void)
{
    Reply *reply = g_new0(Reply, 1);
    reply->text = g_string_new(NULL);
    return reply;
}

void reply_free(Reply *reply)
{
    g_string_free(reply->text, true);
    for (ReplyList list = 0; list < LIST_COUNT; list++)
        spool_free(reply->lists[list]);
    yajl_tree_free(reply->json);
    g_free(reply);
}

static void track_nesting(Reply *reply, char byte)
{
    if (reply->escaped)
        reply->escaped = false;
    else if (byte == '"')
        reply->in_string = !reply->in_string;
    else if (reply->in_string)
        reply->escaped = byte == '\\';
    else
        reply->depth += (byte == '{' || byte == '[') - (byte == '}' || byte == ']');
}

static void open_list_if_named(Reply *reply)
{
    for (ReplyList list = 0; list < LIST_COUNT; list++) {
        if (!reply->lists[list] && g_str_has_suffix(reply->text->str, list_keys[list])) {
            reply->open_list = reply->lists[list] = spool_new(&unlimited_spool_space);
            g_string_append_c(reply->text, PLACE_OF(list));
        }
    }
}

bool reply_append(Reply *reply, Span json, Fault **fault)
{
    for (size_t at = 0; at < json.size;) {
        if (json.data[at] == '[' && reply->depth == 1 && !reply->in_string)
            open_list_if_named(reply);
        if (!reply->open_list) {
            g_string_append_c(reply->text, json.data[at]);
            track_nesting(reply, json.data[at++]);
            continue;
        }

        size_t start = at;
        do
            track_nesting(reply, json.data[at++]);
        while (at < json.size && reply->depth > 1);
        if (!spool_append(reply->open_list, (Span){ json.data + start, at - start }, fault))
            return false;
        if (reply->depth == 1)
            reply->open_list = NULL;
    }
    return true;
}

bool reply_finish(Reply *reply, Fault **fault)
{
    g_autoptr(GString) text = g_string_new(reply->text->str);
    for (ReplyList list = 0; list < LIST_COUNT; list++)
        g_string_replace(text, (char[]){ PLACE_OF(list), '\0' }, "[]", 1);
    reply->json = yajl_tree_parse(text->str, NULL, 0);
    return YAJL_IS_OBJECT(reply->json) ||
           fault_set(fault, FAULT_UNAVAILABLE, "the reply is not Penstock's: %s",
                     excerpt(span_of(text->str)).text);
}

Reply *reply_from_outcome(Outcome outcome, const Fault *fault)
{
    Reply *reply = reply_new();
    g_string_append_c(reply->text, '{');
    json_add_text(reply->text, "outcome", outcome_name(outcome));
    json_add_fault(reply->text, "error", fault);
    g_string_append_c(reply->text, '}');
    reply_finish(reply, NULL);
    return reply;
}

Outcome reply_outcome(const Reply *reply)
{
    const char *name = member_text(reply->json, "outcome");
    if (!name)
        return member_of(reply->json, "error") ? OUTCOME_FAILURE : OUTCOME_SUCCESS;
    Outcome outcome = OUTCOME_SUCCESS;
    while (outcome < OUTCOME_UNKNOWN && !g_str_equal(name, outcome_name(outcome)))
        outcome++;
    return outcome;
}

ExitStatus reply_exit_status(const Reply *reply)
{
    static const ExitStatus statuses[] = {
        [OUTCOME_SUCCESS] = STATUS_SUCCESS, [OUTCOME_FAILURE] = STATUS_FAILURE,
        [OUTCOME_RETRY] = STATUS_RETRY,     [OUTCOME_PARTIAL] = STATUS_PARTIAL,
        [OUTCOME_UNKNOWN] = STATUS_PARTIAL,
    };
    ExitStatus status = statuses[reply_outcome(reply)];
    bool rejected = member_integer(reply->json, "rejected") > 0;
    return status == STATUS_SUCCESS && rejected ? STATUS_REJECTS : status;
}

yajl_val reply_json(const Reply *reply)
{
    return reply->json;
}

bool reply_has_code(const Reply *reply, FaultCode code)
{
    const char *name = member_text(member_of(reply->json, "error"), "code");
    return g_strcmp0(name, fault_code_name(code)) == 0;
}

Fault *fault_from_json(yajl_val json)
{
    const char *message = member_text(json, "message");
    const char *code = member_text(json, "code");
    Fault *fault = fault_new(fault_code_from_name(code ? code : ""), "%s", message ? message : "");
    fault->hint = g_strdup(member_text(json, "hint"));
    fault->column = g_strdup(member_text(json, "column"));
    fault->record = member_integer(json, "record");
    fault->line = member_integer(json, "line");
    return fault;
}

const Spool *reply_list(const Reply *reply, ReplyList list)
{
    return reply->lists[list];
}

static bool print_spool(const Spool *spool, FILE *stream, Fault **fault)
{
    char buffer[BUFSIZ];
    ssize_t count;
    for (int64_t at = 0; (count = spool_read(spool, at, buffer, sizeof buffer, fault)) > 0;
         at += count)
        fwrite(buffer, 1, (size_t)count, stream);
    return count == 0;
}

bool reply_print(const Reply *reply, FILE *stream, Fault **fault)
{
    for (const char *at = reply->text->str; *at; at++) {
        unsigned list = (unsigned)(*at - PLACE_OF(0));
        if (list < LIST_COUNT && !print_spool(reply->lists[list], stream, fault))
            return false;
        if ((guchar)*at >= ' ')
            putc(*at, stream);
    }
    putc('\n', stream);
    return true;
}

yajl_val member_of(yajl_val object, const char *key)
{
    return yajl_tree_get(object, (const char *[]){ key, NULL }, yajl_t_any);
}

const char *member_text(yajl_val object, const char *key)
{
    yajl_val value = member_of(object, key);
    return YAJL_GET_STRING(value);
}

int64_t member_integer(yajl_val object, const char *key)
{
    yajl_val value = member_of(object, key);
    return YAJL_IS_INTEGER(value) ? YAJL_GET_INTEGER(value) : 0;
}

bool member_truth(yajl_val object, const char *key)
{
    yajl_val value = member_of(object, key);
    return YAJL_IS_TRUE(value);
}

size_t member_length(yajl_val object, const char *key)
{
    yajl_val value = member_of(object, key);
    return YAJL_IS_ARRAY(value) ? value->u.array.len : 0;
}

yajl_val member_element(yajl_val object, const char *key, size_t index)
{
    return member_of(object, key)->u.array.values[index];
}
