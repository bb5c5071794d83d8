#include "src/write/plan/path_watch.h"

struct PathWatch {
    FieldMap map;
    guint count;
    bool *is_seen; /* by pair */
    bool has_records;
    guint request_number;
};

PathWatch *path_watch_new(const WriteOptions *options)
{
    PathWatch *watch = g_new0(PathWatch, 1);
    field_map_init(&watch->map, options, NULL);
    watch->count = g_strv_length(watch->map.pairs) / 2;
    watch->is_seen = g_new0(bool, watch->count);
    return watch;
}

void path_watch_free(PathWatch *watch)
{
    field_map_clear(&watch->map);
    g_free(watch->is_seen);
    g_free(watch);
}

void path_watch_start(PathWatch *watch)
{
    for (guint i = 0; i < watch->count; i++)
        watch->is_seen[i] = false;
    watch->has_records = false;
    watch->request_number++;
}

void path_watch_note(PathWatch *watch, const Shape *shape, guint *noted_for)
{
    if (*noted_for == watch->request_number)
        return;
    *noted_for = watch->request_number;
    watch->has_records = true;
    for (guint i = 0; i < shape->count; i++) {
        int pair = field_map_find_pair(&watch->map, shape->names[i], shape_node(shape, i));
        if (pair >= 0)
            watch->is_seen[pair] = true;
    }
}

void path_watch_add_warnings(const PathWatch *watch, WriteResult *result)
{
    for (size_t i = 0; watch->has_records && i < watch->count; i++) {
        if (!watch->is_seen[i])
            write_result_warn(result, "map names %s, which no record has",
                              QUOTED(watch->map.pairs[2 * i]));
    }
}
