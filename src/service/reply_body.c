#include "src/service/reply_body.h"

#include "src/core/json.h"

static const char ENDING[] = "}\n";

enum {
    MOST_LISTS = 3
};

/* Text up to `position`, and then a spool's bytes. */
typedef struct {
    size_t position;
    const Spool *spool;
} SpooledList;

struct ReplyBody {
    GString *text;
    SpooledList lists[MOST_LISTS + 1]; /* ends with one that has no spool */
    guint list_count;

    const SpooledList *next;
    size_t text_read;
    int64_t spool_read;
};

GString *reply_format_result(const Admission *admission, const GString *members,
                             const WriteResult *result)
{
    enum {
        USUAL_SIZE = 200
    };
    GString *json = g_string_sized_new(USUAL_SIZE);

    g_string_append_c(json, '{');
    json_add_text(json, "outcome", outcome_name(result->outcome));
    if (admission->tenant)
        json_add_text(json, "database", tenant_name(admission->tenant));
    if (members && members->len > 0) {
        json_append_separator(json);
        g_string_append_len(json, members->str, (gssize)members->len);
    }
    if (admission_has_trait(admission, OPERATION_WRITES))
        write_result_add_members(json, result);
    else
        write_result_add_remarks(json, result);
    return g_string_append(json, ENDING);
}

ReplyBody *reply_body_new(GString *text)
{
    ReplyBody *body = g_new(ReplyBody, 1);
    *body = (ReplyBody){ text, .next = body->lists };
    return body;
}

void reply_body_free(ReplyBody *body)
{
    g_string_free(body->text, true);
    g_free(body);
}

static void add_spooled(ReplyBody *body, const char *key, const char brackets[2],
                        const Spool *content)
{
    GString *text = g_string_truncate(body->text, body->text->len - strlen(ENDING));
    g_string_append_printf(text, ",\"%s\":%c", key, brackets[0]);
    g_assert(body->list_count < MOST_LISTS);
    if (spool_size(content) > 0)
        body->lists[body->list_count++] = (SpooledList){ text->len, content };
    g_string_append_printf(text, "%c%s", brackets[1], ENDING);
}

void reply_body_add_list(ReplyBody *body, const char *key, const Spool *elements)
{
    if (elements && spool_size(elements) > 0)
        add_spooled(body, key, "[]", elements);
}

void reply_body_add_object(ReplyBody *body, const char *key, const Spool *members)
{
    if (members)
        add_spooled(body, key, "{}", members);
}

uint64_t reply_body_size(const ReplyBody *body)
{
    uint64_t size = body->text->len;
    for (guint i = 0; i < body->list_count; i++)
        size += (uint64_t)spool_size(body->lists[i].spool);
    return size;
}

/* Reads from the text or from one spool; 0 at the end. */
static ssize_t read_piece(ReplyBody *body, char *buffer, size_t size)
{
    const SpooledList *list = body->next;
    size_t text_left = (list->spool ? list->position : body->text->len) - body->text_read;
    if (text_left > 0 || !list->spool) {
        size = MIN(size, text_left);
        memcpy(buffer, body->text->str + body->text_read, size);
        body->text_read += size;
        return (ssize_t)size;
    }
    ssize_t count = spool_read(list->spool, body->spool_read, buffer, size, NULL);
    body->spool_read += count;
    if (body->spool_read == spool_size(list->spool)) {
        body->next++;
        body->spool_read = 0;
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
