/* Parses a body into records, in memory that does not grow with its size. One thread at a time. */
#pragma once

#include "src/core/spool.h"
#include "src/record/source.h"

/* Without the `null` option, a CSV row of only NULLs has this in each cell, so it is not blank. */
#define CSV_NULL_IN_ROW_OF_NULLS "\\N"

typedef enum {
    EMPTY_IS_NULL,
    EMPTY_IS_ABSENT
} EmptyCell;

/* Users' options. Text is NULL, and a number 0, where none was given. */
typedef struct {
    const char *format; /* NULL is json */
    const char *encoding;
    const char *data_path;
    const char *delete_field;
    const char *event_fields;
    const char *unavailable_value;
    const char *delimiter;
    int64_t header_line;
    const char *columns;
    const char *null;
    EmptyCell empty;
    const char *pattern;
    const char *record_element;
} InputOptions;

/* Each may be NO_LIMIT. Exceeding one is FAULT_TOO_LARGE. */
typedef struct {
    int64_t max_body; /* after gzip */
    int64_t max_record;
    int64_t max_depth;
    int64_t max_fields;
} InputLimits;

/* Borrowed for the reader's life, except expected_fields, of which it takes a reference. */
typedef struct {
    const Spool *body;
    bool gzip;
    const InputOptions *options;
    const InputLimits *limits;
    /* Folded names (field_name_fold) by which a header is recognised; NULL if none are known. */
    GHashTable *expected_fields;
} Input;

/* Bad options are FAULT_BAD_REQUEST. */
RecordCursor *reader_open(const Input *input, Fault **fault);

/* A body as a source, whose cursors are readers. It owns nothing. */
typedef struct {
    RecordSource source;
    Input input;
} BodySource;

BodySource body_source_of(Input input);

/* Checks the options without a body. */
bool input_options_check(const InputOptions *options, Fault **fault);

/* Whether the format has a header, and so uses Input.expected_fields. */
bool input_has_header(const InputOptions *options);

/* Fields that the format adds to every record, and that a table may lack; or NULL. */
const char *const *input_optional_fields(const InputOptions *options);

/* The format that a Content-Type, or a file's name (with or without .gz), stands for; or NULL. */
const char *format_for_content_type(const char *content_type);
const char *format_for_file_name(const char *name);

/* The format that the option's value stands for, as json for ndjson or for NULL; or NULL. */
const char *format_canonical_name(const char *name);
