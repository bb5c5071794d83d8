#include "src/pipeline/kafka/message_writer.h"

#include <inttypes.h>

#include "src/pipeline/kafka/dead_letters.h"
#include "src/pipeline/kafka/message_router.h"
#include "src/pipeline/kafka/message_source.h"

struct MessageWriter {
    const ConsumeSettings *settings;
    Ticker ticker;
    MessageDecoder *decoder;
    DeadLetters *dead_letters;
    DatabaseName default_tenant;
    bool has_seen_header;
    GHashTable *warnings_seen;
    Counts counts;
};

/* Messages that go in one request. */
typedef struct {
    MessageWriter *writer;
    TenantWatermark *watermark;
    MessageSource source;
    int64_t end; /* where they bring the watermark, and with what fingerprint */
    Fingerprint fingerprint;
    int64_t latest_reject; /* its line */
} MessageRun;

TenantWatermark *tenant_watermark_new(const char *group, const char *topic, int32_t partition,
                                      const DatabaseName *tenant)
{
    /* With the tenant in it, two names for one database do not pass over each other's messages. */
    g_autofree char *stream =
        g_strdup_printf("%s/%s/%" PRId32 "/%s", group, topic, partition, tenant->text);
    TenantWatermark *watermark = g_new0(TenantWatermark, 1);
    watermark->tenant = *tenant;
    watermark->name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, stream, -1);
    return watermark;
}

void tenant_watermark_free(TenantWatermark *watermark)
{
    g_free(watermark->name);
    g_free(watermark->owner);
    g_free(watermark);
}

MessageWriter *message_writer_new(const ConsumeSettings *settings, Ticker ticker, Fault **fault)
{
    MessageWriter *writer = g_new(MessageWriter, 1);
    *writer = (MessageWriter){ settings, ticker };
    writer->warnings_seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *database = session_database(settings->session);
    if (settings->write.database_field
            ? database_name_parse_pattern(database, &writer->default_tenant, fault)
            : database_name_parse(database, &writer->default_tenant, fault))
        writer->decoder = message_decoder_new(settings, fault);
    if (writer->decoder)
        writer->dead_letters = dead_letters_new(settings, fault);
    if (!writer->dead_letters)
        g_clear_pointer(&writer, message_writer_free);
    return writer;
}

void message_writer_free(MessageWriter *writer)
{
    g_clear_pointer(&writer->dead_letters, dead_letters_free);
    g_clear_pointer(&writer->decoder, message_decoder_free);
    g_hash_table_unref(writer->warnings_seen);
    g_free(writer);
}

const DatabaseName *message_writer_default_tenant(const MessageWriter *writer)
{
    return &writer->default_tenant;
}

Counts message_writer_counts(const MessageWriter *writer)
{
    return writer->counts;
}

Message *message_writer_new_message(MessageWriter *writer, rd_kafka_message_t *kafka)
{
    Message *message = message_new(kafka, &writer->default_tenant);
    writer->has_seen_header |= message->has_header;
    return message;
}

bool message_writer_has_other_tenants(const MessageWriter *writer)
{
    return writer->has_seen_header || writer->settings->write.database_field;
}

bool message_writer_route(MessageWriter *writer, GPtrArray *messages, int64_t first_new,
                          Fault **fault)
{
    if (!writer->settings->write.database_field)
        return true;
    if (!message_router_route(writer->settings, writer->decoder, writer->ticker, messages, fault))
        return false;

    guint kept = 0;
    for (guint i = 0; i < messages->len; i++) {
        Message *message = messages->pdata[i];
        if (*message->tenant.text || message->fault) {
            messages->pdata[i] = messages->pdata[kept];
            messages->pdata[kept++] = message;
        } else if (message->kafka->offset >= first_new) {
            writer->counts.skipped++;
        }
    }
    g_ptr_array_set_size(messages, (gint)kept);
    return true;
}

/* A lost claim or transaction is an outage: the partition is claimed again, and written again. */
static bool fail_request(Fault *taken, Fault **fault)
{
    if (taken->code == FAULT_FENCED) {
        fault_free(taken);
        return fault_set(fault, FAULT_UNAVAILABLE, "another consumer has claimed the partition");
    }
    if (taken->code == FAULT_UNKNOWN_TRANSACTION)
        taken->code = FAULT_UNAVAILABLE;
    return fault_pass(fault, taken);
}

static SessionScope scope_for(const MessageWriter *writer, const TenantWatermark *watermark)
{
    return (SessionScope){ writer->settings->session, watermark->tenant.text,
                           .ticker = writer->ticker };
}

/* Spells out what a pool's defaults might otherwise change. */
static OptionValues *watermark_options(const MessageWriter *writer,
                                       const TenantWatermark *watermark, const char *owner)
{
    OptionValues *options = option_values_new();
    const char *max_wait = option_values_get(writer->settings->options, "max_wait");
    /* Every other tenant waits as long, and the request will be tried again anyway. */
    if (!max_wait && message_writer_has_other_tenants(writer) &&
        writer->settings->retry_for == NO_LIMIT)
        max_wait = "1s";
    option_values_set(options, "max_wait", max_wait);
    option_values_set(options, "watermark", watermark->name);
    option_values_set(options, "watermark_owner", owner);
    option_values_set(options, "commit", "end");
    option_values_set(options, "on_error", "rollback");
    option_values_set(options, "rollback_on_failure", "false");
    option_values_set(options, "skip", "0");
    return options;
}

bool message_writer_claim(MessageWriter *writer, TenantWatermark *watermark, Fault **fault)
{
    /* A new owner each time also fences a write of our own that may still be under way. */
    g_autofree char *owner = g_uuid_string_random();
    g_autoptr(OptionValues) options = watermark_options(writer, watermark, owner);
    SessionScope scope = scope_for(writer, watermark);
    Fault *failure = NULL;
    g_autoptr(Reply) reply = session_write(&scope, options, NULL, &failure);
    if (!reply)
        return fail_request(failure, fault);
    const char *note;
    if (!reply_watermark(reply, &watermark->position, &note))
        return fault_set(fault, FAULT_BAD_REQUEST, "the server kept no watermark; is dry_run set?");
    watermark->fingerprint = fingerprint_parse(note);
    watermark->owner = g_steal_pointer(&owner);
    return true;
}

static int64_t rejects_allowed(const MessageWriter *writer)
{
    int64_t most = writer->settings->write.max_errors;
    return most == NO_LIMIT ? NO_LIMIT : most - writer->counts.rejected;
}

static Reply *send_records(const MessageRun *run, const SessionScope *scope, Fault **fault)
{
    const MessageWriter *writer = run->writer;
    g_autofree char *note = fingerprint_format(&run->fingerprint);
    g_autoptr(OptionValues) options =
        watermark_options(writer, run->watermark, run->watermark->owner);
    option_values_add_all(options, writer->settings->options);
    message_decoder_set_options(writer->decoder, options);
    if (writer->settings->write.database_field)
        option_values_set(options, "route", "false");
    option_values_set_integer(options, "max_errors",
                              scope->transaction ? rejects_allowed(writer) : 0);
    option_values_set_integer(options, "watermark_from", run->watermark->position);
    option_values_set_integer(options, "watermark_to", run->end);
    option_values_set(options, "watermark_note", note);
    return session_write(scope, options, run->source.count > 0 ? &run->source.lines.source : NULL,
                         fault);
}

bool message_writer_reset(MessageWriter *writer, TenantWatermark *watermark, Fault **fault)
{
    MessageRun nothing = { writer, watermark };
    SessionScope scope = scope_for(writer, watermark);
    Fault *failure = NULL;
    g_autoptr(Reply) reply = send_records(&nothing, &scope, &failure);
    g_clear_pointer(&watermark->owner, g_free);
    return reply || fail_request(failure, fault);
}

/* A message of several records is sent once, for the first that was rejected. */
static bool add_dead_letter(void *context, Fault *cause, Fault **fault)
{
    MessageRun *run = context;
    const Message *message = message_source_at_line(&run->source, cause->line);
    if (!message)
        return fault_set(fault, FAULT_BAD_REQUEST, "a reject names no message: %s", cause->message);
    bool is_first = cause->line != run->latest_reject;
    run->latest_reject = cause->line;
    cause->record = cause->line = 0;
    if (is_first)
        dead_letters_add(run->writer->dead_letters, message,
                         message->fault ? message->fault : cause);
    return true;
}

/* Dead letters are stored before the commit: a crash may repeat one, but never loses one. */
static bool store_rejects_and_commit(MessageRun *run, const Reply *reply, SessionScope *scope,
                                     Fault **fault)
{
    if (!reply_for_each_reject(reply, add_dead_letter, run, fault))
        return false;
    if (!dead_letters_flush(run->writer->dead_letters, fault))
        return false;
    return session_commit(scope, fault);
}

static Reply *send_allowing_rejects(MessageRun *run, SessionScope *scope, Fault **fault)
{
    if (!session_begin(scope, false, fault))
        return NULL;
    g_autoptr(Reply) reply = send_records(run, scope, fault);
    if (reply && store_rejects_and_commit(run, reply, scope, fault))
        return g_steal_pointer(&reply);
    session_rollback(scope);
    return NULL;
}

/* Takes as many of the run's messages as fit in a body. */
static bool write_run(MessageRun *run, bool allows_rejects, Fault **fault)
{
    MessageWriter *writer = run->writer;
    g_autoptr(GString) body = g_string_new(NULL);
    MessageSource *source = &run->source;
    if (!message_source_encode(source, writer->decoder, body, fault))
        return false;
    run->end = source->messages[source->count - 1]->kafka->offset + 1;
    run->fingerprint =
        fingerprint_extend(run->watermark->fingerprint, source->messages, source->count);

    SessionScope scope = scope_for(writer, run->watermark);
    Fault *failure = NULL;
    g_autoptr(Reply) reply = allows_rejects ? send_allowing_rejects(run, &scope, &failure)
                                            : send_records(run, &scope, &failure);
    if (!reply)
        return fail_request(failure, fault);

    reply_add_counts(reply, &writer->counts);
    run->watermark->position = run->end;
    run->watermark->fingerprint = run->fingerprint;
    run->watermark->had_rejects = reply_counts(reply).rejected > 0;
    reply_report_warnings(reply, writer->settings->observer, run->watermark->tenant.text,
                          writer->warnings_seen);
    return true;
}

static bool stop_at(Message *message, Message **bad, Fault **fault)
{
    const char *column = message->fault->column;
    *bad = message;
    fault_pass(fault, fault_copy(message->fault));
    return column && fault_prefix(fault, "column %s: ", QUOTED(column));
}

bool message_writer_write(MessageWriter *writer, TenantWatermark *watermark,
                          Message *const *messages, guint count, Message **bad, Fault **fault)
{
    for (guint done = 0, most = count; done < count;) {
        MessageRun run = { writer,
                           watermark,
                           { .messages = messages + done, .count = MIN(most, count - done) } };
        bool may_reject = rejects_allowed(writer) != 0;
        bool allows_rejects = may_reject && watermark->had_rejects;
        g_autoptr(Fault) error = NULL;
        if (write_run(&run, allows_rejects, &error)) {
            done += run.source.count;
            most = MIN(most * 2, count);
            continue;
        }
        if (fault_blame(error) != BLAME_DATA && error->code != FAULT_TOO_LARGE) {
            g_clear_pointer(&watermark->owner, g_free);
            return fault_pass(fault, g_steal_pointer(&error));
        }
        if (may_reject && !allows_rejects) {
            watermark->had_rejects = true;
            continue;
        }

        /* A deferred constraint, or a body past a limit, names no line: halving finds it. */
        Message *culprit =
            message_source_at_line(&run.source, run.source.count == 1 ? 1 : error->line);
        if (!culprit) {
            most = run.source.count / 2;
            continue;
        }
        bool was_known = culprit->fault;
        error->record = error->line = 0;
        fault_pass(&culprit->fault, g_steal_pointer(&error));
        if (was_known || !may_reject)
            return stop_at(culprit, bad, fault);
    }
    return true;
}

bool message_writer_reject(MessageWriter *writer, Message *const *messages, guint count,
                           Message **bad, Fault **fault)
{
    int64_t room = rejects_allowed(writer);
    if (room != NO_LIMIT && count > room)
        return stop_at(messages[room], bad, fault);
    for (guint i = 0; i < count; i++)
        dead_letters_add(writer->dead_letters, messages[i], messages[i]->fault);
    if (!dead_letters_flush(writer->dead_letters, fault))
        return false;
    writer->counts.rejected += count;
    return true;
}
