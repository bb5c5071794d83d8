/* Cuts the next whole records from the files of a log, with the position that they bring it to. */
#pragma once

#include "src/pipeline/follow/log_set.h"
#include "src/record/source.h"

typedef struct {
    const InputOptions *options;
    GHashTable *expected_fields; /* see preamble.h */
    bool is_last;                /* nothing will be waited for */
    bool accepts_loss;
} CutSettings;

typedef struct {
    GString *body; /* a header, if the format has one, and then records; may be empty */
    char *path;
    int64_t line_offset; /* from a line of the body to its line in the file */
    bool can_wait;       /* more may soon be added to it */
    bool is_repeat;      /* it is what its mark had begun */
    FollowPosition after;

    /* The rest is for file_batch_shorten. */
    guint index;
    FileMark before;
    GString *preceding; /* the file's bytes just before the records */
    size_t header_size;
    size_t carried_size; /* of a line that the file before had begun */
} FileBatch;

void file_batch_free(FileBatch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileBatch, file_batch_free)

/* The body without its header. */
Span file_batch_records(const FileBatch *batch);

/*
 * Takes what a mark has begun, or else from the oldest file that has a whole record. Leaves
 * `*batch` NULL if none has.
 */
bool file_batch_cut(LogSet *set, const CutSettings *settings, FileBatch **batch, Fault **fault);

/* Keeps only the records that end before that line of the file. False if there are none. */
bool file_batch_shorten(FileBatch *batch, const InputOptions *options, int64_t line);
