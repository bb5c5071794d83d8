#include "src/service/reply_body.h"

static const char ENDING[] = "}\n";

/* A spool, and the place in the text where it belongs. */
typedef struct {
    const Spool *spool;
    size_t position;
} Inset;

struct Collage {
    GString *text;
    GArray *insets;
    size_t text_read;
    guint insets_read;
    int64_t spool_read;
};

Collage *collage_new(GString *object)
{
    Collage *collage = g_new(Collage, 1);
    *collage =
        (Collage){ g_string_append(object, ENDING), g_array_new(false, false, sizeof(Inset)) };
    return collage;
}

void collage_free(Collage *collage)
{
    g_string_free(collage->text, true);
    g_array_unref(collage->insets);
    g_free(collage);
}

void collage_add_list(Collage *collage, const char *key, const Spool *elements)
{
    if (!elements || spool_size(elements) == 0)
        return;
    GString *text = g_string_truncate(collage->text, collage->text->len - strlen(ENDING));
    g_string_append_printf(text, ",\"%s\":[", key);
    g_array_append_vals(collage->insets, &(Inset){ elements, text->len }, 1);
    g_string_append_printf(text, "]%s", ENDING);
}

uint64_t collage_size(const Collage *collage)
{
    uint64_t size = collage->text->len;
    for (guint i = 0; i < collage->insets->len; i++)
        size += (uint64_t)spool_size(g_array_index(collage->insets, Inset, i).spool);
    return size;
}

/* Reads from the text or from one spool; 0 at the end. */
static ssize_t read_piece(Collage *collage, char *buffer, size_t size)
{
    const Inset *inset = collage->insets_read < collage->insets->len
                             ? &g_array_index(collage->insets, Inset, collage->insets_read)
                             : NULL;
    size_t text_left = (inset ? inset->position : collage->text->len) - collage->text_read;
    if (text_left > 0 || !inset) {
        size = MIN(size, text_left);
        memcpy(buffer, collage->text->str + collage->text_read, size);
        collage->text_read += size;
        return (ssize_t)size;
    }
    ssize_t count = spool_read(inset->spool, collage->spool_read, buffer, size, NULL);
    collage->spool_read += count;
    if (collage->spool_read == spool_size(inset->spool)) {
        collage->insets_read++;
        collage->spool_read = 0;
    }
    return count;
}

ssize_t collage_read(void *data, char *buffer, size_t size)
{
    size_t filled = 0;
    for (ssize_t count = 1; filled < size && count > 0; filled += (size_t)count) {
        count = read_piece(data, buffer + filled, size - filled);
        if (count < 0)
            return STREAM_CUT;
    }
    return filled > 0 ? (ssize_t)filled : STREAM_END;
}
