#include "src/write/exec/regroup.h"

/* So many rows that commute are worth regrouping apart from others that do not. */
enum {
    LONG_RUN = 64
};

typedef struct {
    RegroupLimits limits;
    GHashTable *wave_of_key; /* by its hash */
    guint last_wave;
} Waves;

static const uint32_t FNV_BASIS = 2166136261U;
static const uint32_t FNV_PRIME = 16777619U;

static bool hash_cell(const Column *column, Cell cell, uint32_t *hash)
{
    bool folded = column->equality == EQUALITY_FOLDED;
    while (folded && cell.size > 0 && cell.data[cell.size - 1] == ' ')
        cell.size--;

    *hash = FNV_BASIS;
    for (uint32_t i = 0; i < cell.size; i++) {
        if (folded && !g_ascii_isprint(cell.data[i]))
            return false;
        *hash =
            (*hash ^ (uint8_t)(folded ? g_ascii_tolower(cell.data[i]) : cell.data[i])) * FNV_PRIME;
    }
    return column->equality == EQUALITY_BYTES || column->equality == EQUALITY_FOLDED;
}

/*
 * Equal keys have equal hashes; a collision costs only a wave. The table is left out, since two
 * names, such as a partition's and its parent's, can lead to one row.
 */
static bool hash_key(const Row *row, uint32_t *hash)
{
    *hash = 0;
    for (guint i = 0; i < row->plan->key_count; i++) {
        uint32_t part;
        if (!hash_cell(row->plan->change.columns[i], row->cells[i], &part))
            return false;
        *hash += (part ^ part >> 15) * FNV_PRIME;
    }
    return true;
}

static bool may_pass(const Plan *a, const Plan *b, bool keeps_order)
{
    return (b->commutes || (keeps_order && b->lets_deletes_wait)) &&
           (a->target == b->target ||
            (!a->change.table->is_referenced && !b->change.table->is_referenced));
}

static bool has_collisions_ahead(Row *const *rows, size_t count)
{
    for (size_t i = 0; i < MIN(count, LONG_RUN) && may_pass(rows[0]->plan, rows[i]->plan, true);
         i++) {
        if (!rows[i]->plan->commutes)
            return true;
    }
    return false;
}

static int by_wave_with_deletes_last(const void *left, const void *right,
                                     G_GNUC_UNUSED void *unused)
{
    const Row *a = *(Row *const *)left;
    const Row *b = *(Row *const *)right;
    if (a->wave != b->wave)
        return a->wave < b->wave ? -1 : 1;
    return plan_deletes(a->plan) - plan_deletes(b->plan);
}

static int by_wave_and_plan(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
    const Row *a = *(Row *const *)left;
    const Row *b = *(Row *const *)right;
    if (a->wave != b->wave)
        return a->wave < b->wave ? -1 : 1;
    return ((uintptr_t)a->plan > (uintptr_t)b->plan) - ((uintptr_t)a->plan < (uintptr_t)b->plan);
}

static void assign_wave(Waves *waves, Row *row, uint32_t hash, guint earliest)
{
    void *key = GUINT_TO_POINTER(hash);
    guint before = GPOINTER_TO_UINT(g_hash_table_lookup(waves->wave_of_key, key));

    row->wave = MAX(earliest, before + 1);
    g_hash_table_insert(waves->wave_of_key, key, GUINT_TO_POINTER(row->wave));
    waves->last_wave = MAX(waves->last_wave, row->wave);
}

/* Regroups as many leading rows as may pass one another, in new waves. */
static size_t regroup_leading(Waves *waves, Row **rows, size_t count)
{
    RegroupLimits limits = waves->limits;
    if (!rows[0]->plan->commutes && !rows[0]->plan->lets_deletes_wait)
        return 0;
    bool collide = limits.checks_in_order && has_collisions_ahead(rows, count);
    guint first_wave = waves->last_wave + 1;
    size_t size = 0;

    for (uint32_t hash, commuting = 0; size < count && commuting < LONG_RUN; size++) {
        Row *row = rows[size];
        if (!may_pass(rows[0]->plan, row->plan, collide) || !hash_key(row, &hash))
            break;
        assign_wave(waves, row, hash,
                    limits.in_order || collide ? MAX(first_wave, waves->last_wave) : first_wave);
        commuting = collide && row->plan->commutes ? commuting + 1 : 0;
    }
    if (!limits.in_order && !(collide && limits.deletes_stay))
        g_qsort_with_data(rows, (gint)size, sizeof *rows,
                          collide ? by_wave_with_deletes_last : by_wave_and_plan, NULL);
    return size;
}

void regroup_rows(Row **rows, size_t count, RegroupLimits limits)
{
    bool only_like_inserts = true;
    for (size_t i = 0; i < count; i++) {
        rows[i]->wave = NO_WAVE;
        only_like_inserts =
            only_like_inserts && rows[i]->plan == rows[0]->plan && plan_inserts(rows[i]->plan);
    }
    if (only_like_inserts)
        return;

    g_autoptr(GHashTable) wave_of_key = g_hash_table_new(NULL, NULL);
    Waves waves = { limits, wave_of_key, NO_WAVE };
    for (size_t done = 0; done < count;) {
        size_t size = regroup_leading(&waves, rows + done, count - done);
        done += MAX(size, 1);
    }
}

bool regroup_could_help(const Row *rows, size_t count)
{
    const Plan *first = NULL;
    for (size_t i = 0; count >= MIN_BULK_ROWS && i < count; i++) {
        const Plan *plan = rows[i].plan;
        bool may_move = row_needs_sending(&rows[i]) &&
                        (plan->commutes || (plan->lets_deletes_wait && plan_deletes(plan)));
        if (!may_move || count < plan->change.table->fewest_to_reorder)
            continue;
        if (!plan_inserts(plan) || (first && plan != first))
            return true;
        first = plan;
    }
    return false;
}
