/*
 * Where the writer gets its records. A source never changes, and can be read any number of times:
 * each cursor starts at its first record. A body in a spool is one kind (body_source.h), and a
 * source may wrap another.
 */
#pragma once

#include <sys/types.h>

#include "src/core/spool.h"
#include "src/record/compression/compression.h"
#include "src/record/record.h"

typedef enum {
    EMPTY_IS_NULL,
    EMPTY_IS_ABSENT
} EmptyCell;

typedef enum {
    SHORT_ROWS_FAIL,
    SHORT_ROWS_PAD
} ShortRows;

/* Whether CSV guards text that a spreadsheet would run with a leading apostrophe. */
typedef enum {
    FORMULAS_ESCAPE,
    FORMULAS_RAW
} Formulas;

/* Users' options. Text is NULL, and a number 0, where none was given. */
typedef struct {
    const char *format; /* NULL is json */
    const char *file_name;
    bool partitions;     /* its folders give fields */
    bool stream;         /* the input is only a piece of something longer */
    int64_t line_offset; /* from a line of that piece to its line in the whole */
    const char *encoding;
    const char *data_path;
    const char *delete_field;
    const char *event_fields;
    const char *unavailable_value;
    const char *delimiter;
    const char *quote;
    int64_t header_line;
    int64_t skip_footer; /* -1 if the last rows are records, whatever they look like */
    ShortRows short_rows;
    const char *columns;
    const char *null;
    EmptyCell empty;
    Formulas formulas;
    const char *sheet;
    const char *pattern;
    const char *patterns;
    const char *pattern_definitions; /* no option: what that file held when it was read */
    const char *record_element;
} InputOptions;

/* Each number may be NO_LIMIT. Exceeding one is FAULT_TOO_LARGE. */
typedef struct {
    int64_t max_body; /* once unpacked */
    int64_t max_record;
    int64_t max_depth;
    int64_t max_fields;
    SpoolSpace *spool_space; /* for what a reader keeps on disk; NULL for the system's */
} InputLimits;

/* What a cursor has learnt of its input, complete once it has given a record. */
typedef struct {
    bool may_use_decimal_comma; /* CSV with semicolons, where 1.234 may be over a thousand */
    bool is_debezium;           /* a number sent to a date is days, and to a time microseconds */
    bool strings_hold_json;     /* a string sent to a JSON column is always a document's text */
    const char *null_marks;     /* the option null, if a quoted cell may have held one of them */
    const char *notice;         /* for the reply, such as the lines above the header; or NULL */
    /* What goes before and after records' resendable text to make a file; NULL for nothing. */
    const char *prologue;
    const char *epilogue;
    /* Of DeclaredField, by a field's name or a path such as user.name; NULL without a schema. */
    GHashTable *declared_types;
} InputTraits;

typedef struct {
    int64_t bytes;           /* of the encoded form */
    Compression compression; /* with any, the records may take any amount more */
} SourceSize;

typedef struct RecordSourceOps RecordSourceOps;
typedef struct RecordCursorOps RecordCursorOps;

/* An implementation has each of these two as the first member of a struct of its own. */
typedef struct {
    const RecordSourceOps *ops;
} RecordSource;

typedef struct {
    const RecordCursorOps *ops;
    const InputTraits *traits;
    int64_t position; /* how many of the encoded bytes have been consumed */
    bool at_end;
} RecordCursor;

/* What to read, and how. A cursor borrows it all, but takes a reference to expected_fields. */
typedef struct {
    const RecordSource *source;
    const InputOptions *options;
    const InputLimits *limits;
    /* Folded names (field_name_fold) by which a header is recognised; NULL if none are known. */
    GHashTable *expected_fields;
    /* Of FieldPath: what to keep of the envelope. One that does not climb may be at any level. */
    const GPtrArray *outer_paths;
    bool takes_any_field; /* so a header need name none of the expected fields */
} Input;

/* Each is described at the function that calls it. */
struct RecordSourceOps {
    SourceSize (*size)(const RecordSource *source);
    ssize_t (*read_bytes)(const RecordSource *source, int64_t offset, char *buffer, size_t size,
                          Fault **fault);
    RecordCursor *(*open)(const Input *input, Fault **fault);
    /* Only a part has these two. */
    const char *(*digest)(const RecordSource *source);
    RecordCursor *(*open_examples)(const RecordSource *source, Fault **fault);
};

struct RecordCursorOps {
    bool (*read)(RecordCursor *cursor, Chunk *chunk, size_t max_bytes, Fault **fault);
    void (*append_resendable)(const RecordCursor *cursor, const Record *record, GString *text);
    void (*close)(RecordCursor *cursor);
};

static inline SourceSize source_size(const RecordSource *source)
{
    return source->ops->size(source);
}

/*
 * The encoded form is what a sender puts on the wire, and what a digest covers. Fills `buffer`
 * unless the bytes end first. Returns the count, or -1.
 */
static inline ssize_t source_read_bytes(const RecordSource *source, int64_t offset, char *buffer,
                                        size_t size, Fault **fault)
{
    return source->ops->read_bytes(source, offset, buffer, size, fault);
}

/* The cursor is for one thread at a time. Cheap, since every small request opens one. */
static inline RecordCursor *source_open(const Input *input, Fault **fault)
{
    return input->source->ops->open(input, fault);
}

/* Whether it is some of a body's records, which have been through any script: see part/part.h. */
static inline bool source_is_part(const RecordSource *source)
{
    return source->ops->digest != NULL;
}

/* What stands for a part's bytes in a ledger. It covers the whole body. */
static inline const char *source_part_digest(const RecordSource *source)
{
    return source->ops->digest(source);
}

/* For a part: those of the whole body's records that show how it spells dates and numbers. */
static inline RecordCursor *source_open_examples(const RecordSource *source, Fault **fault)
{
    return source->ops->open_examples(source, fault);
}

/*
 * Adds records until the chunk holds about `max_bytes`, one was slow, or the input ends. A bad
 * record that can be stepped over is added with its fault. Input that cannot be read further fails,
 * with the line, and leaves the records before that point in the chunk. For a `max_bytes` of 0, a
 * reader adds one record or none.
 */
static inline bool record_cursor_read(RecordCursor *cursor, Chunk *chunk, size_t max_bytes,
                                      Fault **fault)
{
    return cursor->ops->read(cursor, chunk, max_bytes, fault);
}

/*
 * Appends text, with its line end, that the same options would read as this record again. Safe
 * beside a record_cursor_read on another thread, as are the traits.
 */
static inline void record_cursor_append_resendable(const RecordCursor *cursor, const Record *record,
                                                   GString *text)
{
    cursor->ops->append_resendable(cursor, record, text);
}

static inline void record_cursor_close(RecordCursor *cursor)
{
    cursor->ops->close(cursor);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RecordCursor, record_cursor_close)
