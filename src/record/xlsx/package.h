/* A workbook's zip, whose files are called parts. It counts what reading them unpacks and holds. */
#pragma once

#include "src/record/format.h"

typedef struct Package Package;

/* Refuses, by name, other kinds of spreadsheet file. */
Package *package_open(const ReaderContext *context, Fault **fault);
void package_free(Package *package);

const InputLimits *package_limits(const Package *package);

/* Parts are named in lower case, without a leading slash. */
bool package_has(const Package *package, const char *name);

/* Moves to the start of a part. That is quickest in the order of package_part_order. */
bool package_seek(Package *package, const char *name, Fault **fault);
guint package_part_order(const Package *package, const char *name);

/* Fills `buffer` unless the part ends first. Returns the count, or -1. */
ssize_t package_read(Package *package, char *buffer, size_t size, Fault **fault);

/* How far into the source it has read. */
int64_t package_position(const Package *package);

/* Counts bytes against max_body, for text that the workbook stores once and uses again. */
bool package_count_unpacked(Package *package, size_t size, Fault **fault);

/* Counts memory that is held until the end, and memory that is in use for the moment. */
bool package_hold(Package *package, size_t size, Fault **fault);
bool package_reserve(const Package *package, size_t size, Fault **fault);

/* Fails with FAULT_BAD_INPUT. */
bool fail_for_damage(Fault **fault, const char *format, ...) G_GNUC_PRINTF(2, 3);
