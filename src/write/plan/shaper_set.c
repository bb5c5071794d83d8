#include "src/write/plan/shaper_set.h"

#include "src/record/shape/shaper.h"
#include "src/write/plan/table_guide.h"

enum {
    MOST_BYTES_KEPT = 2 * 1024 * 1024
};

typedef struct {
    const Target *target;
    TableGuide *guide; /* NULL without a target */
    Shaper *shaper;
    GPtrArray *shapes; /* of CachedShape, by position */
    size_t bytes;
} TargetShaper;

struct ShaperSet {
    const Shaping *shaping;
    const WriteOptions *options;
    const InputLimits *limits;
    GHashTable *by_target;
    TargetShaper *latest;
    size_t bytes;
    size_t fields_kept;
};

static void target_shaper_free(void *data)
{
    TargetShaper *shaper = data;
    g_ptr_array_unref(shaper->shapes);
    shaper_free(shaper->shaper);
    g_clear_pointer(&shaper->guide, table_guide_free);
    g_free(shaper);
}

static TargetShaper *target_shaper_new(const ShaperSet *shapers, Target *target)
{
    TargetShaper *shaper = g_new0(TargetShaper, 1);
    ColumnGuide guide = { 0 };
    if (target) {
        shaper->guide = table_guide_new(target->table, &target->map, target->column_names);
        guide = table_guide_for_shaper(shaper->guide);
    }
    shaper->target = target;
    shaper->shaper = shaper_new(&shapers->shaping->rules, &guide, shapers->limits);
    shaper->shapes = g_ptr_array_new_with_free_func((GDestroyNotify)cached_shape_free);
    return shaper;
}

ShaperSet *shaper_set_new(const Shaping *shaping, const WriteOptions *options,
                          const InputLimits *limits)
{
    ShaperSet *shapers = g_new(ShaperSet, 1);
    *shapers = (ShaperSet){ shaping, options, limits,
                            g_hash_table_new_full(NULL, NULL, NULL, target_shaper_free) };
    return shapers;
}

void shaper_set_free(ShaperSet *shapers)
{
    g_hash_table_unref(shapers->by_target);
    g_free(shapers);
}

static TargetShaper *find_shaper(ShaperSet *shapers, Target *target)
{
    if (shapers->latest && shapers->latest->target == target)
        return shapers->latest;
    shapers->latest = g_hash_table_lookup(shapers->by_target, target);
    if (!shapers->latest) {
        shapers->latest = target_shaper_new(shapers, target);
        g_hash_table_insert(shapers->by_target, target, shapers->latest);
    }
    return shapers->latest;
}

bool shaper_set_apply(ShaperSet *shapers, Target *target, const Record *record, Arena *arena,
                      KnownRecord *shaped, Fault **fault)
{
    TargetShaper *shaper = find_shaper(shapers, target);
    shaped->record = shaper_apply(shaper->shaper, record, arena, fault);
    size_t bytes = shaper_bytes(shaper->shaper);
    shapers->bytes += bytes - shaper->bytes;
    shaper->bytes = bytes;
    if (!shaped->record)
        return false;

    const Shape *shape = shaped->record->shape;
    if (shape->position == shaper->shapes->len) {
        g_ptr_array_add(shaper->shapes, cached_shape_new(shape, shapers->options));
        shapers->fields_kept += shape->count;
    }
    shaped->cached = shaper->shapes->pdata[shape->position];
    return true;
}

bool shaper_set_is_full(const ShaperSet *shapers)
{
    return shapers->bytes > MOST_BYTES_KEPT || shapers->fields_kept > MOST_FIELDS_KEPT;
}
