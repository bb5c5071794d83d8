/*
 * Under a watermark it is two requests. The first claims the watermark, and so fences any earlier
 * write that is still under way. The second writes, unless the database has this body already.
 */
#include "src/service/router/child_request.h"

#include <inttypes.h>

#include "src/core/event_timer.h"
#include "src/service/router/route_source.h"
#include "src/write/plan/option_check.h"

typedef enum {
    CHILD_CLAIMING,
    CHILD_WRITING,
    CHILD_ENDING, /* its request is the last, whatever that gives */
} ChildStep;

struct ChildRequest {
    const Split *split;
    const DatabaseRoute *route;
    struct event *wake;
    RecordSource *source;
    char *owner; /* of the watermark; NULL without one */

    ChildStep step;
    Request *request;
    bool has_replied;
};

static void on_reply(void *data, const RequestReply *reply)
{
    ChildRequest *child = data;

    if (reply->text)
        g_string_free(reply->text, true);
    child->has_replied = true;
    event_timer_start(child->wake, 0);
}

/*
 * A key or a watermark of the route's own. Two names that the ledger takes for one tenant would
 * otherwise pass over each other's records. Ledgers keep the result.
 */
static char *name_for_route(const char *name, const DatabaseRoute *route)
{
    if (!name)
        return NULL;
    g_autofree char *joined = g_strconcat(name, "/", route->spelling, NULL);
    return strlen(joined) <= LONGEST_KEY
               ? g_steal_pointer(&joined)
               : g_compute_checksum_for_string(G_CHECKSUM_SHA256, joined, -1);
}

static void set_option(Request *request, const char *name, const char *value)
{
    if (value)
        request_set_option(request, span_of(name), span_of(value));
}

static void set_number(Request *request, const char *name, int64_t number)
{
    g_autofree char *digits = g_strdup_printf("%" PRId64, number);
    set_option(request, name, digits);
}

static void inherit_option(void *request, const char *name, const char *value)
{
    static const char *const replaced[] = {
        "database.name",  "route", "reject_source", "watermark", "watermark_to",
        "watermark_note", NULL
    };
    if (!g_strv_contains(replaced, name))
        set_option(request, name, value);
}

/* Without a source, it has an empty body. */
static Request *replace_request(ChildRequest *child, const RecordSource *source)
{
    static const RequestCallbacks callbacks = { on_reply };
    const Admission *parent = child->split->admission;
    const WriteRequest *write = child->split->request;
    g_autofree char *key = name_for_route(write->idempotency_key, child->route);
    g_autofree char *watermark = name_for_route(write->options.watermark, child->route);
    RequestSpec spec = {
        .operation = parent->spec.operation,
        .label = parent->spec.label,
        .id = parent->spec.id,
        .idempotency_key = key,
        .default_format = parent->spec.default_format,
        .declared_size = child->route->input_size,
        .source = source,
        .parent = parent,
    };
    if (write->options.input.format && source_size(write->source).compression == COMPRESSION_ZIP)
        spec.default_format = write->options.input.format;

    g_clear_pointer(&child->request, request_free);
    child->has_replied = false;
    Request *request = child->request = request_new(parent->service, &spec, &callbacks, child);
    request_options_for_each(&parent->options, inherit_option, request);
    set_option(request, "database.name", child->route->name.text);
    set_option(request, "route", "false");
    set_option(request, "reject_source", write->options.reject_source ? "true" : "false");
    set_option(request, "watermark", watermark);
    set_option(request, "watermark_owner", child->owner);
    return request;
}

static void submit(const ChildRequest *child)
{
    if (!request_admit(child->request))
        return;
    request_write(child->request)->admitted_at = child->split->request->admitted_at;
    request_submit(child->request);
}

static void start_writing(ChildRequest *child, int64_t watermark_from)
{
    const WriteOptions *options = &child->split->request->options;
    Request *request = replace_request(child, child->source);

    child->step = CHILD_WRITING;
    if (child->owner) {
        set_number(request, "watermark_from", watermark_from);
        set_number(request, "watermark_to", options->watermark_to);
        set_option(request, "watermark_note", options->watermark_note);
    }
    submit(child);
}

ChildRequest *child_request_start(const Split *split, const DatabaseRoute *route,
                                  struct event *wake)
{
    const WriteOptions *options = &split->request->options;
    ChildRequest *child = g_new(ChildRequest, 1);

    *child = (ChildRequest){ split,
                             route,
                             wake,
                             route_source_new(split, route),
                             options->watermark ? g_uuid_string_random() : NULL,
                             CHILD_CLAIMING };
    if (child->owner && !options->dry_run) {
        replace_request(child, NULL);
        submit(child);
    } else {
        start_writing(child, 0);
    }
    return child;
}

void child_request_free(ChildRequest *child)
{
    request_free(child->request);
    route_source_free(child->source);
    g_free(child->owner);
    g_free(child);
}

/* A claim gives the counts and rejects of the latest write, which may be of an earlier body. */
static void end_unwritten(WriteResult *claim, Fault *taken)
{
    write_result_clear(claim);
    write_result_fail(claim, taken);
}

static void follow_claim(ChildRequest *child)
{
    const WriteRequest *parent = child->split->request;
    WriteResult *claim = &request_write(child->request)->result;
    int64_t target = parent->options.watermark_to;

    child->step = CHILD_ENDING;
    if (claim->fault)
        return;
    if (claim->watermark == target) {
        claim->replayed = true;
    } else if (claim->watermark > target) {
        end_unwritten(claim, fault_new(FAULT_FENCED,
                                       "the watermark is at %" PRId64 ", which is past %" PRId64,
                                       claim->watermark, target));
    } else if (parent->cancelled) {
        end_unwritten(claim, request_cancellation(child->request));
    } else {
        start_writing(child, claim->watermark);
    }
}

Request *child_request_advance(ChildRequest *child)
{
    if (child->has_replied && child->step == CHILD_CLAIMING)
        follow_claim(child);
    return child->has_replied ? child->request : NULL;
}

void child_request_cancel(ChildRequest *child)
{
    request_cancel(child->request);
}

int64_t child_request_progress(const ChildRequest *child)
{
    return request_write(child->request)->progress;
}
