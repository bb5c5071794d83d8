/* A command line, read against tables of options: `max_errors` is the flag --max-errors. */
#pragma once

#include "src/core/option.h"

typedef struct {
    const char *title;
    const Option *options;
    /* If not NULL, the only rows that are flags; NULL-terminated. */
    const char *const *only;
} FlagGroup;

typedef struct {
    const char *operands; /* as in "DB TABLE [FILE]...", which also says how many there may be */
    const FlagGroup *groups;
} Usage;

#define FLAG_GROUPS(...) ((const FlagGroup[]){ __VA_ARGS__, { NULL } })
#define ONLY(...) ((const char *const[]){ __VA_ARGS__, NULL })

typedef struct {
    const Option *table;
    const Option *option;
    const char *value; /* known to be valid */
} Flag;

/* Borrows the words of the command line. */
typedef struct {
    GPtrArray *operands; /* NULL-terminated */
    GArray *flags;       /* of Flag, in the order given */
    bool wants_help;     /* then nothing else has been checked */
} Arguments;

/* Flags and operands may come in any order, until `--`. */
Arguments *arguments_parse(const Usage *usage, char *const *words, Fault **fault);
void arguments_free(Arguments *arguments);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arguments, arguments_free)

/* NULL past the last. */
const char *arguments_operand(const Arguments *arguments, guint index);

/* For a table whose rows have offsets: sets `settings` to the table's defaults, and then to the
 * flags that were given. */
void arguments_fill(const Arguments *arguments, const Option *table, void *settings);

/* By an option's name: its last value or NULL, and all of its values, NULL-terminated. */
const char *arguments_value(const Arguments *arguments, const char *name);
GPtrArray *arguments_values(const Arguments *arguments, const char *name);

/* Whether a boolean flag is on. */
bool arguments_boolean(const Arguments *arguments, const char *name);

bool flag_group_has(const FlagGroup *group, const Option *option);
char *flag_spelling(const char *option_name);
