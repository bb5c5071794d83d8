/* What is worked out once for each shape of record: its steering fields, and its plans. */
#pragma once

#include "src/write/plan/plan.h"

/* Each field is a position in the shape, or negative if it has none. */
typedef struct {
    int type_field;
    int table_field;
    int sql_field;
    FieldRole *roles;       /* by position */
    GPtrArray *table_plans; /* owned */
    Plan *template_plan;    /* owned, or NULL */
} Layout;

/* Sets the three fields, and fills in `roles`. */
void layout_find_roles(Layout *layout, const Shape *shape, const WriteOptions *options);

typedef struct Layouts Layouts;

Layouts *layouts_new(const WriteOptions *options);
void layouts_free(Layouts *layouts);

/* Shapes are told apart by address, so this must be called whenever their chunk changes. */
void layouts_start_chunk(Layouts *layouts);
Layout *layouts_find(Layouts *layouts, const Shape *shape);

/* Whether it is time to forget them, so that input with ever new fields stays in flat memory. */
bool layouts_are_many(const Layouts *layouts);
void layouts_forget(Layouts *layouts);

/* Borrows the shape's names. */
NameIndex *shape_index(const Shape *shape);
