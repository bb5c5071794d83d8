#include "src/write/plan/batch.h"

Batch *batch_new(void)
{
    Batch *batch = g_new(Batch, 1);
    batch->chunk = chunk_new();
    batch->rows = g_array_new(false, false, sizeof(Row));
    batch->faults = g_ptr_array_new_with_free_func((GDestroyNotify)fault_free);
    batch->plans = g_ptr_array_new_with_free_func((GDestroyNotify)plan_free);
    return batch;
}

void batch_free(Batch *batch)
{
    g_ptr_array_unref(batch->plans);
    g_ptr_array_unref(batch->faults);
    g_array_unref(batch->rows);
    chunk_free(batch->chunk);
    g_free(batch);
}

void batch_clear(Batch *batch)
{
    g_ptr_array_set_size(batch->plans, 0);
    g_ptr_array_set_size(batch->faults, 0);
    g_array_set_size(batch->rows, 0);
    chunk_clear(batch->chunk);
}
