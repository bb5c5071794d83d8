/* Grok: a regular expression in which %{NAME} and %{NAME:field} stand for named patterns. */
#pragma once

#include "src/core/fault.h"

/* The group for the capture at position N is called this and N. */
#define GROK_GROUP_PREFIX "_grok"

typedef enum {
    CAPTURE_UNTYPED,
    CAPTURE_STRING,
    CAPTURE_INTEGER,
    CAPTURE_FLOAT,
} CaptureType;

typedef struct {
    char *field;
    CaptureType type;
} GrokCapture;

typedef struct {
    GString *regex;
    GArray *captures; /* of GrokCapture */
} GrokExpansion;

/* `definitions` is the text of a file of patterns, or NULL. Both fail with FAULT_BAD_REQUEST. */
GrokExpansion *grok_expand(const char *pattern, const char *definitions, Fault **fault);
bool grok_check_definitions(const char *definitions, Fault **fault);

void grok_expansion_free(GrokExpansion *expansion);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GrokExpansion, grok_expansion_free)
