/* The ways in which a whole body may be compressed, and how each is named and recognised. */
#pragma once

#include "src/core/fault.h"

typedef enum {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_ZSTD,
    COMPRESSION_XZ,
    COMPRESSION_BZIP2,
    COMPRESSION_ZIP, /* of one file */
} Compression;

/* How many leading bytes settle it. Nothing compressed is shorter. */
enum {
    COMPRESSION_MAGIC_SIZE = 10
};

/* Its Content-Encoding; NULL for COMPRESSION_NONE. */
const char *compression_name(Compression compression);

/* From a Content-Encoding, which may be NULL. Fails with FAULT_BAD_REQUEST. */
bool compression_parse(const char *coding, Compression *compression, Fault **fault);

/* By the first bytes. A workbook is a zip too: see zip_list. */
Compression compression_of_bytes(Span head);

/* By the end of a file's name. */
Compression compression_of_file_name(const char *name);

/* The name without a suffix such as .gz. */
char *compression_strip_suffix(const char *name);
