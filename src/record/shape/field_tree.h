/*
 * The fields that records have had, nested ones too, as a tree. What the options and the table make
 * of a field is worked out once, when it first appears.
 */
#pragma once

#include "src/record/shape/rules.h"

typedef enum {
    ORIGIN_IN_PLACE, /* the record has it, and it is lost unless it gets a column */
    ORIGIN_COPIED,   /* a path took it from an envelope, or from a value that is kept or dropped */
    ORIGIN_UNDER_NULL, /* a column of an object that is null */
    ORIGIN_SET,
} FieldOrigin;

typedef enum {
    USE_WHOLE,   /* it has a column */
    USE_MEMBERS, /* its members may have */
    USE_NONE,
} FieldUse;

/* A path that has led to a field, and goes on inside it. */
typedef struct {
    const PathRule *rule;
    guint step; /* the next */
} PathRoute;

struct FieldNode {
    const FieldNode *parent; /* NULL for a root */
    guint depth;             /* 1 for a record's own field */
    Span key;
    int position;            /* in its array; -1 for an object's member */
    const char *name;        /* user.name */
    const char *pointer;     /* /user/name: its name where another field has the first */
    const char *column_name; /* user_name */
    FieldOrigin origin;
    const SetRule *set; /* for ORIGIN_SET */

    const PathRule *steers; /* the path that ends here and steers, or NULL */
    bool is_read;           /* a path that reads ends here */
    bool is_dropped;
    bool is_shown; /* it becomes a field, unless it is split */
    bool splits;   /* an object here gives way to its members */
    bool reads_inside;
    bool drops_inside;
    bool has_pairs; /* a path goes on by a name, which in an array is a key */

    /* The tree's own. */
    PathRoute *routes;
    guint route_count;
    int last_position; /* the highest that a route names */
    GHashTable *members;
    GHashTable *elements;
    GPtrArray *nulls;
    FieldNode *first_member; /* these two, from the record before, save looking members up */
    FieldNode *next_member;
};

/* NULL for a shape that has not been through a shaper. */
static inline const FieldNode *shape_node(const Shape *shape, guint field)
{
    return shape->nodes ? shape->nodes[field] : NULL;
}

static inline FieldOrigin shape_origin(const Shape *shape, guint field)
{
    return shape->nodes ? shape->nodes[field]->origin : ORIGIN_IN_PLACE;
}

/* What the table makes of fields. Each function is optional. */
typedef struct {
    /* Without it, every field is taken to have a column. */
    FieldUse (*find_use)(void *context, const FieldNode *field);
    /* The names of the columns that an object's members fill, or NULL. */
    const GPtrArray *(*find_columns_under)(void *context, const FieldNode *field);
    /* @now, no finer than the column keeps it. */
    Value (*fit_instant)(void *context, const char *column, Value instant, Arena *arena);
    void *context;
} ColumnGuide;

typedef struct FieldTree FieldTree;

/* Borrows the rules. */
FieldTree *field_tree_new(const ShapingRules *rules, const ColumnGuide *guide);
void field_tree_free(FieldTree *tree);
size_t field_tree_bytes(const FieldTree *tree);

/* The record itself, or the object that is so many steps outside it. */
FieldNode *field_tree_root(FieldTree *tree, guint climbs);

/* An object outside the record, in which this one path is looked for. */
FieldNode *field_tree_root_for(FieldTree *tree, const PathRule *rule);

FieldNode *field_tree_set_field(FieldTree *tree, const SetRule *rule);

/* The key has no NUL. May give NULL for a member that nothing asks for. */
FieldNode *field_tree_member(FieldTree *tree, FieldNode *object, Span key);
FieldNode *field_tree_element(FieldTree *tree, FieldNode *array, int position);

/* Of FieldNode: what is null when this field is. */
const GPtrArray *field_tree_nulls(FieldTree *tree, FieldNode *field);
