/* A field as an option names it: a.b.c or a JSON Pointer, perhaps after some ../ */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *text;
    guint climbs; /* how many ../ it starts with */
    bool is_pointer;
    GStrv steps;
    guint count;
} FieldPath;

/* Any text is a path, if only of one step. */
FieldPath *field_path_new(const char *text);
void field_path_free(FieldPath *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FieldPath, field_path_free)

/* Whether the text might name something other than one of a record's own fields. */
bool field_path_is_nested(const char *text);

/* The same path with dots, as the field that it names is called. */
char *field_path_dotted(const char *text);

typedef enum {
    SPELLING_EXACT,
    SPELLING_ANY_CASE, /* as field_name_fold_case compares; a pointer is always exact */
} StepSpelling;

/* How many steps from `step` on spell a member's name, which may have dots of its own; or 0. */
guint field_path_match(const FieldPath *path, guint step, const char *name, StepSpelling spelling);

/* The place in an array that the step names, or -1. */
int field_path_position(const FieldPath *path, guint step);

static inline bool field_path_is_wildcard(const FieldPath *path, guint step)
{
    return g_str_equal(path->steps[step], "*");
}

/* Appends a slash and the name, escaped as a JSON Pointer needs. */
void json_pointer_append(GString *pointer, const char *name);
