/* Makes write requests of a run's entries, and finds those that can share a transaction. */
#pragma once

#include "src/queue/store/store.h"
#include "src/record/part/part.h"
#include "src/write/write_request.h"

/* Holds the options of the requests that it makes, so it must outlive them. */
typedef struct EntryReader EntryReader;

/* With `follows_directory`, the defaults for where a request goes are taken anew from `base`. */
EntryReader *entry_reader_new(const QueueRun *run, const WriteRequest *base,
                              bool follows_directory);
void entry_reader_free(EntryReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EntryReader, entry_reader_free)

/* A request made from an entry. Starts zeroed. */
typedef struct {
    WriteRequest write;
    ContentSource body;
    StoredPart *part;
} EntryWrite;

/* The entries of a run must be opened in order, from the first. */
bool entry_write_open(EntryWrite *self, EntryReader *reader, const RunEntry *entry, Fault **fault);
void entry_write_clear(EntryWrite *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EntryWrite, entry_write_clear)

/* The entries that are to share a transaction. */
typedef struct {
    GArray *members; /* of EntryWrite; it never grows past its first size, so they stay in place */
    GPtrArray *requests;
    GArray *kinds;
    GArray *kind_of_envelope;
    guint kind_count;
} MergedRun;

/*
 * Takes the run's first entries, up to one that must go alone. `may_have_begun` says that the first
 * may have been written in part.
 */
MergedRun merged_run_gather(EntryReader *reader, guint most, bool may_have_begun);
void merged_run_clear(MergedRun *merged);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(MergedRun, merged_run_clear)
