/* JSON in which one object holds a whole table, as pandas and many APIs write it. */
#pragma once

#include "src/core/json_scan.h"
#include "src/record/source.h"

/* Fails with FAULT_BAD_INPUT if the object is a DataFrame, in a form that has no records. */
bool json_check_not_dataframe(const JsonMembers *members, Fault **fault);

/* An array of objects inside a record, which may be the records that were meant. */
typedef struct {
    char *pointer;   /* a value for data_path, for the caller to free; NULL if there is none */
    bool is_certain; /* it stands alone, or has a name that APIs give to their results */
} WrappedRecords;

/* Finds nothing unless the record is JSON that the options take whole. */
WrappedRecords json_find_wrapped_records(const Record *record, const InputOptions *options);
