/*
 * The tenants of a pattern, as one reading of a control table listed them. Once it is filled in, it
 * never changes, so any thread may read it and hold references.
 */
#pragma once

#include "lookup/database_name.h"

typedef struct Directory Directory;

typedef struct {
    const Directory *directory;
    const char *name;
    const char *problem; /* why the row must not be used, or NULL; it quotes no value */
    bool paused;
    Span values; /* packed; equal exactly if all of the values are */
} DirectoryRow;

/* Besides `name` and `paused`, it keeps only `columns`, which is NULL-terminated. */
Directory *directory_new(const char *pattern, const char *const *columns);
Directory *directory_ref(Directory *directory);
void directory_unref(Directory *directory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Directory, directory_unref)

/* Once, before the rows. Fails unless each column that is needed is there once, in any case. */
bool directory_set_header(Directory *directory, const char *const *names, Fault **fault);

/* A value's `data` is NULL for NULL. A bad row is only noted: this fails if the list is too big. */
bool directory_add_row(Directory *directory, const Span *values, Fault **fault);

/* NULL if the name is not listed. */
const DirectoryRow *directory_find(const Directory *directory, const char *name);

/* Of DirectoryRow, one for each name, in the order of the query. */
const GPtrArray *directory_rows(const Directory *directory);

/* The rows that list no tenant or that have a `problem`, and what is wrong with the first. */
guint directory_bad_row_count(const Directory *directory);
const char *directory_first_problem(const Directory *directory);

/* For two that keep the same columns: whether they list the same tenants alike, in any order. */
bool directory_equal(const Directory *a, const Directory *b);

/* NULL for NULL. The column is one of those that the directory keeps. */
const char *directory_row_value(const DirectoryRow *row, const char *column);
