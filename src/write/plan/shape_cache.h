/* What is worked out once for each shape of record: the roles of its fields, and its plans. */
#pragma once

#include "src/write/plan/plan.h"

enum {
    MOST_FIELDS_KEPT = 20000
};

/* Each field is a position in the shape, or negative if it has none. */
typedef struct {
    int type_field;
    int table_field;
    int sql_field;
    FieldRole *roles;       /* by position */
    GPtrArray *table_plans; /* owned */
    Plan *template_plan;    /* owned, or NULL */
    guint noted_for;        /* for path_watch_note */
} CachedShape;

CachedShape *cached_shape_new(const Shape *shape, const WriteOptions *options);
void cached_shape_free(CachedShape *cached);

/* Sets the three fields, and fills in `roles`. */
void cached_shape_find_roles(CachedShape *cached, const Shape *shape, const WriteOptions *options);

typedef struct ShapeCache ShapeCache;

ShapeCache *shape_cache_new(const WriteOptions *options);
void shape_cache_free(ShapeCache *shapes);

/* Must be called for each new chunk, since shapes are looked up by their position in it. */
void shape_cache_start_chunk(ShapeCache *shapes);
CachedShape *shape_cache_find(ShapeCache *shapes, const Shape *shape);

/* A full cache must be cleared, so that input with ever new fields takes bounded memory. */
bool shape_cache_is_full(const ShapeCache *shapes);
void shape_cache_clear(ShapeCache *shapes);
