#include "src/service/router/routed_reply.h"

#include "src/core/json.h"
#include "src/service/metrics.h"
#include "src/service/reply_body.h"

enum {
    COPY_SIZE = 64 * 1024
};

struct RoutedReply {
    Request *parent;
    WriteResult *total;
    Counts unrouted;

    Spool *databases; /* the members of that object */
    Fault *unlisted;  /* why it lacks some, or NULL */
    ReplyBody *copying;
    uint64_t bytes_left;

    guint count;
    guint replayed;
    guint queued;
    guint unfinished;
    Outcome worst; /* of those, and its fault */
    Fault *fault;
    bool has_kept_any;
};

RoutedReply *routed_reply_new(Request *parent)
{
    WriteRequest *write = request_write(parent);
    RoutedReply *reply = g_new(RoutedReply, 1);

    *reply = (RoutedReply){ parent, &write->result, write->result.counts,
                            spool_new(write->spool_space) };
    return reply;
}

void routed_reply_free(RoutedReply *reply)
{
    spool_free(reply->databases);
    fault_free(reply->unlisted);
    fault_free(reply->fault);
    g_free(reply);
}

/* Whether sending the same request again writes only what is missing. */
static bool may_be_repeated(const RoutedReply *reply)
{
    const WriteRequest *write = request_write(reply->parent);
    return write->idempotency_key || write->options.once || write->options.watermark;
}

/* Where a repeat is safe, the sender must hear of the databases that it would complete. */
static int severity_of(const RoutedReply *reply, Outcome outcome)
{
    if (outcome == OUTCOME_UNKNOWN)
        return 3;
    return (outcome == OUTCOME_FAILURE) != may_be_repeated(reply) ? 2 : 1;
}

static void note_failure(RoutedReply *reply, const char *database, const WriteResult *result)
{
    reply->unfinished++;
    if (reply->fault && severity_of(reply, result->outcome) <= severity_of(reply, reply->worst))
        return;
    fault_free(reply->fault);
    reply->worst = result->outcome;
    reply->fault = fault_copy(result->fault);
    fault_prefix(&reply->fault, "database \"%s\": ", database);
}

static void add_remarks(WriteResult *total, const WriteResult *result)
{
    for (guint i = 0; result->ignored_fields && i < result->ignored_fields->len; i++)
        write_result_add_ignored_field(total, result->ignored_fields->pdata[i]);
    for (guint i = 0; result->warnings && i < result->warnings->len; i++)
        write_result_warn(total, "%s", (const char *)result->warnings->pdata[i]);
    for (guint i = 0; result->ddl && i < result->ddl->len; i++)
        write_result_add_ddl(total, result->ddl->pdata[i]);
    if (result->plans && !total->plans)
        total->plans = g_string_new(result->plans->str);
    if (!total->source_prologue)
        total->source_prologue = g_strdup(result->source_prologue);
    if (!total->source_epilogue)
        total->source_epilogue = g_strdup(result->source_epilogue);
}

static void add_to_totals(RoutedReply *reply, const char *database, const WriteResult *result)
{
    WriteResult *total = reply->total;

    counts_add(&total->counts, result->counts);
    total->rows += result->rows;
    total->dry_run |= result->dry_run;
    add_remarks(total, result);

    reply->count++;
    reply->replayed += result->replayed;
    reply->queued += result->outcome == OUTCOME_QUEUED;
    reply->has_kept_any |= result->outcome == OUTCOME_QUEUED;
    reply->has_kept_any |=
        !result->dry_run && (write_result_has_kept_any(result) || result->has_uncounted_writes);
    if (result->fault)
        note_failure(reply, database, result);
}

static void append(RoutedReply *reply, Span bytes)
{
    if (!reply->unlisted)
        spool_append(reply->databases, bytes, &reply->unlisted);
}

static void start_member(RoutedReply *reply, const char *database)
{
    g_autoptr(GString) key = g_string_new(reply->count > 1 ? "," : "");

    json_append_string(key, span_of(database));
    g_string_append_c(key, ':');
    append(reply, (Span){ key->str, key->len });
}

void routed_reply_add(RoutedReply *reply, const char *database, Request *child)
{
    const WriteResult *result = &request_write(child)->result;

    add_to_totals(reply, database, result);
    start_member(reply, database);
    reply->copying = reply_body_new(
        reply_format_result(request_admission(child), request_members(child), result));
    reply_body_add_list(reply->copying, "rejects", result->rejects);
    reply_body_add_list(reply->copying, "returned", result->returned);
    reply->bytes_left = reply_body_size(reply->copying) - strlen("\n");
}

bool routed_reply_copy(RoutedReply *reply)
{
    char buffer[COPY_SIZE];
    ssize_t count = reply_body_read(reply->copying, buffer, MIN(sizeof buffer, reply->bytes_left));

    if (count > 0) {
        append(reply, (Span){ buffer, (size_t)count });
        reply->bytes_left -= (uint64_t)count;
    } else {
        fault_set(&reply->unlisted, FAULT_UNAVAILABLE, "cannot read the spool");
    }
    if (reply->bytes_left > 0 && !reply->unlisted)
        return false;
    g_clear_pointer(&reply->copying, reply_body_free);
    return true;
}

void routed_reply_add_untried(RoutedReply *reply, const char *database, Fault *taken)
{
    g_autoptr(GString) json = g_string_new("{");
    WriteResult result = { 0 };

    write_result_fail(&result, taken);
    add_to_totals(reply, database, &result);
    json_add_text(json, "outcome", outcome_name(result.outcome));
    json_add_text(json, "database", database);
    write_result_add_members(json, &result);
    g_string_append_c(json, '}');
    start_member(reply, database);
    append(reply, (Span){ json->str, json->len });
    write_result_clear(&result);
}

static Outcome choose_outcome(const RoutedReply *reply)
{
    bool is_passing = reply->worst == OUTCOME_RETRY || reply->worst == OUTCOME_PARTIAL;

    if (reply->worst == OUTCOME_UNKNOWN)
        return OUTCOME_UNKNOWN;
    if (is_passing && may_be_repeated(reply))
        return OUTCOME_RETRY;
    return reply->has_kept_any ? OUTCOME_PARTIAL : reply->worst;
}

static void fail_for_children(RoutedReply *reply)
{
    WriteResult *total = reply->total;

    total->outcome = choose_outcome(reply);
    total->fault = g_steal_pointer(&reply->fault);
    if (reply->count > 1)
        write_result_warn(total, "%u of the %u databases did not take all of their records",
                          reply->unfinished, reply->count);
}

/* The databases have been written, but the sender cannot be told with what. */
static void fail_as_unlisted(RoutedReply *reply)
{
    WriteResult *total = reply->total;

    fault_prefix(&reply->unlisted, "the reply lacks what each database has: ");
    total->fault = g_steal_pointer(&reply->unlisted);
    total->outcome = reply->has_kept_any ? OUTCOME_PARTIAL : OUTCOME_UNKNOWN;
}

void routed_reply_finish(RoutedReply *reply, const Fault *stop)
{
    WriteResult *total = reply->total;
    Metrics *metrics = request_admission(reply->parent)->service->metrics;
    /* Each child that got as far as the stop has failed there. */
    bool is_stopped = stop && (!reply->fault || (reply->worst == OUTCOME_FAILURE &&
                                                 reply->fault->record == stop->record));

    total->dry_run |= request_write(reply->parent)->options.dry_run;
    total->replayed = reply->count > 0 && reply->replayed == reply->count;
    if (!total->dry_run && !total->replayed)
        metrics_count_unrouted(metrics, reply->unrouted);
    if (!reply->unlisted)
        request_set_databases(reply->parent, g_steal_pointer(&reply->databases));

    if (reply->unlisted)
        fail_as_unlisted(reply);
    else if (is_stopped)
        write_result_fail(total, fault_copy(stop));
    else if (reply->fault)
        fail_for_children(reply);
    else if (reply->queued > 0)
        total->outcome = OUTCOME_QUEUED;
    else if (!total->dry_run)
        total->committed = counts_of_input(total->counts);
}
