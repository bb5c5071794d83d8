#include "src/queue/entry_reader.h"

#include "src/queue/envelope.h"
#include "src/queue/merged_write.h"

struct EntryReader {
    const QueueRun *run;
    const WriteRequest *base;
    bool follows_directory;
    GPtrArray *envelopes; /* the run's first, decoded as they are needed */
};

EntryReader *entry_reader_new(const QueueRun *run, const WriteRequest *base, bool follows_directory)
{
    EntryReader *reader = g_new(EntryReader, 1);
    *reader = (EntryReader){ run, base, follows_directory,
                             g_ptr_array_new_with_free_func((GDestroyNotify)envelope_free) };
    return reader;
}

void entry_reader_free(EntryReader *reader)
{
    g_ptr_array_unref(reader->envelopes);
    g_free(reader);
}

static const QueueEnvelope *envelope_of(EntryReader *reader, const RunEntry *entry, Fault **fault)
{
    if (entry->envelope == reader->envelopes->len) {
        QueueEnvelope *envelope =
            envelope_decode(reader->run->envelopes->pdata[entry->envelope], reader->base, fault);
        if (!envelope)
            return NULL;
        envelope->write.options.reject_source = true;
        /* Its row may have moved the tenant since. */
        if (reader->follows_directory)
            write_options_renew_destination(&envelope->write.options, &envelope->write.given,
                                            &reader->base->options);
        g_ptr_array_add(reader->envelopes, envelope);
    }
    return reader->envelopes->pdata[entry->envelope];
}

/* It may have made records for other databases too, and all would now go to this one. */
static bool check_script_can_run_again(const QueueEnvelope *envelope, Fault **fault)
{
    if (envelope->is_part || !envelope->write.script || !envelope->write.options.database_field)
        return true;
    fault_set(fault, FAULT_BAD_REQUEST, "records that a script has routed cannot be retried");
    return fault_hint(fault, "send again what penstock queue show --body prints, and drop this");
}

bool entry_write_open(EntryWrite *self, EntryReader *reader, const RunEntry *entry, Fault **fault)
{
    if (entry->damage)
        return fault_set(fault, FAULT_QUEUE_DAMAGED, "%s", entry->damage);
    const QueueEnvelope *envelope = envelope_of(reader, entry, fault);
    if (!envelope || !check_script_can_run_again(envelope, fault) ||
        !content_open(&self->body, &entry->entry.body, store_content_directory(reader->run->store),
                      fault))
        return false;
    if (envelope->is_part && !(self->part = stored_part_open(&self->body.source, fault)))
        return false;

    self->body.compression = envelope->compression;
    self->write = envelope->write;
    self->write.source = self->part ? stored_part_source(self->part) : &self->body.source;
    self->write.admitted_at = entry->entry.accepted_at;
    self->write.idempotency_key = entry->entry.key;
    return true;
}

void entry_write_clear(EntryWrite *self)
{
    write_request_clear(&self->write);
    g_clear_pointer(&self->part, stored_part_free);
    content_close(&self->body);
}

void merged_run_clear(MergedRun *merged)
{
    g_array_unref(merged->members);
    g_ptr_array_unref(merged->requests);
    g_array_unref(merged->kinds);
    g_array_unref(merged->kind_of_envelope);
}

static MergedRun merged_run_new(guint size)
{
    MergedRun merged = {
        g_array_sized_new(false, true, sizeof(EntryWrite), size),
        g_ptr_array_sized_new(size),
        g_array_sized_new(false, false, sizeof(guint), size),
        g_array_new(false, false, sizeof(guint)),
    };
    g_array_set_clear_func(merged.members, (GDestroyNotify)entry_write_clear);
    return merged;
}

static bool are_of_one_kind(const QueueEnvelope *one, const QueueEnvelope *other)
{
    const WriteOptions *a = &one->write.options;
    const WriteOptions *b = &other->write.options;

    return options_equal(write_options, a, b) &&
           g_strcmp0(a->input.pattern_definitions, b->input.pattern_definitions) == 0;
}

static guint kind_of(MergedRun *merged, const GPtrArray *envelopes, guint envelope)
{
    GArray *known = merged->kind_of_envelope;

    if (envelope == known->len) {
        guint alike = 0;
        while (!are_of_one_kind(envelopes->pdata[alike], envelopes->pdata[envelope]))
            alike++;
        guint kind = alike < envelope ? g_array_index(known, guint, alike) : merged->kind_count++;
        g_array_append_val(known, kind);
    }
    return g_array_index(known, guint, envelope);
}

static bool add_member(MergedRun *merged, EntryReader *reader, const RunEntry *entry,
                       bool may_have_begun)
{
    if (entry->entry.was_tried || entry->entry.body.file)
        return false;
    g_array_set_size(merged->members, merged->members->len + 1);
    EntryWrite *member = &g_array_index(merged->members, EntryWrite, merged->members->len - 1);
    if (!entry_write_open(member, reader, entry, NULL) || member->write.body_is_statement ||
        !merged_write_accepts(&member->write.options))
        return false;
    if (may_have_begun && merged->requests->len == 0 &&
        write_options_may_commit_in_part(&member->write.options))
        return false;

    guint kind = kind_of(merged, reader->envelopes, entry->envelope);
    g_array_append_val(merged->kinds, kind);
    g_ptr_array_add(merged->requests, &member->write);
    return true;
}

MergedRun merged_run_gather(EntryReader *reader, guint most, bool may_have_begun)
{
    MergedRun merged = merged_run_new(most);

    for (guint i = 0; i < most; i++) {
        if (!add_member(&merged, reader, queue_run_entry(reader->run, i), may_have_begun))
            break;
    }
    return merged;
}
