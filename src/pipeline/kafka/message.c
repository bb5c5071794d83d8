#include "src/pipeline/kafka/message.h"

Message *message_new(rd_kafka_message_t *kafka, const DatabaseName *fallback)
{
    Message *message = g_new(Message, 1);
    *message = (Message){ kafka, *fallback };
    rd_kafka_headers_t *headers;
    const void *value;
    size_t size;
    if (rd_kafka_message_headers(kafka, &headers) ||
        rd_kafka_header_get_last(headers, "database.name", &value, &size))
        return message;

    message->has_header = true;
    /* A NUL becomes U+FFFD here, so it cannot cut the name down to another tenant's. */
    g_autofree char *name = g_utf8_make_valid(value ? value : "", value ? (gssize)size : 0);
    if (!database_name_parse(name, &message->tenant, &message->fault))
        message->tenant = (DatabaseName){ 0 };
    return message;
}

void message_free(Message *message)
{
    rd_kafka_message_destroy(message->kafka);
    fault_free(message->fault);
    g_free(message);
}

Span message_key(const Message *message)
{
    return (Span){ message->kafka->key, message->kafka->key_len };
}

Span message_value(const Message *message)
{
    return (Span){ message->kafka->payload, message->kafka->len };
}

const char *message_topic(const Message *message)
{
    return rd_kafka_topic_name(message->kafka->rkt);
}

int64_t messages_offset_at(const GPtrArray *messages, guint index)
{
    return ((const Message *)messages->pdata[index])->kafka->offset;
}

static guint count_before(const GPtrArray *messages, int64_t offset)
{
    guint count = 0;
    while (count < messages->len && messages_offset_at(messages, count) < offset)
        count++;
    return count;
}

void messages_drop_before(GPtrArray *messages, int64_t offset)
{
    g_ptr_array_remove_range(messages, 0, count_before(messages, offset));
}

void messages_drop_from(GPtrArray *messages, int64_t offset)
{
    g_ptr_array_set_size(messages, (gint)count_before(messages, offset));
}

GPtrArray *messages_split_by_tenant(const GPtrArray *messages)
{
    GPtrArray *lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_tenant = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < messages->len; i++) {
        Message *message = messages->pdata[i];
        GPtrArray *list = g_hash_table_lookup(by_tenant, message->tenant.text);
        if (!list) {
            list = g_ptr_array_new();
            g_ptr_array_add(lists, list);
            g_hash_table_insert(by_tenant, message->tenant.text, list);
        }
        g_ptr_array_add(list, message);
    }
    return lists;
}
