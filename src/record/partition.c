#include "src/record/partition.h"

static const char NULL_PARTITION[] = "__HIVE_DEFAULT_PARTITION__";

/* Text that was not percent-encoded after all stays as it is. */
static void add_decoded(GStrvBuilder *pairs, const char *text)
{
    g_autofree char *decoded = g_uri_unescape_string(text, NULL);
    g_strv_builder_add(pairs, decoded && g_utf8_validate(decoded, -1, NULL) ? decoded : text);
}

char *partition_folders(const char *path)
{
    GString *folders = g_string_new(NULL);
    g_auto(GStrv) steps = g_strsplit(path ? path : "", "/", -1);
    for (char **step = steps; step[0] && step[1]; step++) {
        if (**step != '=' && strchr(*step, '='))
            g_string_append_printf(folders, "%s%s", folders->len > 0 ? "/" : "", *step);
    }
    return g_string_free(folders, false);
}

GStrv partition_pairs(const char *path)
{
    g_autoptr(GStrvBuilder) pairs = g_strv_builder_new();
    g_autofree char *joined = partition_folders(path);
    g_auto(GStrv) folders = g_strsplit(joined, "/", -1);
    for (char **folder = folders; *folder; folder++) {
        char *equals = strchr(*folder, '=');
        *equals = '\0';
        if (g_str_equal(equals + 1, NULL_PARTITION))
            continue;
        add_decoded(pairs, *folder);
        add_decoded(pairs, equals + 1);
    }
    return g_strv_builder_end(pairs);
}

static bool has_field(const RecordBuilder *builder, Span name)
{
    for (guint i = 0; i < builder->count; i++) {
        Span own = builder->names[i];
        if (own.size == name.size && g_ascii_strncasecmp(own.data, name.data, name.size) == 0)
            return true;
    }
    return false;
}

/* Record.doubts must cover the fields that follow the record's own. */
static void extend_doubts(RecordBuilder *builder, guint own_count)
{
    FillerRisk *doubts = arena_alloc(builder->arena, builder->count * sizeof *doubts);
    for (guint i = 0; i < builder->count; i++)
        doubts[i] = i < own_count ? builder->record.doubts[i] : FILLER_NOT_OF_ROW;
    builder->record.doubts = doubts;
}

void partition_add_fields(RecordBuilder *builder, char *const *pairs)
{
    guint own_count = builder->count;
    for (; *pairs; pairs += 2) {
        Span name = span_of(pairs[0]);
        if (!has_field(builder, name))
            builder_add(builder, name, arena_copy(builder->arena, span_of(pairs[1])),
                        *pairs[1] ? VALUE_UNTYPED : VALUE_NULL);
    }
    if (builder->record.doubts)
        extend_doubts(builder, own_count);
}
