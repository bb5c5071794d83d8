/* Records as readers produce them: named values, not yet converted to any column's type. */
#pragma once

#include "src/core/json_token.h"

typedef struct {
    const char *data; /* need not end in NUL; may be NULL only for VALUE_NULL */
    uint32_t size;
    ValueKind kind;
} Value;

static inline Value value_of(Span text, ValueKind kind)
{
    return (Value){ text.data, (uint32_t)text.size, kind };
}

static inline Span value_span(Value value)
{
    return (Span){ value.data, value.size };
}

/* What a format's objects and arrays are like. */
typedef enum {
    NESTED_NONE, /* it has none, so a null never stands for one */
    NESTED_JSON,
    NESTED_UNTYPED,    /* their strings are VALUE_UNTYPED */
    NESTED_WITH_BYTES, /* a string in them may be bytes, as base64 */
} NestedValues;

typedef struct FieldNode FieldNode;

/* The fields that a record has, in order. A chunk's records with the same fields share one. */
typedef struct {
    guint count;
    const char *const *names;      /* distinct */
    Span signature;                /* equal for equal shapes, across chunks too */
    guint position;                /* among its chunk's shapes, from 0 */
    const FieldNode *const *nodes; /* where each field came from; NULL until it has been shaped */
} Shape;

/* What options ask for of the objects around a record that was found at data_path. */
typedef struct {
    int64_t chunk_number; /* tells it from one that an earlier chunk had at the same address */
    guint count;
    Span objects[]; /* JSON or empty, for each step of data_path that is no wildcard */
} Envelope;

/* The change that a change event asks for. */
typedef enum {
    EVENT_NONE,
    EVENT_UPSERT,
    EVENT_DELETE,
    EVENT_SKIP, /* a tombstone or heartbeat: counted as skipped */
} ChangeKind;

/* Whether a field of a deleted row may be a filler that Debezium sent in place of its value. */
typedef enum {
    FILLER_NO,
    FILLER_UNKNOWN,    /* without a schema, it might be its column's default */
    FILLER_POSSIBLE,   /* it is null, a zero, or its column's default */
    FILLER_NOT_OF_ROW, /* it comes from the envelope, and is real */
} FillerRisk;

typedef struct Record {
    const Shape *shape; /* never NULL */
    const Value *values;
    int64_t number;           /* from 1 */
    int64_t line;             /* where it starts, from 1; 0 in a binary format */
    Span source;              /* its text in the input */
    const Envelope *envelope; /* NULL unless that text is at data_path, inside a larger value */
    bool is_tombstone;        /* a delete that is only a Debezium message's key */
    bool has_next_sibling;    /* a script made the next record of the same original */
    ChangeKind event;
    const Shape *unavailable;      /* the fields whose unchanged values an event lacks, or NULL */
    const FillerRisk *doubts;      /* for each field; NULL if all are real */
    const Fault *fault;            /* why it is a bad record, or NULL */
    const struct Record *original; /* what a script made it of, or NULL */
    int64_t number_in_body;        /* if `number` counts only a part's records; else 0 */
} Record;

/* The number by which its sender knows it. */
static inline int64_t record_number_in_body(const Record *record)
{
    return record->number_in_body ? record->number_in_body : record->number;
}

static inline const Record *record_as_read(const Record *record)
{
    return record->original ? record->original : record;
}

/* Records and all that they point at, which outlive their reader. One thread at a time. */
typedef struct Chunk Chunk;

Chunk *chunk_new(void);
void chunk_free(Chunk *chunk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chunk, chunk_free)
void chunk_clear(Chunk *chunk);

/* The array moves when records are added. */
const Record *chunk_records(const Chunk *chunk, size_t *count);

/* For other data that must live as long as the records. */
Arena *chunk_arena(Chunk *chunk);

/* Bytes become a base64 string. */
void value_append_json(GString *json, Value value);

/* Appends the record as a JSON object; for one that could not be read, its source as a string. */
void record_append_json(GString *json, const Record *record);

/* A name without case, underscores and spaces, in Unicode's normal form. */
char *field_name_fold_case(const char *name);

/* Also without hyphens, dots and a leading @: how fields are compared with columns. */
char *field_name_fold(const char *name);
