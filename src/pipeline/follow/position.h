/*
 * How far a log and its rotated files have been written. It is kept as a watermark's note, which is
 * a stored format: see docs/files.md.
 */
#pragma once

#include "src/pipeline/follow/log_file.h"

enum {
    /* The most bytes that are hashed, before the offset and at the start. */
    MARK_TAIL_SIZE = 1024,
    MARK_HEAD_SIZE = 4096,
    MAX_MARKS = 26,
    MAX_KEPT_HEADER = 1536,
};

/* Of a compressed file that has not been unpacked. */
#define UNKNOWN_SIZE INT64_MAX

typedef struct {
    int64_t size;
    int64_t hash;
} SpanHash;

typedef enum {
    MARK_IS_LIVE = 1, /* it has the log's own name */
    MARK_IS_COPY = 2, /* of a file that was then truncated, so its last line goes on in the next */
    MARK_IS_GONE = 4, /* no file was found for it */
} MarkFlag;

/* One file, known by its content, since rotation changes its name and may change its inode. */
typedef struct {
    FileIdentity identity;
    int64_t modified;
    int64_t size;   /* that it was last seen to have */
    int64_t start;  /* past the NULs left by a writer that keeps its offset through a truncation */
    SpanHash head;  /* from the start, up to a few kilobytes */
    SpanHash lead;  /* from the start to the end of the first record's line */
    SpanHash tail;  /* up to the offset */
    int64_t offset; /* where the records that are not yet written begin */
    int64_t lines;  /* before the offset */
    int64_t header_size; /* 0 if it has none of its own */
    int64_t flags;
    SpanHash begun; /* the next records, if some of the databases that they name may have them */
} FileMark;

typedef struct {
    /* A rotated file that has no mark is yet to be read if it was modified after this. */
    int64_t horizon;
    bool rotates_by_truncation; /* going by the last rotation */
    /* Under database_field: what names each database's own watermark, and the latest batch. */
    int64_t stream_id;
    int64_t batch_number;
    guint count;
    FileMark marks[MAX_MARKS];        /* oldest first */
    char header[MAX_KEPT_HEADER + 1]; /* the latest, for a file that has none; may be empty */
} FollowPosition;

char *follow_position_format(const FollowPosition *position);
bool follow_position_parse(FollowPosition *position, const char *note, Fault **fault);

SpanHash span_hash(Span bytes);

static inline bool file_mark_has_unread(const FileMark *mark)
{
    return mark->size > mark->offset;
}

static inline bool file_mark_is_at_start(const FileMark *mark)
{
    return mark->offset == mark->start;
}

/* Whether the file has the bytes that the mark was made of. */
bool file_mark_matches(const FileMark *mark, LogFile *file, bool *matches, Fault **fault);

/* Whether it begins with them and ends before the offset, as a copy that was made earlier does. */
bool file_mark_matches_shorter(const FileMark *mark, LogFile *file, bool *matches, Fault **fault);

/* Takes in more of a short file's first bytes, so that it can be known before any are written. */
bool file_mark_extend_head(FileMark *mark, LogFile *file, Fault **fault);
