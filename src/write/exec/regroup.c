#include "src/write/exec/regroup.h"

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
    return column->equality != EQUALITY_UNKNOWN;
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

static bool may_pass(const Plan *a, const Plan *b)
{
    return b->commutes && (a->target == b->target ||
                           (!a->change.table->is_referenced && !b->change.table->is_referenced));
}

static int by_wave_and_plan(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
    const Row *a = *(Row *const *)left;
    const Row *b = *(Row *const *)right;
    if (a->wave != b->wave)
        return a->wave < b->wave ? -1 : 1;
    return ((uintptr_t)a->plan > (uintptr_t)b->plan) - ((uintptr_t)a->plan < (uintptr_t)b->plan);
}

/* Regroups as many leading rows as may pass one another, in waves after `*last_wave`. */
static size_t regroup_leading(Row **rows, size_t count, bool in_order, GHashTable *wave_of_key,
                              guint *last_wave)
{
    guint first_wave = *last_wave + 1;
    size_t size = 0;
    for (uint32_t hash; size < count; size++) {
        Row *row = rows[size];
        if (!may_pass(rows[0]->plan, row->plan) || !hash_key(row, &hash))
            break;
        guint before = GPOINTER_TO_UINT(g_hash_table_lookup(wave_of_key, GUINT_TO_POINTER(hash)));
        guint earliest = in_order ? MAX(first_wave, *last_wave) : first_wave;
        row->wave = MAX(earliest, before + 1);
        g_hash_table_insert(wave_of_key, GUINT_TO_POINTER(hash), GUINT_TO_POINTER(row->wave));
        *last_wave = MAX(*last_wave, row->wave);
    }
    if (!in_order)
        g_qsort_with_data(rows, (gint)size, sizeof *rows, by_wave_and_plan, NULL);
    return size;
}

void regroup_rows(Row **rows, size_t count, bool in_order)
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
    guint last_wave = NO_WAVE;
    for (size_t done = 0; done < count;) {
        size_t size = regroup_leading(rows + done, count - done, in_order, wave_of_key, &last_wave);
        done += MAX(size, 1);
    }
}

bool regroup_could_help(const Row *rows, size_t count)
{
    const Plan *first = NULL;
    for (size_t i = 0; count >= MIN_BULK_ROWS && i < count; i++) {
        const Plan *plan = rows[i].plan;
        if (!row_needs_sending(&rows[i]) || !plan->commutes)
            continue;
        if (!plan_inserts(plan) || (first && plan != first))
            return true;
        first = plan;
    }
    return false;
}
