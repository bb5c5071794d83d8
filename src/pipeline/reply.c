#include "src/pipeline/reply.h"

#include <inttypes.h>

#include "src/core/json.h"
#include "src/core/json_scan.h"
#include "src/pipeline/session_request.h"
#include "src/record/json_records.h"

enum {
    MAX_WARNINGS = 1000
};

static const char *const list_keys[] = {
    [LIST_REJECTS] = "\"rejects\":",
    [LIST_RETURNED] = "\"returned\":",
};

/* Holds a list's place in the text. JSON has no bare control characters. */
#define PLACE_OF(list) ((char)('\1' + (list)))

/* A routed request's reply has lists at this depth too, in each of its `databases`. */
enum {
    NESTED_DEPTH = 3
};

struct Reply {
    GString *text;
    Spool *lists[LIST_COUNT];
    GArray *list_sizes; /* of int64_t, for each place in the text */
    Spool *named_rows;  /* the returned ones of a routed request, with their databases */
    Arena *arena;
    const JsonNode *json;
    Fault *fault;

    Spool *open_list;
    int64_t list_start;
    int64_t list_depth;
    bool has_databases;
    JsonNesting nesting;
};

Reply *reply_new(void)
{
    Reply *reply = g_new0(Reply, 1);
    reply->text = g_string_new(NULL);
    reply->list_sizes = g_array_new(false, false, sizeof(int64_t));
    reply->arena = arena_new();
    return reply;
}

void reply_free(Reply *reply)
{
    g_string_free(reply->text, true);
    for (ReplyList list = 0; list < LIST_COUNT; list++)
        spool_free(reply->lists[list]);
    spool_free(reply->named_rows);
    g_array_unref(reply->list_sizes);
    arena_free(reply->arena);
    fault_free(reply->fault);
    g_free(reply);
}

/* Enough of the text's end to hold a key. */
static const char *text_tail(const Reply *reply)
{
    enum {
        LONGEST_KEY_TEXT = 16
    };
    return reply->text->str + reply->text->len - MIN(reply->text->len, LONGEST_KEY_TEXT);
}

static void open_list_if_named(Reply *reply)
{
    for (ReplyList list = 0; list < LIST_COUNT; list++) {
        if (!g_str_has_suffix(text_tail(reply), list_keys[list]))
            continue;
        if (!reply->lists[list])
            reply->lists[list] = spool_new(&unlimited_spool_space);
        reply->open_list = reply->lists[list];
        reply->list_start = spool_size(reply->open_list);
        reply->list_depth = reply->nesting.depth;
        g_string_append_c(reply->text, PLACE_OF(list));
    }
}

static void look_at_next(Reply *reply, char next)
{
    int64_t depth = reply->nesting.depth;

    if (reply->nesting.in_string)
        return;
    if (next == '{' && depth == 1)
        reply->has_databases = g_str_has_suffix(text_tail(reply), "\"databases\":");
    if (next == '[' && (depth == 1 || (depth == NESTED_DEPTH && reply->has_databases)))
        open_list_if_named(reply);
}

static void close_list(Reply *reply)
{
    int64_t size = spool_size(reply->open_list) - reply->list_start;
    g_array_append_val(reply->list_sizes, size);
    reply->open_list = NULL;
}

bool reply_append(Reply *reply, Span json, Fault **fault)
{
    for (size_t at = 0; at < json.size;) {
        if (!reply->open_list)
            look_at_next(reply, json.data[at]);
        if (!reply->open_list) {
            g_string_append_c(reply->text, json.data[at]);
            json_nesting_track(&reply->nesting, json.data[at++]);
            continue;
        }

        size_t start = at;
        do
            json_nesting_track(&reply->nesting, json.data[at++]);
        while (at < json.size && reply->nesting.depth > reply->list_depth);
        if (!spool_append(reply->open_list, (Span){ json.data + start, at - start }, fault))
            return false;
        if (reply->nesting.depth == reply->list_depth)
            close_list(reply);
    }
    return true;
}

/* Gives each list's size in place of its elements. */
static GString *text_without_lists(const Reply *reply)
{
    GString *text = g_string_sized_new(reply->text->len);
    guint place = 0;

    for (const char *at = reply->text->str; *at; at++) {
        if ((unsigned)(*at - PLACE_OF(0)) < LIST_COUNT && place < reply->list_sizes->len)
            g_string_append_printf(text, "[%" PRId64 "]",
                                   g_array_index(reply->list_sizes, int64_t, place++));
        else
            g_string_append_c(text, *at);
    }
    return text;
}

static bool name_returned_rows(Reply *reply, Fault **fault)
{
    const JsonNode *databases = json_find(reply->json, "databases");
    int64_t offset = 0;

    if (!databases || !reply->lists[LIST_RETURNED])
        return true;
    reply->named_rows = spool_new(&unlimited_spool_space);
    for (size_t i = 0; i < databases->count; i++) {
        const JsonNode *database = &databases->items[i];
        if (json_find_length(database, "returned") == 0)
            continue;
        int64_t size = g_ascii_strtoll(json_find_item(database, "returned", 0)->text, NULL, 10);
        if (!json_records_add_first(reply->lists[LIST_RETURNED], offset, size, "database",
                                    database->name, reply->named_rows, fault))
            return false;
        offset += size;
    }
    return true;
}

bool reply_finish(Reply *reply, Fault **fault)
{
    g_autoptr(GString) text = text_without_lists(reply);
    reply->json = json_tree_parse(span_of(text->str), reply->arena);
    const JsonNode *error = json_find(reply->json, "error");
    reply->fault = error ? fault_from_json(error) : NULL;
    if (reply->json && reply->json->kind == VALUE_OBJECT)
        return name_returned_rows(reply, fault);
    return fault_set(fault, FAULT_UNAVAILABLE, "the reply is not Penstock's: %s",
                     QUOTED(text->str));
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

bool reply_is_queued(const Reply *reply)
{
    return g_strcmp0(json_find_text(reply->json, "outcome"), outcome_name(OUTCOME_QUEUED)) == 0;
}

Outcome reply_outcome(const Reply *reply)
{
    const char *name = json_find_text(reply->json, "outcome");
    if (!name)
        return reply->fault ? OUTCOME_FAILURE : OUTCOME_SUCCESS;
    if (reply_is_queued(reply))
        return OUTCOME_SUCCESS;
    Outcome outcome = OUTCOME_SUCCESS;
    while (outcome < OUTCOME_UNKNOWN && !g_str_equal(name, outcome_name(outcome)))
        outcome++;
    return outcome;
}

const JsonNode *reply_json(const Reply *reply)
{
    return reply->json;
}

const Fault *reply_fault(const Reply *reply)
{
    return reply->fault;
}

Counts reply_counts(const Reply *reply)
{
    const JsonNode *json = reply_json(reply);
    return (Counts){ json_find_integer(json, "written"), json_find_integer(json, "skipped"),
                     json_find_integer(json, "rejected") };
}

void reply_add_counts(const Reply *reply, Counts *total)
{
    Counts counts = reply_counts(reply);
    total->written += counts.written;
    total->skipped += counts.skipped;
    total->rejected += counts.rejected;
}

char *counts_format(Counts counts)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64 " written", counts.written);
    if (counts.skipped > 0)
        g_string_append_printf(text, ", %" PRId64 " skipped", counts.skipped);
    if (counts.rejected > 0)
        g_string_append_printf(text, ", %" PRId64 " rejected", counts.rejected);
    return g_string_free(text, false);
}

bool reply_watermark(const Reply *reply, int64_t *position, const char **note)
{
    *position = json_find_integer(reply->json, "watermark");
    *note = json_find_text(reply->json, "watermark_note");
    return json_find(reply->json, "watermark") != NULL;
}

const char *reply_default(const Reply *reply, const char *option)
{
    return json_find_text(json_find(reply->json, "defaults"), option);
}

int64_t reply_records(const Reply *reply)
{
    return json_find_integer(reply->json, "records");
}

Fault *fault_from_json(const JsonNode *json)
{
    const char *message = json_find_text(json, "message");
    const char *code = json_find_text(json, "code");
    Fault *fault = fault_new(fault_code_from_name(code ? code : ""), "%s", message ? message : "");
    fault->hint = g_strdup(json_find_text(json, "hint"));
    fault->column = g_strdup(json_find_text(json, "column"));
    fault->record = json_find_integer(json, "record");
    fault->line = json_find_integer(json, "line");
    return fault;
}

const Spool *reply_list(const Reply *reply, ReplyList list)
{
    return list == LIST_RETURNED && reply->named_rows ? reply->named_rows : reply->lists[list];
}

typedef struct {
    RejectVisitor *visit;
    void *context;
} RejectWalk;

static bool visit_reject(void *context, const Record *reject, Fault **fault)
{
    const RejectWalk *walk = context;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Fault) cause = fault_from_json(json_tree_parse(reject->source, arena));
    return walk->visit(walk->context, cause, fault);
}

bool reply_for_each_reject(const Reply *reply, RejectVisitor *visit, void *context, Fault **fault)
{
    return json_records_for_each(reply->lists[LIST_REJECTS], visit_reject,
                                 &(RejectWalk){ visit, context }, fault);
}

static bool is_first_mention(GHashTable *seen, const char *text)
{
    return g_hash_table_size(seen) < MAX_WARNINGS && g_hash_table_add(seen, g_strdup(text));
}

void reply_report_warnings(const Reply *reply, const Observer *observer, const char *origin,
                           GHashTable *seen)
{
    const JsonNode *json = reply_json(reply);
    g_autofree char *place = g_strconcat(origin ? origin : "", origin ? ": " : "", NULL);

    g_autoptr(GString) fields = g_string_new(NULL);
    for (size_t i = 0; i < json_find_length(json, "ignored_fields"); i++) {
        const char *name = json_find_item(json, "ignored_fields", i)->text;
        if (is_first_mention(seen, name))
            g_string_append_printf(fields, "%s%s", fields->len ? ", " : "", QUOTED(name));
    }
    if (fields->len > 0)
        observer->notice("%swarning: ignored fields, which no column takes: %s", place,
                         fields->str);

    for (size_t i = 0; i < json_find_length(json, "warnings"); i++) {
        const char *warning = json_find_item(json, "warnings", i)->text;
        if (is_first_mention(seen, warning))
            observer->notice("%swarning: %s", place, warning);
    }
}

/* Moves `*offset` on by `size`. */
static bool print_spool(const Spool *spool, int64_t *offset, int64_t size, FILE *stream,
                        Fault **fault)
{
    char buffer[BUFSIZ];
    for (int64_t end = *offset + size; *offset < end;) {
        ssize_t count = spool_read(spool, *offset, buffer,
                                   (size_t)MIN(end - *offset, (int64_t)sizeof buffer), fault);
        if (count < 0)
            return false;
        fwrite(buffer, 1, (size_t)count, stream);
        *offset += count;
    }
    return true;
}

bool reply_print(const Reply *reply, FILE *stream, Fault **fault)
{
    int64_t offsets[LIST_COUNT] = { 0 };
    const int64_t *size = (const int64_t *)reply->list_sizes->data;

    for (const char *at = reply->text->str; *at; at++) {
        unsigned list = (unsigned)(*at - PLACE_OF(0));
        if (list < LIST_COUNT &&
            !print_spool(reply->lists[list], &offsets[list], *size++, stream, fault))
            return false;
        if ((guchar)*at >= ' ')
            putc(*at, stream);
    }
    putc('\n', stream);
    return true;
}
