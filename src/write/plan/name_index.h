/* Finds a name as users spell it: exactly, else ignoring case, underscores and spaces. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
    NAME_UNKNOWN = -1,
    NAME_AMBIGUOUS = -2
};

typedef struct NameIndex NameIndex;

NameIndex *name_index_new(void);
void name_index_free(NameIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NameIndex, name_index_free)

/* Borrows the name, which takes the next position. */
void name_index_add(NameIndex *index, const char *name);

/*
 * These return a position, NAME_UNKNOWN or NAME_AMBIGUOUS. Both also find a name by its substitute,
 * and as PostgreSQL cuts it short.
 */
int name_index_find_exact(const NameIndex *index, const char *name);
int name_index_find(NameIndex *index, const char *name);

/* For columns: failing those, also ignores hyphens, dots and a leading @. */
int name_index_find_loosely(NameIndex *index, const char *name);

/*
 * What a column is called if it cannot have this name: its start, and a digest of it all. Tables
 * keep these names, so the result must never change.
 */
char *name_substitute(const char *name);
