#include "src/write/watermark.h"

#include <inttypes.h>

#include "src/core/form.h"

static LedgerEntry owned_entry(const WriteOptions *options, int64_t position)
{
    LedgerEntry entry = ledger_entry_new("watermark", "", options->watermark);
    entry.digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, options->watermark_owner, -1);
    entry.position = position;
    return entry;
}

bool watermark_claim(Ledger *ledger, WriteRequest *request, Fault **fault)
{
    const WriteOptions *options = &request->options;
    if (spool_size(request->body) > 0) {
        fault_set(fault, FAULT_BAD_REQUEST, "a request that claims a watermark takes no body");
        return fault_hint(fault, "records need watermark_from and watermark_to");
    }
    g_auto(LedgerEntry) entry = owned_entry(options, 0);
    g_auto(LedgerEntry) stored = { 0 };
    if (!ledger_read(ledger, entry.id, &stored, fault))
        return false;

    g_autofree char *note = form_get(stored.remarks, "note");
    form_add(&entry.remarks, "note", note);
    entry.position = stored.position;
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
                         excerpt(span_of(options->watermark)).text);
    request->report.has_watermark = true;
    request->report.watermark = entry.position;
    request->report.watermark_note = g_steal_pointer(&note);
    return true;
}

bool watermark_advance(Ledger *ledger, const WriteOptions *options, Fault **fault)
{
    g_auto(LedgerEntry) entry = owned_entry(options, options->watermark_to);
    form_add(&entry.remarks, "note", options->watermark_note);
    LedgerEntry expected = entry;
    expected.remarks = (char *)"unknown";
    expected.position = options->watermark_from;
    bool replaced;
    if (!ledger_replace(ledger, &expected, &entry, &replaced, fault))
        return false;
    if (replaced)
        return true;
    fault_set(fault, FAULT_FENCED, "watermark %s has another owner, or is no longer at %" PRId64,
              excerpt(span_of(options->watermark)).text, options->watermark_from);
    return fault_hint(fault, "claim it again to learn where it stands");
}
