/*
 * A pattern's directory: where its list of tenants comes from, and the latest list. That list is
 * the one part of a Config that changes. It has a lock of its own, so any thread may use all this.
 */
#pragma once

#include "lookup/directory.h"
#include "src/config/config.h"

typedef struct DirectorySource DirectorySource;

typedef struct {
    const char *pattern;
    const char *pool; /* the control database's name */
    const char *query;
    GTimeSpan refresh;
    GStrv columns; /* those that the pattern's settings use */
    MissingDatabase missing_database;
} DirectorySettings;

/* Of DirectorySource, in the file's order. Each lasts as long as the configuration. */
const GPtrArray *config_directories(const Config *config);

/* The one that decides whether a resolved name exists, or NULL. */
DirectorySource *config_directory_of(const Config *config, const DatabaseName *name);

/* Copies the settings. It has no list at first. */
DirectorySource *directory_source_new(const DirectorySettings *settings);
void directory_source_free(DirectorySource *source);

const DirectorySettings *directory_source_settings(const DirectorySource *source);

/* Whether a list that was read for one is right for the other. */
bool directory_sources_agree(const DirectorySource *a, const DirectorySource *b);

/* A reference. Fails with FAULT_UNAVAILABLE until there is a list. */
Directory *directory_source_list(DirectorySource *source, Fault **fault);
void directory_source_set_list(DirectorySource *source, Directory *list);

/* While a new list is overdue, a name that the old one lacks is not taken for unknown. */
void directory_source_set_overdue(DirectorySource *source, bool is_overdue);

/*
 * The name's row, which lasts as long as the reference that is put in `*list`. Fails with
 * FAULT_UNKNOWN_DATABASE if it is not listed, and with FAULT_UNAVAILABLE if it is bad or that is
 * not known yet.
 */
const DirectoryRow *directory_source_find(DirectorySource *source, const char *name,
                                          Directory **list, Fault **fault);

/* Makes the fault that of a tenant whose row cannot be used. Returns false. */
bool directory_blame_row(const char *name, Fault **fault);
