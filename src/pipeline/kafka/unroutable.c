#include "src/pipeline/kafka/unroutable.h"

enum {
    MOST_REMEMBERED_REJECTS = 4096
};

struct Unroutable {
    MessageWriter *writer;
    GHashTable *rejected; /* a set of offsets */
};

Unroutable *unroutable_new(MessageWriter *writer)
{
    Unroutable *unroutable = g_new(Unroutable, 1);
    unroutable->writer = writer;
    unroutable->rejected = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return unroutable;
}

void unroutable_free(Unroutable *unroutable)
{
    g_hash_table_unref(unroutable->rejected);
    g_free(unroutable);
}

static void remember_offsets(GHashTable *offsets, const GPtrArray *messages)
{
    for (guint i = 0; i < messages->len && g_hash_table_size(offsets) < MOST_REMEMBERED_REJECTS;
         i++) {
        int64_t offset = messages_offset_at(messages, i);
        g_hash_table_add(offsets, g_memdup2(&offset, sizeof offset));
    }
}

bool unroutable_reject(Unroutable *unroutable, TenantWatermark *watermark, GPtrArray *messages,
                       const Fault *cause, Message **bad, Fault **fault)
{
    int64_t end = messages_offset_at(messages, messages->len - 1) + 1;
    g_autoptr(GPtrArray) rejects = g_ptr_array_new();

    messages_drop_before(messages, watermark->position);
    for (guint i = 0; i < messages->len; i++) {
        Message *message = messages->pdata[i];
        if (cause)
            fault_pass(&message->fault, fault_copy(cause));
        if (!g_hash_table_contains(unroutable->rejected, &message->kafka->offset))
            g_ptr_array_add(rejects, message);
    }
    if (!message_writer_reject(unroutable->writer, (Message **)rejects->pdata, rejects->len, bad,
                               fault))
        return false;
    remember_offsets(unroutable->rejected, rejects);
    watermark->position = end;
    return true;
}

void unroutable_forget(Unroutable *unroutable)
{
    g_hash_table_remove_all(unroutable->rejected);
}
