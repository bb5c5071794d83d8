/* Reads the files of a zip archive by libarchive, which is given no filter and so runs no program.
 */
#pragma once

#include "src/record/source.h"

typedef struct ZipReader ZipReader;

/* The archive is the source's own bytes. Borrows the source. */
ZipReader *zip_reader_new(const RecordSource *source, Fault **fault);
void zip_reader_free(ZipReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZipReader, zip_reader_free)

/*
 * Moves to the next file, passing over folders and what macOS adds. `*name` is UTF-8, lasts until
 * the next call, and is NULL after the last file.
 */
bool zip_reader_next(ZipReader *reader, const char **name, Fault **fault);

/*
 * Fills `buffer` from that file unless it ends first, which is when its CRC is checked. Returns the
 * count, or -1. The caller limits the total.
 */
ssize_t zip_reader_read(ZipReader *reader, char *buffer, size_t size, Fault **fault);

/* How far into the source it has read. */
int64_t zip_reader_position(const ZipReader *reader);

/* The names that zip_reader_next gives. */
GStrv zip_list(const RecordSource *source, Fault **fault);

/* Whether those are the parts of an office document, such as a workbook. */
bool zip_is_document(char *const *names);

/* Fails, and says what there is, unless those are the names of exactly one file. */
bool zip_check_one_file(char *const *names, Fault **fault);
