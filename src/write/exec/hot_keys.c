#include "src/write/exec/hot_keys.h"

enum {
    /* With fewer changes to a key, its versions cost less than the trials would. */
    FEWEST_FOR_A_KEY = 64,
    SHORTEST_BLOCK = 128,
    /* A block has so many new rows for each that is carried into it. */
    NEW_PER_CARRIED = 4,
    TRIAL_SAVEPOINT = 3, /* inside the request's and the group's */
};

static guint hash_key(const void *data)
{
    const Row *row = data;
    guint hash = 0;
    for (guint i = 0; i < row->plan->key_count; i++) {
        for (uint32_t at = 0; at < row->cells[i].size; at++)
            hash = hash * 33 + (uint8_t)row->cells[i].data[at];
    }
    return hash;
}

static gboolean is_same_key(const void *left, const void *right)
{
    const Row *a = left;
    const Row *b = right;
    bool same = a->plan->target == b->plan->target;
    for (guint i = 0; same && i < a->plan->key_count; i++)
        same = span_equal(cell_span(a->cells[i]), cell_span(b->cells[i]));
    return same;
}

/* Whether the change shows nowhere but in the one row that has its key. */
static bool touches_only_its_row(const Row *row)
{
    const Plan *plan = row->plan;
    if (plan->template || plan->key_count == 0 || !plan->target->unique_key)
        return false;
    for (guint i = 0; i < plan->key_count; i++) {
        if (!row->cells[i].data || (plan->change.columns[i]->generated && !plan->commutes))
            return false;
    }
    const Table *table = plan->change.table;
    return plan->commutes ||
           (!plan->change.null_matches_null && plan->change.returning_count == 0 &&
            !change_is_seen_by_triggers(&plan->change) && !table->is_referenced &&
            !table->has_deferrable_constraints);
}

static bool has_one_spelling(const Row *row)
{
    for (guint i = 0; i < row->plan->key_count; i++) {
        if (row->plan->change.columns[i]->equality != EQUALITY_BYTES)
            return false;
    }
    return true;
}

/* The first row of the tail in which repeats outweigh new keys the most; `count` for none. */
static size_t find_start(Row *const *rows, size_t count, GHashTable *keys)
{
    size_t start = count;
    int64_t best = SHORTEST_BLOCK;
    bool has_deletes = false;
    bool has_aliases = false;

    for (size_t i = count; i-- > 0 && touches_only_its_row(rows[i]);) {
        /* With deletes, all changes to a row must be recognisable by the bytes of their keys. */
        has_deletes |= plan_deletes(rows[i]->plan);
        has_aliases |=
            !has_one_spelling(rows[i]) || rows[i]->plan->target != rows[count - 1]->plan->target;
        g_hash_table_add(keys, rows[i]);
        size_t cost = (size_t)g_hash_table_size(keys) * FEWEST_FOR_A_KEY;
        if ((has_deletes && has_aliases) || cost > count)
            break;
        int64_t gain = (int64_t)(count - i) - (int64_t)cost;
        if (gain > best) {
            best = gain;
            start = i;
        }
    }
    return start;
}

size_t hot_keys_count_at_end(Row *const *rows, size_t count)
{
    if (count <= SHORTEST_BLOCK)
        return 0;
    g_autoptr(GHashTable) keys = g_hash_table_new(hash_key, is_same_key);
    size_t start = find_start(rows, count, keys);

    /* A change that makes its row is better sent once, since it may draw from a sequence. */
    g_hash_table_remove_all(keys);
    while (start < count && g_hash_table_add(keys, rows[start]))
        start++;
    return count - start;
}

/* The changes to one key's row that no later change has overwritten, in order. */
typedef struct {
    GPtrArray *slots;  /* of Row **: where each stands in the block */
    guint through_end; /* how many of them lead up to the first delete, and include it; or 0 */
} KeyHistory;

static void history_free(void *data)
{
    KeyHistory *history = data;
    g_ptr_array_unref(history->slots);
    g_free(history);
}

static void history_drop(KeyHistory *history, guint position)
{
    Row **slot = g_ptr_array_remove_index(history->slots, position);
    *slot = NULL;
}

/*
 * A change overwrites the last one of its plan, and a delete all since the row was made. The first
 * change stays, since it takes the lock, and so does the one that makes the row anew.
 */
static void history_add(KeyHistory *history, Row **slot)
{
    GPtrArray *slots = history->slots;
    const Row *row = *slot;

    for (guint i = slots->len; i-- > history->through_end + 1;) {
        const Row *earlier = *(Row **)slots->pdata[i];
        if (plan_deletes(row->plan) || earlier->plan == row->plan)
            history_drop(history, i);
    }
    g_ptr_array_add(slots, slot);
    if (plan_deletes(row->plan) && history->through_end == 0)
        history->through_end = slots->len;
    while (plan_deletes(row->plan) && slots->len > history->through_end)
        history_drop(history, slots->len - 1);
}

/* After a trial, removes the block's rows that were skipped or overwritten. */
static void keep_net_effect(GPtrArray *block)
{
    g_autoptr(GHashTable) histories =
        g_hash_table_new_full(hash_key, is_same_key, NULL, history_free);
    Row **rows = (Row **)block->pdata;

    for (guint i = 0; i < block->len; i++) {
        if (!rows[i]->written)
            continue;
        KeyHistory *history = g_hash_table_lookup(histories, rows[i]);
        if (!history) {
            history = g_new(KeyHistory, 1);
            *history = (KeyHistory){ .slots = g_ptr_array_new() };
            g_hash_table_insert(histories, rows[i], history);
        }
        history_add(history, &rows[i]);
    }

    int kept = 0;
    for (guint i = 0; i < block->len; i++) {
        if (rows[i] && rows[i]->written)
            rows[kept++] = rows[i];
    }
    g_ptr_array_set_size(block, kept);
}

/* The first `carried` rows were written in a trial. Fails if another session has changed that. */
static bool send_block(SendContext *context, GPtrArray *block, guint carried, SendInOrder *send,
                       Fault **fault)
{
    Row **rows = (Row **)block->pdata;

    for (guint i = 0; i < carried; i++)
        row_clear_result(rows[i]);
    if (!send(context, rows, block->len, fault))
        return false;
    for (guint i = 0; i < carried; i++) {
        if (!rows[i]->written)
            return fault_set(fault, FAULT_NO_MATCH, "a row changed while it was being written");
    }
    return true;
}

bool hot_keys_send(SendContext *context, Row **rows, size_t count, SendInOrder *send, Fault **fault)
{
    Connection *connection = context->connection;
    const Driver *driver = connection->driver;
    g_autoptr(GPtrArray) block = g_ptr_array_new();

    for (size_t next = 0; next < count;) {
        guint carried = block->len;
        size_t end = MIN(count, next + SHORTEST_BLOCK + (size_t)carried * NEW_PER_CARRIED);
        while (next < end)
            g_ptr_array_add(block, rows[next++]);

        if (!driver->savepoint(connection, &(Savepoint){ SAVEPOINT_SET, TRIAL_SAVEPOINT }, fault) ||
            !send_block(context, block, carried, send, fault) ||
            !driver->savepoint(connection, &(Savepoint){ SAVEPOINT_UNDO, TRIAL_SAVEPOINT }, fault))
            return false;
        keep_net_effect(block);
    }
    return send_block(context, block, block->len, send, fault);
}
