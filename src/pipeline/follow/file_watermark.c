#include "src/pipeline/follow/file_watermark.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define PAUSE_IN_DOUBT (100 * G_TIME_SPAN_MILLISECOND)

enum {
    LONGEST_NAME = 255
};

/* In lower case, so that another spelling of the same table does not load the file again. */
static char *qualified_table(const WriteOptions *options)
{
    GString *name = g_string_new(NULL);
    if (options->catalog)
        g_string_append_printf(name, "%s.", options->catalog);
    if (options->schema)
        g_string_append_printf(name, "%s.", options->schema);
    g_string_append(name, options->table ? options->table : "-");
    return g_string_free(g_string_ascii_down(name), false);
}

/* By the path as it is spelt, since links may be pointed elsewhere between two runs. */
static char *default_name(const FollowSettings *settings)
{
    g_autofree char *directory = getcwd(NULL, 0);
    g_autofree char *path = g_canonicalize_filename(settings->input_name, directory);
    g_autofree char *table = qualified_table(&settings->options);
    /* One ledger may have the positions of several fleets. */
    g_autofree char *fleet = g_ascii_strdown(
        settings->position_database ? session_database(settings->request->session) : "", -1);
    g_autofree char *name = g_strconcat("file:", fleet, *fleet ? "/" : "", table, ":", path, NULL);
    if (strlen(name) <= LONGEST_NAME && g_utf8_validate(name, -1, NULL))
        return g_steal_pointer(&name);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);
    return g_strconcat("file:", hash, NULL);
}

void file_watermark_init(FileWatermark *watermark)
{
    const char *given = watermark->settings->options.watermark;
    watermark->name = given ? g_strdup(given) : default_name(watermark->settings);
}

void file_watermark_clear(FileWatermark *watermark)
{
    g_clear_pointer(&watermark->name, g_free);
    g_clear_pointer(&watermark->owner, g_free);
    g_clear_pointer(&watermark->note, g_free);
}

/* So that no table is made or looked for: with table_field, only a record would name one. */
static void keep_off_tables(OptionValues *options)
{
    for (const Option *option = write_options; option->name; option++)
        option_values_set(options, option->name, NULL);
    option_values_set(options, "ignore_defaults", "all");
    option_values_set(options, "table_field", "table");
}

/* Spells out what a pool's defaults might otherwise change. */
static SessionRequest *request_new(const FileWatermark *watermark, bool is_position_alone)
{
    static const char *const fixed[][2] = {
        { "commit", "end" },         { "on_error", "rollback" }, { "rollback_on_failure", "false" },
        { "reject_source", "true" }, { "once", "false" },
    };
    const SessionRequest *model = watermark->settings->request;
    SessionRequest *request = session_request_new(model->session, OPERATION_RECORDS, NULL);
    option_values_add_all(request->options, model->options);
    if (is_position_alone)
        keep_off_tables(request->options);
    if (is_position_alone && watermark->settings->position_database)
        option_values_set(request->options, "database.name",
                          watermark->settings->position_database);
    for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++)
        option_values_set(request->options, fixed[i][0], fixed[i][1]);
    /* Only the start of a run asks: a table that is emptied under it goes on being filled. */
    bool may_refuse =
        !watermark->has_claimed && watermark->options->if_emptied != IF_EMPTIED_CONTINUE;
    option_values_set(request->options, "if_emptied",
                      watermark->options->database_field ? NULL
                      : may_refuse                       ? "fail"
                                                         : "continue");
    option_values_set(request->options, "watermark", watermark->name);
    option_values_set(request->options, "watermark_owner", watermark->owner);
    return request;
}

static bool is_not_stopping(void *signals, G_GNUC_UNUSED int64_t sent)
{
    return !stop_signals_asked(signals);
}

/* A signal ends the wait for an outage at once, since the file keeps the lines. */
static Reply *send_request(FileWatermark *watermark, SessionRequest *request)
{
    request->retry_for = 0;
    request->ticker = (Ticker){ stop_signals_tick, watermark->signals };
    g_autoptr(Reply) reply = session_send(request);
    if (reply_outcome(reply) != OUTCOME_RETRY)
        return g_steal_pointer(&reply);
    watermark->has_waited = true;
    request->retry_for = watermark->settings->request->retry_for;
    request->ticker = (Ticker){ is_not_stopping, watermark->signals };
    return session_send(request);
}

static bool hand_on(FileWatermark *watermark, const SessionRequest *request, const Reply *reply,
                    const char *path)
{
    const FollowSettings *settings = watermark->settings;
    return settings->handle_reply(settings->context, request, reply, &(InputOrigin){ path });
}

static WatermarkResult report_failure(FileWatermark *watermark, const SessionRequest *request,
                                      const Reply *reply, const char *path)
{
    if (reply_outcome(reply) != OUTCOME_FAILURE && stop_signals_asked(watermark->signals))
        return WATERMARK_STOPPED;
    hand_on(watermark, request, reply, path);
    return reply_outcome(reply) == OUTCOME_RETRY ? WATERMARK_GAVE_UP : WATERMARK_FAILED;
}

/* The ledger keeps them in case a run dies, or a reply is lost, before they are saved. */
static bool recover_rejects(FileWatermark *watermark, const SessionRequest *request,
                            const Reply *reply)
{
    watermark->has_kept_rejects = reply_counts(reply).rejected > 0;
    if (!watermark->has_kept_rejects || watermark->rejects_handed == watermark->position)
        return true;
    watermark->rejects_handed = watermark->position;
    reply_add_counts(reply, watermark->total);
    return hand_on(watermark, request, reply, watermark->settings->input_name);
}

/* The position would move, since it is written apart from the records. */
static bool is_routed_dry_run(const FileWatermark *watermark)
{
    return watermark->options->database_field && watermark->options->dry_run;
}

WatermarkResult file_watermark_claim(FileWatermark *watermark, Fault **fault)
{
    g_autoptr(SessionRequest) request = NULL;
    g_autoptr(Reply) reply = NULL;
    do {
        /* A new owner each time also fences a write of our own that may still be under way. */
        g_free(watermark->owner);
        watermark->owner = g_uuid_string_random();
        g_clear_pointer(&reply, reply_free);
        g_clear_pointer(&request, session_request_free);
        request = request_new(watermark, watermark->options->database_field != NULL);
        reply = send_request(watermark, request);
    } while (reply_outcome(reply) == OUTCOME_UNKNOWN && !stop_signals_asked(watermark->signals));
    if (reply_outcome(reply) != OUTCOME_SUCCESS)
        return report_failure(watermark, request, reply, watermark->settings->input_name);

    const char *note;
    if (!reply_watermark(reply, &watermark->position, &note) || is_routed_dry_run(watermark)) {
        fault_set(fault, FAULT_BAD_REQUEST,
                  "a dry run keeps no position, so it cannot follow a file");
        fault_hint(fault, "leave out --follow, or give --dry-run=false");
        return WATERMARK_FAILED;
    }
    g_free(watermark->note);
    watermark->note = g_strdup(note);
    watermark->has_claimed = true;
    return recover_rejects(watermark, request, reply) ? WATERMARK_DONE : WATERMARK_FAILED;
}

static void set_batch_options(const FileWatermark *watermark, const FileBatch *batch,
                              OptionValues *options)
{
    int64_t max_errors = watermark->options->max_errors;
    if (max_errors > 0)
        option_values_set_integer(options, "max_errors",
                                  MAX(max_errors - watermark->total->rejected, 0));
    option_values_set_integer(options, "line_offset", batch->line_offset);
}

/* `batch` is NULL for a position alone. */
static SessionRequest *write_request_new(const FileWatermark *watermark, const FileBatch *batch,
                                         const char *note)
{
    SessionRequest *request = request_new(watermark, !batch);
    OptionValues *options = request->options;
    option_values_set_integer(options, "watermark_from", watermark->position);
    option_values_set_integer(options, "watermark_to", watermark->position + 1);
    option_values_set(options, "watermark_note", note);
    if (batch)
        set_batch_options(watermark, batch, options);
    return request;
}

static bool is_in_doubt(const Reply *reply)
{
    const Fault *cause = reply_fault(reply);
    return reply_outcome(reply) == OUTCOME_UNKNOWN || (cause && cause->code == FAULT_FENCED);
}

/* Claims it again, to learn what became of a write. `*is_written` says so. */
static WatermarkResult settle_doubt(FileWatermark *watermark, const char *note, bool *is_written,
                                    Fault **fault)
{
    int64_t from = watermark->position;
    g_autofree char *note_before = g_strdup(watermark->note);
    watermark->has_waited = true;
    WatermarkResult result = file_watermark_claim(watermark, fault);
    if (result != WATERMARK_DONE)
        return result;
    *is_written = watermark->position == from + 1 && g_strcmp0(watermark->note, note) == 0;
    if (*is_written ||
        (watermark->position == from && g_strcmp0(watermark->note, note_before) == 0))
        return WATERMARK_DONE;
    if (watermark->position < from)
        return WATERMARK_WENT_BACK;
    fault_set(fault, FAULT_FENCED, "%s: another command follows it into this table, and goes on",
              watermark->settings->input_name);
    fault_hint(fault, "if that is another machine's file, give each its own --watermark");
    return WATERMARK_FAILED;
}

static WatermarkResult accept_reply(FileWatermark *watermark, const SessionRequest *request,
                                    const Reply *reply, const FileBatch *batch)
{
    g_free(watermark->note);
    watermark->note = g_strdup(option_values_get(request->options, "watermark_note"));
    watermark->rejects_handed = ++watermark->position;
    watermark->has_kept_rejects = reply_counts(reply).rejected > 0;
    reply_add_counts(reply, watermark->total);
    return !batch || hand_on(watermark, request, reply, batch->path) ? WATERMARK_DONE
                                                                     : WATERMARK_FAILED;
}

/* Then a bad record stops the command at itself, wherever the batches happened to be cut. */
static bool can_stop_short(const FileWatermark *watermark, FileBatch *batch, const Reply *reply)
{
    const Fault *cause = reply_fault(reply);
    return batch && cause && reply_outcome(reply) == OUTCOME_FAILURE && cause->line > 0 &&
           file_batch_shorten(batch, &watermark->options->input, cause->line);
}

/* `position` is the batch's own, where there is one. */
static WatermarkResult write_until_settled(FileWatermark *watermark, FileBatch *batch,
                                           const FollowPosition *position, Fault **fault)
{
    for (;;) {
        g_autofree char *note = follow_position_format(position);
        g_autoptr(SessionRequest) request = write_request_new(watermark, batch, note);
        SpanSource body =
            span_source_of(batch ? (Span){ batch->body->str, batch->body->len } : span_of(""));
        request->body = &body.source;
        g_autoptr(Reply) reply = send_request(watermark, request);
        if (reply_outcome(reply) == OUTCOME_SUCCESS)
            return accept_reply(watermark, request, reply, batch);
        if (can_stop_short(watermark, batch, reply))
            continue;
        if (!is_in_doubt(reply))
            return report_failure(watermark, request, reply, batch ? batch->path : NULL);

        bool is_written = false;
        WatermarkResult result = settle_doubt(watermark, note, &is_written, fault);
        if (result != WATERMARK_DONE || is_written)
            return result;
    }
}

/* The position from which the batch was cut, with the batch's number and with `begun`. */
static WatermarkResult save_begun(FileWatermark *watermark, const FileBatch *batch,
                                  FollowPosition before, SpanHash begun, Fault **fault)
{
    before.stream_id = batch->after.stream_id;
    before.batch_number = batch->after.batch_number;
    for (guint i = 0; i < before.count; i++)
        before.marks[i].begun = i == batch->index ? begun : (SpanHash){ 0 };
    return write_until_settled(watermark, NULL, &before, fault);
}

static WatermarkResult begin_batch(FileWatermark *watermark, FileBatch *batch,
                                   const FollowPosition *before, Fault **fault)
{
    while (batch->after.stream_id == 0)
        batch->after.stream_id = (int64_t)((uint64_t)g_random_int() << 32 | g_random_int());
    batch->after.batch_number++;
    return save_begun(watermark, batch, *before, span_hash(file_batch_records(batch)), fault);
}

static SessionRequest *routed_request_new(const FileWatermark *watermark, const FileBatch *batch)
{
    SessionRequest *request = request_new(watermark, false);
    g_autofree char *name = g_strdup_printf("follow:%" PRIx64, batch->after.stream_id);

    option_values_set(request->options, "watermark", name);
    option_values_set(request->options, "watermark_owner", NULL);
    option_values_set(request->options, "dry_run", "false");
    option_values_set_integer(request->options, "watermark_to", batch->after.batch_number);
    set_batch_options(watermark, batch, request->options);
    return request;
}

/* Sets `*is_only_try` to false unless one request has settled it. */
static Reply *send_routed(FileWatermark *watermark, SessionRequest *request, bool *is_only_try)
{
    bool had_waited = watermark->has_waited;
    watermark->has_waited = false;
    Reply *reply = send_request(watermark, request);
    while (reply_outcome(reply) == OUTCOME_UNKNOWN && !stop_signals_asked(watermark->signals)) {
        watermark->has_waited = true;
        stop_signals_wait(watermark->signals, PAUSE_IN_DOUBT);
        reply_free(reply);
        reply = send_request(watermark, request);
    }
    *is_only_try &= !watermark->has_waited;
    watermark->has_waited |= had_waited;
    return reply;
}

static WatermarkResult write_routed(FileWatermark *watermark, FileBatch *batch,
                                    const FollowPosition *before, Fault **fault)
{
    for (;;) {
        WatermarkResult result =
            batch->is_repeat ? WATERMARK_DONE : begin_batch(watermark, batch, before, fault);
        if (result != WATERMARK_DONE)
            return result;
        g_autoptr(SessionRequest) request = routed_request_new(watermark, batch);
        SpanSource body = span_source_of((Span){ batch->body->str, batch->body->len });
        request->body = &body.source;
        bool is_only_try = !batch->is_repeat;
        g_autoptr(Reply) reply = send_routed(watermark, request, &is_only_try);
        if (reply_outcome(reply) == OUTCOME_SUCCESS) {
            reply_add_counts(reply, watermark->total);
            return hand_on(watermark, request, reply, batch->path) ? WATERMARK_DONE
                                                                   : WATERMARK_FAILED;
        }
        /* While no database has any of it, it may still be cut another way, or mended. */
        bool is_untouched = is_only_try && reply_outcome(reply) == OUTCOME_FAILURE;
        if (is_untouched && can_stop_short(watermark, batch, reply))
            continue;
        if (is_untouched)
            save_begun(watermark, batch, *before, (SpanHash){ 0 }, fault);
        reply_add_counts(reply, watermark->total);
        return report_failure(watermark, request, reply, batch->path);
    }
}

WatermarkResult file_watermark_write(FileWatermark *watermark, FileBatch *batch,
                                     const FollowPosition *before, Fault **fault)
{
    if (batch->body->len == 0)
        return write_until_settled(watermark, NULL, &batch->after, fault);
    if (watermark->options->database_field)
        return write_routed(watermark, batch, before, fault);
    if (!batch->is_repeat)
        return write_until_settled(watermark, batch, &batch->after, fault);
    fault_set(fault, FAULT_BAD_REQUEST, "an earlier run has routed a part of the next lines");
    fault_hint(fault, "give its database_field again");
    return WATERMARK_FAILED;
}

WatermarkResult file_watermark_save(FileWatermark *watermark, const FollowPosition *position,
                                    Fault **fault)
{
    g_autofree char *note = follow_position_format(position);
    if (!watermark->has_kept_rejects && g_strcmp0(note, watermark->note) == 0)
        return WATERMARK_DONE;
    return write_until_settled(watermark, NULL, position, fault);
}
