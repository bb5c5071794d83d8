/*
 * A setting is declared once, as a row. The INI key, the query parameter, the flag, its help and
 * the check of the docs all come from that row. A table ends with a row that has no name.
 */
#pragma once

#include "src/core/fault.h"

/* For a count, size or duration. */
enum {
    NO_LIMIT = -1
};

typedef enum {
    OPTION_BOOLEAN,  /* bool */
    OPTION_INTEGER,  /* int64_t */
    OPTION_SIZE,     /* int64_t bytes, from `64MiB` */
    OPTION_DURATION, /* GTimeSpan microseconds, from `500ms` or `30 secs` */
    OPTION_CHOICE,   /* an enum, numbered as `choices` */
    OPTION_TEXT,     /* const char *, borrowed, which keeps settings structs flat and copyable */
} OptionType;

typedef struct {
    const char *name;
    OptionType type;
    size_t offset;
    const char *initial; /* NULL: zero, or no text */
    const char *help;
    /* OPTION_CHOICE: NULL-terminated. OPTION_INTEGER: words that stand for -1, 0, 1... */
    const char *const *choices;
    int64_t minimum;         /* OPTION_INTEGER: the smallest value; NO_LIMIT allows -1 */
    const char *placeholder; /* what --help calls its value, such as FILE; may be NULL */
    const char *heading;     /* in --help, over this row and those after it; may be NULL */
    char short_flag;
    bool secret; /* its value stays out of messages */
} Option;

#define CHOICES(...) .choices = ((const char *const[]){ __VA_ARGS__, NULL })

/* Ignores case, and takes `.`, `-`, `_` and a space for one another. NULL if there is none. */
const Option *option_find(const Option *table, const char *name);

/* `text` must outlive `settings`. Fails with FAULT_BAD_REQUEST. */
bool option_set(const Option *option, void *settings, const char *text, Fault **fault);

void options_init(const Option *table, void *settings);
/* Sets each to zero, and not to its default. */
void options_zero(const Option *table, void *settings);
bool options_equal(const Option *table, const void *a, const void *b);

/* The likeliest meaning of a misspelt name among NULL-terminated `tables`; NULL if none is near. */
const char *option_suggest(const Option *const *tables, const char *name);

/* The search for what a misspelt name meant. */
typedef struct {
    const char *name;
    size_t distance;     /* in edits, which the next candidate must be under */
    const char *nearest; /* NULL until one is near enough */
} Suggestion;

/* The greatest distance at which a name is still a likely slip for another. */
static inline size_t spelling_tolerance(const char *name)
{
    return strlen(name) / 2 + 1;
}

void suggestion_consider(Suggestion *suggestion, const char *candidate);
