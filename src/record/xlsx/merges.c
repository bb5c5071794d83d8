#include "src/record/xlsx/merges.h"

#include "src/record/xlsx/part.h"
#include "src/record/xlsx/reference.h"
#include "src/record/xlsx/sheet_limits.h"

#define MERGE_ELEMENT "mergeCell"

typedef struct {
    guint first_row;
    guint last_row;
    guint column;
    bool has_value; /* known once its first row has been read */
} MergedRange;

/* The value of a range that the rows have reached, and not yet passed. */
typedef struct {
    guint last_row;
    guint column;
    GridCell cell; /* owns its text */
} MergedValue;

struct Merges {
    Package *package;
    GArray *ranges; /* by first row */
    guint next_range;
    GArray *values;
    size_t values_size; /* of their text */
};

/* Most sheets have none, and a search for the word takes a fraction of the time of a parse. */
static bool may_have_merges(Package *package, const char *part, bool *may_have, Fault **fault)
{
    enum {
        SEARCH_SIZE = 64 * 1024,
        OVERLAP = sizeof MERGE_ELEMENT - 1,
    };
    g_autofree char *block = g_malloc0(OVERLAP + SEARCH_SIZE);
    char *fresh = block + OVERLAP;

    if (!package_seek(package, part, fault))
        return false;
    for (ssize_t size = SEARCH_SIZE; size == SEARCH_SIZE && !*may_have;) {
        size = package_read(package, fresh, SEARCH_SIZE, fault);
        if (size < 0)
            return false;
        bool is_utf16 = memchr(fresh, '\0', (size_t)size);
        *may_have = is_utf16 || memmem(block, OVERLAP + (size_t)size, MERGE_ELEMENT, OVERLAP);
        memmove(block, block + size, OVERLAP);
    }
    return true;
}

static bool on_merge_element(void *state, const PartElement *element, Fault **fault)
{
    Merges *merges = state;
    if (element->depth == 2 && !element_is(element, "mergeCells"))
        part_skip_element(element->part);
    const char *name =
        element_is(element, MERGE_ELEMENT) ? element_attribute(element, "ref") : NULL;
    if (!name)
        return true;

    MergedRange range = { 0 };
    guint last_column;
    const char *rest = reference_read(name, &range.column, &range.first_row);
    if (!rest || *rest != ':' || !reference_read(rest + 1, &last_column, &range.last_row) ||
        range.last_row <= range.first_row)
        return true;
    g_array_append_val(merges->ranges, range);
    return package_hold(merges->package, sizeof range, fault);
}

static int compare_first_rows(const void *a, const void *b)
{
    return (int)((const MergedRange *)a)->first_row - (int)((const MergedRange *)b)->first_row;
}

static void clear_value(void *value)
{
    g_free((char *)((MergedValue *)value)->cell.value.data);
}

Merges *merges_read(Package *package, const char *part, Fault **fault)
{
    Merges *merges = g_new0(Merges, 1);
    merges->package = package;
    merges->ranges = g_array_new(false, false, sizeof(MergedRange));
    merges->values = g_array_new(false, false, sizeof(MergedValue));
    g_array_set_clear_func(merges->values, clear_value);

    bool may_have = false;
    PartHandlers handlers = { on_merge_element, NULL, merges };
    if (!may_have_merges(package, part, &may_have, fault) ||
        (may_have && !part_read(package, part, handlers, fault))) {
        merges_free(merges);
        return NULL;
    }
    g_array_sort(merges->ranges, compare_first_rows);
    return merges;
}

void merges_free(Merges *merges)
{
    g_array_unref(merges->ranges);
    g_array_unref(merges->values);
    g_free(merges);
}

GridCell *row_cell_at(GArray *cells, guint column)
{
    guint count = cells->len;
    if (column >= count)
        g_array_set_size(cells, column + 1);
    for (; count <= column; count++)
        g_array_index(cells, GridCell, count) = (GridCell){ { "", 0, VALUE_UNTYPED } };
    return &g_array_index(cells, GridCell, column);
}

static void drop_passed_values(Merges *merges, guint row)
{
    for (guint i = merges->values->len; i-- > 0;) {
        const MergedValue *value = &g_array_index(merges->values, MergedValue, i);
        if (value->last_row < row) {
            merges->values_size -= value->cell.value.size;
            g_array_remove_index_fast(merges->values, i);
        }
    }
}

static bool keep_value(Merges *merges, MergedRange *range, GridCell cell, Fault **fault)
{
    const InputLimits *limits = package_limits(merges->package);
    merges->values_size += cell.value.size;
    if (!check_record_size(merges->values_size, limits, fault) ||
        !package_reserve(merges->package, merges->values_size, fault))
        return false;
    if (merges->values->len == SHEET_MAX_COLUMNS)
        return fail_for_damage(fault, "its merged cells overlap");

    cell.value.data = g_memdup2(cell.value.data, cell.value.size);
    g_array_append_vals(merges->values, &(MergedValue){ range->last_row, range->column, cell }, 1);
    range->has_value = true;
    return true;
}

static bool keep_new_values(Merges *merges, guint row, GArray *cells, Fault **fault)
{
    for (; merges->next_range < merges->ranges->len; merges->next_range++) {
        MergedRange *range = &g_array_index(merges->ranges, MergedRange, merges->next_range);
        if (range->first_row > row)
            break;
        if (range->first_row < row || range->column >= cells->len)
            continue;
        GridCell cell = g_array_index(cells, GridCell, range->column);
        if (cell.value.size > 0 && !keep_value(merges, range, cell, fault))
            return false;
    }
    return true;
}

bool merges_fill_row(Merges *merges, guint row, GArray *cells, Fault **fault)
{
    drop_passed_values(merges, row);
    for (guint i = 0; i < merges->values->len; i++) {
        const MergedValue *value = &g_array_index(merges->values, MergedValue, i);
        GridCell *cell = row_cell_at(cells, value->column);
        if (cell->value.size == 0)
            *cell = value->cell;
    }
    return package_count_unpacked(merges->package, merges->values_size, fault) &&
           keep_new_values(merges, row, cells, fault);
}

guint merges_reach_into(const Merges *merges, guint row)
{
    guint last_row = 0;
    for (guint i = 0; i < merges->next_range; i++) {
        const MergedRange *range = &g_array_index(merges->ranges, MergedRange, i);
        if (range->has_value && range->first_row < row && range->last_row >= row)
            last_row = MAX(last_row, range->last_row);
    }
    return last_row;
}
