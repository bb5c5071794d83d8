#include "src/pipeline/kafka/message_writer.h"

#include <inttypes.h>

#include "src/cli/client/client.h"
#include "src/cli/output/progress.h"
#include "src/pipeline/kafka/dead_letters.h"
#include "src/pipeline/kafka/message_decoder.h"
#include "src/pipeline/records.h"

enum {
    MAX_BODY_SIZE = 8 * 1024 * 1024
};

struct MessageWriter {
    const ConsumeSettings *settings;
    Session *session;
    MessageDecoder *decoder;
    DeadLetters *dead_letters;
    DatabaseName default_tenant;
    GHashTable *warnings_said;
    Counts counts;
    bool (*tick)(void *context, int64_t sent);
    void *tick_context;
};

/* Messages that go in one request, a line each. */
typedef struct {
    MessageWriter *writer;
    TenantWatermark *watermark;
    Message *const *messages;
    guint count;
    Span body;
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

static bool open_parts(MessageWriter *writer, Fault **fault)
{
    const Arguments *arguments = writer->settings->arguments;
    if (!(writer->decoder = message_decoder_new(writer->settings, fault)) ||
        !(writer->dead_letters = dead_letters_new(writer->settings, fault)) ||
        !(writer->session = client_open(arguments, arguments_operand(arguments, 0), fault)))
        return false;
    return database_name_parse(session_database(writer->session), &writer->default_tenant, fault);
}

MessageWriter *message_writer_new(const ConsumeSettings *settings, Fault **fault)
{
    MessageWriter *writer = g_new0(MessageWriter, 1);
    writer->settings = settings;
    writer->warnings_said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (open_parts(writer, fault))
        return writer;
    message_writer_free(writer);
    return NULL;
}

void message_writer_free(MessageWriter *writer)
{
    g_clear_pointer(&writer->session, session_free);
    g_clear_pointer(&writer->dead_letters, dead_letters_free);
    g_clear_pointer(&writer->decoder, message_decoder_free);
    g_hash_table_unref(writer->warnings_said);
    g_free(writer);
}

void message_writer_set_tick(MessageWriter *writer, bool (*tick)(void *context, int64_t sent),
                             void *context)
{
    writer->tick = tick;
    writer->tick_context = context;
}

const DatabaseName *message_writer_default_tenant(const MessageWriter *writer)
{
    return &writer->default_tenant;
}

Counts message_writer_counts(const MessageWriter *writer)
{
    return writer->counts;
}

/* NULL unless it succeeded. Whatever is not a plain failure is worth a claim and another try. */
static Reply *exchange(const MessageWriter *writer, SessionRequest *request, Fault **fault)
{
    request->ticker = (Ticker){ writer->tick, writer->tick_context };
    g_autoptr(Reply) reply = session_send(writer->session, request);
    if (reply_outcome(reply) == OUTCOME_SUCCESS)
        return g_steal_pointer(&reply);
    Fault *error = fault_from_json(json_find(reply_json(reply), "error"));
    if (error->code == FAULT_FENCED) {
        fault_free(error);
        error = fault_new(FAULT_UNAVAILABLE, "another consumer has claimed the partition");
    }
    if (reply_outcome(reply) != OUTCOME_FAILURE || error->code == FAULT_UNKNOWN_TRANSACTION)
        error->code = FAULT_UNAVAILABLE;
    fault_pass(fault, error);
    return NULL;
}

static SessionRequest *tenant_request(const MessageWriter *writer, const TenantWatermark *watermark,
                                      OperationId operation)
{
    SessionRequest *request = session_request_new(writer->session, operation, NULL);
    option_values_set(request->options, "database.name", watermark->tenant.text);
    return request;
}

/* Spells out what a pool's defaults might otherwise change. */
static SessionRequest *watermark_request(const MessageWriter *writer,
                                         const TenantWatermark *watermark, const char *owner)
{
    SessionRequest *request = tenant_request(writer, watermark, OPERATION_RECORDS);
    option_values_set(request->options, "watermark", watermark->name);
    option_values_set(request->options, "watermark_owner", owner);
    option_values_set(request->options, "commit", "end");
    option_values_set(request->options, "on_error", "rollback");
    option_values_set(request->options, "rollback_on_failure", "false");
    option_values_set(request->options, "skip", "0");
    return request;
}

bool message_writer_claim(MessageWriter *writer, TenantWatermark *watermark, Fault **fault)
{
    /* A new owner each time also fences a write of our own that may still be under way. */
    g_autofree char *owner = g_uuid_string_random();
    g_autoptr(SessionRequest) request = watermark_request(writer, watermark, owner);
    g_autoptr(Reply) reply = exchange(writer, request, fault);
    if (!reply)
        return false;
    if (!json_find(reply_json(reply), "watermark"))
        return fault_set(fault, FAULT_BAD_REQUEST, "the server kept no watermark; is dry_run set?");
    watermark->position = json_find_integer(reply_json(reply), "watermark");
    watermark->fingerprint = fingerprint_parse(json_find_text(reply_json(reply), "watermark_note"));
    watermark->owner = g_steal_pointer(&owner);
    return true;
}

static int64_t rejects_allowed(const MessageWriter *writer)
{
    int64_t most = writer->settings->write.max_errors;
    return most == NO_LIMIT ? NO_LIMIT : most - writer->counts.rejected;
}

static Reply *send_records(const MessageRun *run, const char *transaction, Fault **fault)
{
    const MessageWriter *writer = run->writer;
    const char *table = arguments_operand(writer->settings->arguments, 1);
    g_autofree char *note = fingerprint_format(&run->fingerprint);
    g_autoptr(SessionRequest) request =
        watermark_request(writer, run->watermark, run->watermark->owner);
    client_add_options(writer->settings->arguments, request->options);
    message_decoder_set_options(writer->decoder, request);
    option_values_set(request->options, "table", g_str_equal(table, "-") ? NULL : table);
    option_values_set(request->options, "transaction", transaction);
    option_values_set_integer(request->options, "max_errors",
                              transaction ? rejects_allowed(writer) : 0);
    option_values_set_integer(request->options, "watermark_from", run->watermark->position);
    option_values_set_integer(request->options, "watermark_to", run->end);
    option_values_set(request->options, "watermark_note", note);
    request->body = upload_of_span(&run->body);
    return exchange(writer, request, fault);
}

bool message_writer_reset(MessageWriter *writer, TenantWatermark *watermark, Fault **fault)
{
    MessageRun nothing = { writer, watermark, .body = span_of("") };
    g_autoptr(Reply) reply = send_records(&nothing, NULL, fault);
    g_clear_pointer(&watermark->owner, g_free);
    return reply;
}

static Message *message_at_line(const MessageRun *run, int64_t line)
{
    return line >= 1 && line <= run->count ? run->messages[line - 1] : NULL;
}

/* A message of several records is sent once, for the first that was rejected. */
static bool add_dead_letter(void *context, const Record *reject, Fault **fault)
{
    MessageRun *run = context;
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Fault) cause = fault_from_json(json_tree_parse(reject->source, arena));
    const Message *message = message_at_line(run, cause->line);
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

static bool end_transaction(const MessageWriter *writer, const char *id, OperationId operation,
                            Fault **fault)
{
    g_autoptr(SessionRequest) request = session_request_new(writer->session, operation, id);
    g_autoptr(Reply) reply = exchange(writer, request, fault);
    return reply;
}

/* Dead letters are stored before the commit: a crash may repeat one, but never loses one. */
static Reply *send_allowing_rejects(MessageRun *run, Fault **fault)
{
    MessageWriter *writer = run->writer;
    g_autoptr(SessionRequest) begin = tenant_request(writer, run->watermark, OPERATION_BEGIN);
    g_autoptr(Reply) begun = exchange(writer, begin, fault);
    if (!begun)
        return NULL;
    const char *id = json_find_text(reply_json(begun), "transaction");
    g_autoptr(Reply) reply = send_records(run, id, fault);
    if (reply && records_for_each(reply_list(reply, LIST_REJECTS), add_dead_letter, run, fault) &&
        dead_letters_flush(writer->dead_letters, fault))
        return end_transaction(writer, id, OPERATION_COMMIT, fault) ? g_steal_pointer(&reply)
                                                                    : NULL;
    end_transaction(writer, id, OPERATION_ROLLBACK, NULL);
    return NULL;
}

/* Takes as many of the run's messages as fit in a body. */
static bool write_run(MessageRun *run, bool allows_rejects, Fault **fault)
{
    MessageWriter *writer = run->writer;
    g_autoptr(GString) body = g_string_new(NULL);
    guint taken = 0;
    while (taken < run->count && body->len < MAX_BODY_SIZE) {
        if (!message_decoder_append(writer->decoder, run->messages[taken++], body, fault))
            return false;
    }
    run->count = taken;
    run->body = (Span){ body->str, body->len };
    run->end = run->messages[taken - 1]->kafka->offset + 1;
    run->fingerprint = fingerprint_extend(run->watermark->fingerprint, run->messages, taken);
    g_autoptr(Reply) reply =
        allows_rejects ? send_allowing_rejects(run, fault) : send_records(run, NULL, fault);
    if (!reply)
        return false;

    Counts counts = reply_counts(reply);
    writer->counts.written += counts.written;
    writer->counts.skipped += counts.skipped;
    writer->counts.rejected += counts.rejected;
    run->watermark->position = run->end;
    run->watermark->fingerprint = run->fingerprint;
    run->watermark->had_rejects = counts.rejected > 0;
    reply_report_warnings(reply, &terminal_observer, run->watermark->tenant.text,
                          writer->warnings_said);
    return true;
}

static bool stop_at(Message *message, Message **bad, Fault **fault)
{
    const char *column = message->fault->column;
    *bad = message;
    fault_pass(fault, fault_copy(message->fault));
    return column && fault_prefix(fault, "column %s: ", excerpt(span_of(column)).text);
}

bool message_writer_write(MessageWriter *writer, TenantWatermark *watermark,
                          Message *const *messages, guint count, Message **bad, Fault **fault)
{
    for (guint done = 0, most = count; done < count;) {
        MessageRun run = { writer, watermark, messages + done, MIN(most, count - done) };
        bool may_reject = rejects_allowed(writer) != 0;
        bool allows_rejects = may_reject && watermark->had_rejects;
        g_autoptr(Fault) error = NULL;
        if (write_run(&run, allows_rejects, &error)) {
            done += run.count;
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
        Message *culprit = message_at_line(&run, run.count == 1 ? 1 : error->line);
        if (!culprit) {
            most = run.count / 2;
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
