#include "src/write/ledger/watermark.h"

#include <inttypes.h>

#include "src/core/form.h"
#include "src/write/ledger/load_history.h"
#include "src/write/ledger/ownership.h"
#include "src/write/ledger/saved_lists.h"
#include "src/write/ledger/saved_result.h"
#include "src/write/ledger/sha256.h"

static const char NOTE[] = "note";

/* Makes `entry` for the request's watermark and owner, and reads the stored one. */
static bool read_watermark(Ledger *ledger, const WriteRequest *request, LedgerEntry *entry,
                           LedgerEntry *stored, Fault **fault)
{
    const WriteOptions *options = &request->options;
    *entry = ledger_entry_new(LEDGER_WATERMARK, "", options->watermark);
    entry->digest = sha256_of(options->watermark_owner);
    return ownership_find_entry(ledger, request->tenancy, entry, stored, fault);
}

/* All that is kept with the position stays, under the new owner. */
static void inherit_position(LedgerEntry *entry, const LedgerEntry *stored)
{
    g_auto(LedgerEntry) claimant = *entry;
    *entry = (LedgerEntry){ 0 };
    ledger_entry_assign(entry, stored);
    ownership_copy(entry, &claimant);
    g_free(entry->digest);
    entry->digest = g_steal_pointer(&claimant.digest);
    entry->format = claimant.format;
}

/* A routed body is sent again until every database has it, and the last reply has the totals. */
static bool keeps_result(const WriteOptions *options, Counts counts)
{
    return options->reject_source && (counts.rejected > 0 || options->database_field);
}

static bool read_rejects(Ledger *ledger, WriteRequest *request, const LedgerEntry *stored,
                         Fault **fault)
{
    if (!keeps_result(&request->options, stored->counts))
        return true;
    saved_result_read(stored, &request->result);
    request->result.counts.extra = 0; /* it came from the position, which here counts no records */
    return saved_lists_read(ledger, stored, request, fault);
}

bool watermark_claim(Ledger *ledger, WriteRequest *request, Fault **fault)
{
    if (source_size(request->source).bytes > 0) {
        fault_set(fault, FAULT_BAD_REQUEST, "a request that claims a watermark takes no body");
        return fault_hint(fault, "records need watermark_from and watermark_to");
    }
    g_auto(LedgerEntry) entry = { 0 };
    g_auto(LedgerEntry) stored = { 0 };
    if (!load_history_check_watermark(ledger, request, fault) ||
        !read_watermark(ledger, request, &entry, &stored, fault))
        return false;

    g_autofree char *note = form_get(stored.remarks, NOTE);
    if (stored.id)
        inherit_position(&entry, &stored);
    g_autoptr(Fault) failure = NULL;
    bool replaced = true;
    bool taken = false;
    if (stored.id)
        ledger_replace(ledger, &stored, &entry, &replaced, &failure);
    else
        ledger_insert(ledger, &entry, 1, &taken, &failure);
    if (failure && !taken)
        return fault_pass(fault, g_steal_pointer(&failure));
    if (taken || !replaced)
        return fault_set(fault, FAULT_DEADLOCK, "watermark %s moved while it was being claimed",
                         QUOTED(request->options.watermark));
    if (!read_rejects(ledger, request, &stored, fault))
        return false;
    request->result.has_watermark = true;
    request->result.watermark = entry.position;
    request->result.watermark_note = g_steal_pointer(&note);
    return true;
}

bool watermark_advance(Ledger *ledger, const WriteRequest *request, Fault **fault)
{
    const WriteOptions *options = &request->options;
    g_auto(LedgerEntry) entry = { 0 };
    g_auto(LedgerEntry) stored = { 0 };
    if (!read_watermark(ledger, request, &entry, &stored, fault))
        return false;

    entry.position = options->watermark_to;
    form_add(&entry.remarks, NOTE, options->watermark_note);
    bool is_held =
        g_strcmp0(stored.digest, entry.digest) == 0 && stored.position == options->watermark_from;
    if (is_held && !ledger_replace(ledger, &stored, &entry, &is_held, fault))
        return false;
    if (is_held)
        return true;
    fault_set(fault, FAULT_FENCED, "watermark %s has another owner, or is no longer at %" PRId64,
              QUOTED(options->watermark), options->watermark_from);
    return fault_hint(fault, "claim it again to learn where it stands");
}

static bool save_rejects(Ledger *ledger, const WriteRequest *request, const ResultBuilder *builder,
                         Fault **fault)
{
    if (!keeps_result(&request->options, builder->counts))
        return true;
    g_auto(LedgerEntry) entry = { 0 };
    g_auto(LedgerEntry) stored = { 0 };
    if (!read_watermark(ledger, request, &entry, &stored, fault))
        return false;

    form_add(&entry.remarks, NOTE, request->options.watermark_note);
    saved_result_write(&entry, builder);
    entry.position = stored.position;
    return saved_lists_write(ledger, request, &stored, &entry, fault) &&
           ledger_replace(ledger, &stored, &entry, &(bool){ false }, fault);
}

bool watermark_save_result(Ledger *ledger, const WriteRequest *request,
                           const ResultBuilder *builder, Fault **fault)
{
    return save_rejects(ledger, request, builder, fault) &&
           load_history_note_rows(ledger, builder, request, NULL, fault);
}
