/* What a request's options ask of its records, whichever table they go to. */
#pragma once

#include "src/record/record.h"
#include "src/record/shape/field_path.h"

typedef enum {
    PATH_READS,
    PATH_STEERS, /* it reads too, and looks outside data_path if the record has nothing there */
    PATH_DROPS,
} PathPurpose;

typedef struct {
    FieldPath *path;
    PathPurpose purpose;
} PathRule;

typedef enum {
    SET_TO_VALUE,
    SET_TO_DATABASE,
    SET_TO_NOW,
    SET_TO_FILE,
    SET_TO_LINE,
    SET_TO_RECORD, /* all of it, as JSON */
} SetSource;

/* A column that is filled by an option, and not by a field. */
typedef struct {
    const char *column;
    SetSource source;
    Value value; /* unless each record has its own */
} SetRule;

typedef struct {
    GArray *paths; /* of PathRule */
    GArray *sets;  /* of SetRule */
    NestedValues nested;
} ShapingRules;

static inline bool path_rule_looks_outside(const PathRule *rule)
{
    return rule->path->climbs > 0 || rule->purpose == PATH_STEERS;
}
