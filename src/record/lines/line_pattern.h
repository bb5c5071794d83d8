/* A compiled `pattern`, and the fields that its groups fill. Immutable, and shared by threads. */
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "src/record/lines/grok.h"
#include "src/record/source.h"

typedef enum {
    PATTERN_REGEX,
    PATTERN_GROK,
} PatternSyntax;

typedef struct {
    uint32_t number;
    CaptureType type;
} FieldGroup;

typedef struct {
    char *name;
    GArray *groups; /* of FieldGroup */
} PatternField;

typedef struct {
    pcre2_code *code;
    GPtrArray *fields; /* of PatternField, in the pattern's order */
} LinePattern;

/* A reference. Recent patterns are kept, since each request has its own. FAULT_BAD_REQUEST. */
LinePattern *line_pattern_get(PatternSyntax syntax, const InputOptions *options, Fault **fault);
void line_pattern_unref(LinePattern *pattern);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LinePattern, line_pattern_unref)
