#include "src/queue/dequeue.h"

#include "src/queue/envelope.h"
#include "src/record/body_source.h"
#include "src/record/rejects.h"
#include "src/service/reply_body.h"
#include "src/write/ledger/sha256.h"

static const char *format_reply(const EndedEntries *ended, const WriteResult *result)
{
    g_autoptr(GString) json = reply_format_result(ended->admission, NULL, result);
    return g_strchomp((char *)arena_copy(ended->run->arena, span_of(json->str)).data);
}

static bool texts_equal(const GPtrArray *one, const GPtrArray *other)
{
    if (!one || !other || one->len != other->len)
        return one == other;
    for (guint i = 0; i < one->len; i++) {
        if (!g_str_equal(one->pdata[i], other->pdata[i]))
            return false;
    }
    return true;
}

static bool get_same_reply(const WriteRequest *one, const WriteRequest *other)
{
    const WriteResult *a = &one->result;
    const WriteResult *b = &other->result;

    return one->client == other->client && a->counts.written == b->counts.written &&
           a->counts.skipped == b->counts.skipped && a->committed == b->committed &&
           texts_equal(a->ignored_fields, b->ignored_fields) &&
           texts_equal(a->warnings, b->warnings);
}

bool dequeue_as_done(const EndedEntries *ended, WriteRequest *const *writes, Fault **fault)
{
    g_autoptr(GArray) receipts = g_array_new(false, false, sizeof(Receipt));
    Receipt *last = NULL;

    for (size_t i = 0; i < ended->count; i++) {
        int64_t number = queue_run_entry(ended->run, i)->number;
        if (last && last->last == number - 1 &&
            (!writes || get_same_reply(writes[i - 1], writes[i]))) {
            last->last = number;
            continue;
        }
        Receipt receipt = { number, number };
        if (writes) {
            receipt.client = writes[i]->client;
            receipt.reply = format_reply(ended, &writes[i]->result);
        }
        g_array_append_val(receipts, receipt);
        last = &g_array_index(receipts, Receipt, receipts->len - 1);
    }
    RunOutcome outcome = { ended->count, ended->position, (Receipt *)receipts->data,
                           receipts->len };
    return store_dequeue(ended->run, &outcome, fault);
}

static bool keep_spool(const EndedEntries *ended, const Spool *spool, Content *content,
                       Fault **fault)
{
    const QueueRun *run = ended->run;
    SpoolSource bytes = spool_source_of(spool, COMPRESSION_NONE);

    return !spool || content_make(content, &bytes.source, store_content_directory(run->store),
                                  run->arena, fault);
}

/* After a failure the commit may yet be on disk, so only then are the new files left. */
static void remove_unless_in_doubt(const QueueRun *run, const Content *content, const Fault *fault)
{
    if (fault->code != FAULT_COMMIT_UNKNOWN)
        content_remove(store_content_directory(run->store), content->file);
}

static bool keep(const EndedEntries *ended, KeptEntry kept, const WriteResult *result,
                 Fault **fault)
{
    kept.reply = format_reply(ended, result);
    if (!keep_spool(ended, result->rejects, &kept.rejects, fault))
        return false;
    if (store_dequeue(ended->run, &(RunOutcome){ 1, ended->position, .kept = &kept }, fault))
        return true;
    remove_unless_in_doubt(ended->run, &kept.rejects, *fault);
    return false;
}

static bool join_rejected_records(const WriteRequest *write, Spool *body, Fault **fault)
{
    const WriteResult *result = &write->result;
    g_autoptr(Spool) array = spool_new(write->spool_space);
    SpoolSource elements = spool_source_of(result->rejects, COMPRESSION_NONE);
    const char *prologue = result->source_prologue;
    const char *epilogue = result->source_epilogue;

    return spool_append(array, span_of("["), fault) &&
           source_for_each_block(&elements.source, append_to_spool, array, fault) &&
           spool_append(array, span_of("]"), fault) &&
           spool_append(body, span_of(prologue ? prologue : ""), fault) &&
           rejects_for_each_source(array, append_to_spool, body, fault) &&
           spool_append(body, span_of(epilogue ? epilogue : ""), fault);
}

/* Running pre_sql again might, for one, empty the table. */
static char *envelope_for_rejects(const WriteRequest *write, const Spool *body)
{
    SpoolSource source = spool_source_of(body, COMPRESSION_NONE);
    WriteRequest again = *write;

    again.source = &source.source;
    again.has_run_pre_sql = write->options.pre_sql != NULL;
    again.options.skip = 0;
    again.options.input.format = rejects_format(write->options.input.format);
    return envelope_encode(&again);
}

/* A repeat of the request, or a backup of the queue, keeps the same rejects a second time. */
static const char *key_for_rejects(const EndedEntries *ended, const WriteRequest *write,
                                   const Content *body)
{
    g_autofree char *origin = g_strdup_printf("%u %s", body->checksum, write->idempotency_key);
    g_autofree char *digest = sha256_of(origin);

    return arena_printf(ended->run->arena, "queue rejects %s", digest).data;
}

bool dequeue_with_rejects(const EndedEntries *ended, const WriteRequest *write, Fault **fault)
{
    g_autoptr(Spool) body = spool_new(write->spool_space);
    QueueEntry entry = { write->admitted_at };

    if ((write->result.rejects && !join_rejected_records(write, body, fault)) ||
        !keep_spool(ended, body, &entry.body, fault))
        return false;
    entry.key = key_for_rejects(ended, write, &entry.body);
    g_autofree char *envelope = envelope_for_rejects(write, body);
    KeptEntry kept = { .client = write->client, .entry = &entry, .envelope = envelope };
    if (keep(ended, kept, &write->result, fault))
        return true;
    remove_unless_in_doubt(ended->run, &entry.body, *fault);
    return false;
}

bool dequeue_as_failed(const EndedEntries *ended, const WriteRequest *write, Fault **fault)
{
    const RunEntry *failed = queue_run_entry(ended->run, 0);
    QueueEntry entry = failed->entry;
    KeptEntry kept = { true, write->client, .entry = &entry,
                       .envelope = ended->run->envelopes->pdata[failed->envelope] };

    /* Under the same key, a retry goes on after whatever any try has committed. */
    entry.key = write->idempotency_key;
    /* An operator who retries after this error has looked in the table. */
    entry.was_tried &= write->result.fault->code != FAULT_KEY_EXPIRED;
    return keep(ended, kept, &write->result, fault);
}

bool dequeue_as_unreadable(const EndedEntries *ended, const Fault *cause, Fault **fault)
{
    WriteResult result = { OUTCOME_FAILURE, (Fault *)cause };
    return keep(ended, (KeptEntry){ true }, &result, fault);
}
