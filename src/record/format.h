/* What each format implements. A new one takes a Format, a line here and a row in reader.c. */
#pragma once

#include "src/record/builder.h"
#include "src/record/input_limits.h"
#include "src/record/window.h"

/* What a reader shares with its format. */
typedef struct {
    Input input;
    InputWindow *window;
    RecordBuilder builder;
    bool ends_chunk;      /* return to the caller now, since this record was slow to parse */
    char delimiter;       /* between cells, once it is known */
    bool lines_end_in_cr; /* for lines_next */
    InputTraits traits;   /* the format owns their strings */
} ReaderContext;

typedef enum {
    PARSE_FAILED,
    PARSE_RECORD, /* the builder holds one, good or bad */
    PARSE_END,
} ParseResult;

typedef struct {
    const char *name;
    const char *const *content_types; /* each list ends in NULL */
    const char *const *extensions;
    const char *const *optional_fields; /* see input_optional_fields */
    bool binary;
    bool has_header;
    NestedValues nested;

    /* Optional. Fails with FAULT_BAD_REQUEST. */
    bool (*check)(const InputOptions *options, Fault **fault);
    /* Creates the state, and reads no input. Without `open` and `close`, the context is the state.
     */
    void *(*open)(ReaderContext *context);
    ParseResult (*next)(void *state, Fault **fault);
    /* Optional, if Record.source cannot be sent again as it is. Appends no line end. */
    void (*append_resendable)(const ReaderContext *context, const Record *record, GString *text);
    /* Optional, if it does not read through the window: RecordCursor.position. */
    int64_t (*position)(const void *state);
    void (*close)(void *state);
} Format;

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

extern const Format avro_format;
extern const Format csv_format;
extern const Format debezium_format;
extern const Format grok_format;
extern const Format json_format;
extern const Format lines_format;
extern const Format parquet_format;
extern const Format psv_format;
extern const Format regex_format;
extern const Format syslog_format;
extern const Format text_format;
extern const Format tsv_format;
extern const Format xlsx_format;
extern const Format xml_format;

/* No option names it: it stands in for a binary format that is given a data_path. */
extern const Format inner_records_format;

/* For formats of lines: begins a record with the next line that is not blank, without its end. */
ParseResult lines_next(ReaderContext *context, Fault **fault);
