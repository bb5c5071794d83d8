/* Parses a body into records, in memory that does not grow with its size. One thread at a time. */
#pragma once

#include "src/record/source.h"

/* Without the `null` option, a CSV row of only NULLs has this in each cell, so it is not blank. */
#define CSV_NULL_IN_ROW_OF_NULLS "\\N"

/* A cursor that parses the source's bytes. Bad options are FAULT_BAD_REQUEST. */
RecordCursor *reader_open(const Input *input, Fault **fault);

/* Checks the options without a body. */
bool input_options_check(const InputOptions *options, Fault **fault);

bool input_is_binary(const InputOptions *options);

/* Whether the format has a header, and so uses Input.expected_fields. */
bool input_has_header(const InputOptions *options);

/* A lone slash is accepted for the whole value, though in JSON Pointer it is not. */
static inline bool input_has_data_path(const InputOptions *options)
{
    return options->data_path && *options->data_path && !g_str_equal(options->data_path, "/");
}

NestedValues input_nested_values(const InputOptions *options);

/* Fields that the format adds to every record, and that a table may lack; or NULL. */
const char *const *input_optional_fields(const InputOptions *options);

/* The format that a Content-Type, or a file's name (less .gz and its like), stands for; or NULL. */
const char *format_for_content_type(const char *content_type);
const char *format_for_file_name(const char *name);

/* Whether a Content-Type names this type, whatever its case and parameters. */
bool content_type_is(const char *content_type, const char *type);

/* The format that the option's value stands for, as json for ndjson or for NULL; or NULL. */
const char *format_canonical_name(const char *name);
