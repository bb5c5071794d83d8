/* An open log file, or a rotated one, which may be compressed. Offsets count unpacked bytes. */
#pragma once

#include "src/core/fault.h"

/* Times are nanoseconds since 1970. */
typedef struct {
    int64_t inode;
    int64_t born; /* tells a reused inode apart; 0 where the file system does not say */
} FileIdentity;

typedef struct {
    FileIdentity identity;
    int64_t size; /* on disk */
    int64_t modified;
    bool is_regular;
    bool is_deleted;
} FileStatus;

#define NANOSECONDS(time_span) ((int64_t)(time_span)*1000)

static inline bool file_identity_equal(FileIdentity a, FileIdentity b)
{
    return a.inode == b.inode && a.born == b.born;
}

/* False, with errno, if it cannot be had. */
bool file_status_read(const char *path, FileStatus *status);

/* Whether nothing has been written to it for that long. */
bool file_status_is_quiet(const FileStatus *status, GTimeSpan span);

typedef struct LogFile LogFile;

/* Reference-counted. */
LogFile *log_file_open(const char *path, Fault **fault);
LogFile *log_file_ref(LogFile *file);
void log_file_unref(LogFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogFile, log_file_unref)

/* As of the opening, or of the last refresh. */
const FileStatus *log_file_status(const LogFile *file);
void log_file_refresh(LogFile *file);

/* Where it was last seen. */
const char *log_file_path(const LogFile *file);
void log_file_set_path(LogFile *file, const char *path);

bool log_file_is_compressed(const LogFile *file);

/*
 * Appends `size` bytes, or as many as there are. To read past its first few kilobytes, or to learn
 * its size, a compressed file is unpacked into a temporary one, which stays until it is dropped.
 */
bool log_file_read(LogFile *file, int64_t offset, size_t size, GString *bytes, Fault **fault);
bool log_file_measure(LogFile *file, int64_t *size, Fault **fault);
void log_file_drop_unpacked(LogFile *file);

/* Whether the other file starts with all of this one, as far as its two ends show. */
bool log_file_is_start_of(LogFile *file, LogFile *other, bool *is_start, Fault **fault);
