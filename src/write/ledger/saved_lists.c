#include "src/write/ledger/saved_lists.h"

#include <inttypes.h>

#include "src/core/form.h"
#include "src/write/ledger/ownership.h"
#include "src/write/result_builder.h"

enum {
    MAX_PIECE_SIZE = 256 * 1024
};

/* An entry's parts, which are only ever added to. */
typedef struct {
    char series[sizeof "00000000-0000-0000-0000-000000000000"];
    int64_t count;
    int64_t rejects_end; /* how many bytes of each list are stored */
    int64_t returned_end;
} ListParts;

static int64_t get_number(const LedgerEntry *entry, const char *name)
{
    g_autofree char *digits = form_get(entry->remarks, name);
    return digits ? g_ascii_strtoll(digits, NULL, 10) : 0;
}

static void set_number(LedgerEntry *entry, const char *name, int64_t number)
{
    g_autofree char *digits = g_strdup_printf("%" PRId64, number);
    form_set(&entry->remarks, name, digits);
}

static ListParts parts_of(const LedgerEntry *entry)
{
    ListParts parts = { .count = get_number(entry, "parts"),
                        .rejects_end = get_number(entry, "rejects_size"),
                        .returned_end = get_number(entry, "returned_size") };
    g_autofree char *series = form_get(entry->remarks, "series");
    g_strlcpy(parts.series, series ? series : "", sizeof parts.series);
    return parts;
}

static void store_parts(LedgerEntry *entry, const ListParts *parts)
{
    form_set(&entry->remarks, "series", parts->series);
    set_number(entry, "parts", parts->count);
    set_number(entry, "rejects_size", parts->rejects_end);
    set_number(entry, "returned_size", parts->returned_end);
}

static LedgerEntry part_new(const ListParts *parts, int64_t number)
{
    g_autofree char *name = g_strdup_printf("%" PRId64, number);
    LedgerEntry part = ledger_entry_new(LEDGER_PART, parts->series, name);
    part.digest = g_strdup(parts->series);
    return part;
}

/* Takes whole characters from `*offset` on, and moves it past them. The end gives NULL. */
static bool take_piece(const Spool *list, int64_t *offset, char **piece, Fault **fault)
{
    if (*offset >= result_list_size(list))
        return true;
    size_t left = (size_t)(spool_size(list) - *offset);
    size_t size = MIN(left, MAX_PIECE_SIZE);
    *piece = g_malloc0(size + 1);
    if (spool_read(list, *offset, *piece, size, fault) < 0)
        return false;
    char *last = size < left ? g_utf8_find_prev_char(*piece, *piece + size) : NULL;
    if (last)
        *last = '\0';
    *offset += last ? last - *piece : (int64_t)size;
    return true;
}

static bool add_part(Ledger *ledger, const WriteRequest *request, ListParts *parts, Fault **fault)
{
    if (parts->count == 0) {
        g_autofree char *series = g_uuid_string_random();
        g_strlcpy(parts->series, series, sizeof parts->series);
    }
    g_auto(LedgerEntry) part = part_new(parts, ++parts->count);
    ownership_set_tenant(&part, request->tenancy);
    /* The request's entry is renewed with each commit, and its parts must outlast it. */
    part.expires_at = ledger_expiry(ledger, 2);
    bool taken;
    if (!take_piece(request->result.rejects, &parts->rejects_end, &part.rejects, fault) ||
        !take_piece(request->result.returned, &parts->returned_end, &part.returned, fault))
        return false;
    return ledger_insert(ledger, &part, 1, &taken, fault);
}

/* The start of a list grows in the entry until it is full, and then stays as it is. */
static bool write_start(const Spool *list, char **start, int64_t *end, Fault **fault)
{
    int64_t offset = 0;
    if (!take_piece(list, &offset, start, fault))
        return false;
    *end = MAX(*end, offset);
    return true;
}

bool saved_lists_write(Ledger *ledger, const WriteRequest *request, const LedgerEntry *previous,
                       LedgerEntry *entry, Fault **fault)
{
    const WriteResult *result = &request->result;
    ListParts parts = parts_of(previous);
    if (!write_start(result->rejects, &entry->rejects, &parts.rejects_end, fault) ||
        !write_start(result->returned, &entry->returned, &parts.returned_end, fault))
        return false;
    while (parts.rejects_end < result_list_size(result->rejects) ||
           parts.returned_end < result_list_size(result->returned)) {
        if (!add_part(ledger, request, &parts, fault))
            return false;
    }
    if (parts.count > 0)
        store_parts(entry, &parts);
    return true;
}

static bool append_piece(Spool **list, const char *piece, SpoolSpace *space, Fault **fault)
{
    if (!piece)
        return true;
    if (!*list)
        *list = spool_new(space);
    return spool_append(*list, span_of(piece), fault);
}

static bool read_pieces(const LedgerEntry *entry, WriteRequest *request, Fault **fault)
{
    return append_piece(&request->result.rejects, entry->rejects, request->spool_space, fault) &&
           append_piece(&request->result.returned, entry->returned, request->spool_space, fault);
}

static bool read_part(Ledger *ledger, const ListParts *parts, int64_t number, WriteRequest *request,
                      Fault **fault)
{
    g_auto(LedgerEntry) wanted = part_new(parts, number);
    g_auto(LedgerEntry) part = { 0 };
    if (!ledger_read(ledger, wanted.id, &part, fault))
        return false;
    if (part.id)
        return read_pieces(&part, request, fault);
    fault_set(fault, FAULT_KEY_REUSED, "the ledger no longer has all of this key's first reply");
    return fault_hint(fault, "the committed records are written; send any others under a new key");
}

bool saved_lists_read(Ledger *ledger, const LedgerEntry *entry, WriteRequest *request,
                      Fault **fault)
{
    ListParts parts = parts_of(entry);
    Fault *failure = NULL;
    bool is_whole = read_pieces(entry, request, &failure);
    for (int64_t number = 1; is_whole && number <= parts.count; number++)
        is_whole = read_part(ledger, &parts, number, request, &failure);
    if (is_whole)
        return true;

    /* Part of a list would not be valid JSON. */
    g_clear_pointer(&request->result.rejects, spool_free);
    g_clear_pointer(&request->result.returned, spool_free);
    bool outlasts_parts = !g_str_equal(entry->kind, LEDGER_REQUEST);
    if (failure->code != FAULT_KEY_REUSED || !outlasts_parts)
        return fault_pass(fault, failure);
    fault_free(failure);
    return true;
}
