/*
 * A row as a line of text that no setting of the server can misread. Hive's own VALUES splits a row
 * at a line break, and parses slowly. line_sql.h turns such lines back into rows.
 */
#pragma once

#include "pool/driver/hive/hive.h"
#include "pool/driver/hive/nested_type.h"

/* None of these is in base64, a number or a time. */
#define LINE_END "#"
#define FIELD_END ","
#define NULL_FIELD "!"
#define ABSENT_FIELD "?"

/* A line of an upsert or a delete has two more fields: its number, and 1 if it is a delete. */
enum {
    LINE_NUMBER_DIGITS = 12
};

typedef struct {
    const Column *column;
    NestedType *nested; /* or NULL */
    bool is_partition;
    bool is_key;
    bool is_updated;  /* by some line */
    const Cell *cell; /* of the row in hand; NULL if it has none */
} LineField;

/* The lines of one transaction that have not been sent yet. */
typedef struct {
    const Hive *hive;
    Table *table;
    LineField *fields; /* one for each column */
    guint field_count;
    guint key_count; /* 0 for inserts */
    bool has_deletes;
    int64_t count; /* of all so far */
    GString *text;
    GString *nested_times; /* see nested_append_for_hive */
} HiveLines;

HiveLines *hive_lines_new(const Hive *hive, Table *table);
void hive_lines_free(HiveLines *lines);

/* FAULT_BAD_VALUE if Hive would change a value. After any failure, the lines are as they were. */
bool hive_lines_add(HiveLines *lines, const Change *change, const Cell *cells, Fault **fault);
