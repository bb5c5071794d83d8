#include "src/record/grid/row_queue.h"

#include "src/record/grid/cell.h"

enum {
    SAMPLE_ROWS = 100,
    SAMPLE_BYTES = 1024 * 1024,
    /* The rows ahead may take this much more than max_record, before another is added. */
    SPARE_BYTES = 64 * 1024 * 1024,
};

/* One allocation: the text follows the cells. */
typedef struct {
    GridRow row;
    size_t bytes;
    GridCell cells[];
} RowCopy;

static void row_copy_free(void *copy)
{
    fault_free((Fault *)((RowCopy *)copy)->row.fault);
    g_free(copy);
}

void row_queue_init(RowQueue *queue, GridSource source, const InputLimits *limits)
{
    *queue = (RowQueue){
        .source = source,
        .limits = limits,
        .ahead = g_ptr_array_new_with_free_func(row_copy_free),
        .budget.request = limits,
    };
}

void row_queue_clear(RowQueue *queue)
{
    g_ptr_array_unref(queue->ahead);
    g_clear_pointer(&queue->taken, row_copy_free);
    memory_budget_release(&queue->budget);
    fault_free(queue->fault);
}

static bool is_blank(const GridRow *row)
{
    for (size_t i = 0; i < row->count; i++) {
        if (row->cells[i].is_literal || !grid_cell_is_blank(&row->cells[i]))
            return false;
    }
    return row->surplus == 0 && !row->fault;
}

static const GridRow *read_row(RowQueue *queue)
{
    GridRow *row = &queue->latest;
    int64_t previous_line = row->line;
    for (bool follows_blank = false; !queue->has_ended; follows_blank = true) {
        if (queue->source.read_row(queue->source.state, row, &queue->fault) != PARSE_RECORD) {
            queue->has_ended = true;
        } else if (!is_blank(row)) {
            row->follows_blank =
                follows_blank || (queue->source.is_sparse && row->line > previous_line + 1);
            return row;
        }
    }
    return NULL;
}

static size_t size_of_copy(const GridRow *row)
{
    size_t bytes = sizeof(RowCopy) + row->count * sizeof(GridCell) + row->source.size + 1;
    for (size_t i = 0; i < row->count; i++) {
        if (!grid_cell_is_slice(&row->cells[i], row))
            bytes += row->cells[i].value.size;
    }
    return bytes;
}

static RowCopy *copy_row(const GridRow *row, size_t bytes)
{
    RowCopy *copy = g_malloc(bytes);
    char *source = (char *)(copy->cells + row->count);
    if (row->source.size > 0)
        memcpy(source, row->source.data, row->source.size);
    source[row->source.size] = '\0';

    char *spare = source + row->source.size + 1;
    for (size_t i = 0; i < row->count; i++) {
        Value value = row->cells[i].value;
        copy->cells[i] = row->cells[i];
        if (grid_cell_is_slice(&row->cells[i], row)) {
            copy->cells[i].value.data = source + (value.data - row->source.data);
        } else {
            copy->cells[i].value.data = value.size > 0 ? memcpy(spare, value.data, value.size) : "";
            spare += value.size;
        }
    }
    copy->bytes = bytes;
    copy->row = *row;
    copy->row.cells = copy->cells;
    copy->row.source.data = source;
    copy->row.fault = row->fault ? fault_copy(row->fault) : NULL;
    return copy;
}

/* Only skip_footer looks far enough ahead to pass the limit. */
static bool reserve_row(RowQueue *queue, size_t bytes, Fault **fault)
{
    size_t limit = limits_max_record(queue->limits) + SPARE_BYTES;
    if (queue->bytes <= limit)
        return memory_budget_reserve(&queue->budget, queue->bytes + bytes, fault);
    fault_set(fault, FAULT_TOO_LARGE, "the rows that skip_footer holds back take over %zu bytes",
              limit);
    return fault_hint(fault, "lower skip_footer, or raise max_record");
}

const GridRow *row_queue_peek(RowQueue *queue, size_t index)
{
    while (queue->ahead->len <= index) {
        const GridRow *row = read_row(queue);
        if (!row)
            return NULL;
        size_t bytes = size_of_copy(row);
        if (!reserve_row(queue, bytes, &queue->fault)) {
            queue->has_ended = true;
            return NULL;
        }
        queue->bytes += bytes;
        g_ptr_array_add(queue->ahead, copy_row(row, bytes));
    }
    return queue->ahead->pdata[index];
}

bool row_queue_is_full(const RowQueue *queue)
{
    return queue->bytes >= SAMPLE_BYTES;
}

size_t row_queue_sample(RowQueue *queue)
{
    while (queue->ahead->len < SAMPLE_ROWS && !row_queue_is_full(queue)) {
        if (!row_queue_peek(queue, queue->ahead->len))
            break;
    }
    return MIN(queue->ahead->len, SAMPLE_ROWS);
}

const GridRow *row_queue_take(RowQueue *queue)
{
    g_clear_pointer(&queue->taken, row_copy_free);
    if (queue->ahead->len == 0)
        return read_row(queue);
    RowCopy *copy = g_ptr_array_steal_index(queue->ahead, 0);
    queue->bytes -= copy->bytes;
    queue->taken = copy;
    return &copy->row;
}
