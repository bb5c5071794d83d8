/* The Grok patterns that need no file. */
#pragma once

typedef struct {
    const char *name;
    const char *pattern;
} GrokPattern;

/* Ends with a row that has no name. */
extern const GrokPattern grok_patterns[];
