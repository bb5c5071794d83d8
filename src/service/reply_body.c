#include "src/service/reply_body.h"

static const char ENDING[] = "}\n";

/* A spool, and the place in the text where it belongs. */
typedef struct {
    const Spool *spool;
    size_t position;
} SpooledList;

struct ReplyBody {
    GString *text;
    GArray *lists;
    size_t text_read;
    guint lists_read;
    int64_t spool_read;
};

ReplyBody *reply_body_new(GString *object)
{
    ReplyBody *reply_body = g_new(ReplyBody, 1);
    *reply_body = (ReplyBody){ g_string_append(object, ENDING),
                               g_array_new(false, false, sizeof(SpooledList)) };
    return reply_body;
}

void reply_body_free(ReplyBody *reply_body)
{
    g_string_free(reply_body->text, true);
    g_array_unref(reply_body->lists);
    g_free(reply_body);
}

void reply_body_add_list(ReplyBody *reply_body, const char *key, const Spool *elements)
{
    if (!elements || spool_size(elements) == 0)
        return;
    GString *text = g_string_truncate(reply_body->text, reply_body->text->len - strlen(ENDING));
    g_string_append_printf(text, ",\"%s\":[", key);
    g_array_append_vals(reply_body->lists, &(SpooledList){ elements, text->len }, 1);
    g_string_append_printf(text, "]%s", ENDING);
}

uint64_t reply_body_size(const ReplyBody *reply_body)
{
    uint64_t size = reply_body->text->len;
    for (guint i = 0; i < reply_body->lists->len; i++)
        size += (uint64_t)spool_size(g_array_index(reply_body->lists, SpooledList, i).spool);
    return size;
}

/* Reads from the text or from one spool; 0 at the end. */
static ssize_t read_piece(ReplyBody *reply_body, char *buffer, size_t size)
{
    const SpooledList *list =
        reply_body->lists_read < reply_body->lists->len
            ? &g_array_index(reply_body->lists, SpooledList, reply_body->lists_read)
            : NULL;
    size_t text_left = (list ? list->position : reply_body->text->len) - reply_body->text_read;
    if (text_left > 0 || !list) {
        size = MIN(size, text_left);
        memcpy(buffer, reply_body->text->str + reply_body->text_read, size);
        reply_body->text_read += size;
        return (ssize_t)size;
    }
    ssize_t count = spool_read(list->spool, reply_body->spool_read, buffer, size, NULL);
    reply_body->spool_read += count;
    if (reply_body->spool_read == spool_size(list->spool)) {
        reply_body->lists_read++;
        reply_body->spool_read = 0;
    }
    return count;
}

ssize_t reply_body_read(void *data, char *buffer, size_t size)
{
    size_t filled = 0;
    for (ssize_t count = 1; filled < size && count > 0; filled += (size_t)count) {
        count = read_piece(data, buffer + filled, size - filled);
        if (count < 0)
            return STREAM_CUT;
    }
    return filled > 0 ? (ssize_t)filled : STREAM_END;
}
