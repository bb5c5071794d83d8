#include "src/record/compression/zip.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>

#include "src/core/option.h"

enum {
    BLOCK_SIZE = 64 * 1024,
    /* libarchive holds the whole list of files in memory, at a few times this size. */
    MAX_DIRECTORY_SIZE = 2 * 1024 * 1024,
};

struct ZipReader {
    const RecordSource *source;
    struct archive *archive;
    struct archive_entry *entry;
    char *name;
    locale_t utf8;     /* libarchive converts names to the thread's locale */
    int64_t offset;    /* of the next block */
    int64_t allowance; /* what a header may still read; NO_LIMIT within a file */
    Fault *fault;      /* from a callback */
    char block[BLOCK_SIZE];
};

static la_ssize_t read_block(struct archive *archive G_GNUC_UNUSED, void *data, const void **block)
{
    ZipReader *reader = data;
    if (reader->allowance == 0) {
        fault_set(&reader->fault, FAULT_TOO_LARGE, "the zip's list of files is over %d bytes long",
                  MAX_DIRECTORY_SIZE);
        return ARCHIVE_FATAL;
    }
    ssize_t count = source_read_bytes(reader->source, reader->offset, reader->block,
                                      sizeof reader->block, &reader->fault);
    if (count < 0)
        return ARCHIVE_FATAL;
    reader->offset += count;
    if (reader->allowance != NO_LIMIT)
        reader->allowance = MAX(reader->allowance - count, 0);
    *block = reader->block;
    return count;
}

static la_int64_t seek(struct archive *archive G_GNUC_UNUSED, void *data, la_int64_t distance,
                       int whence)
{
    ZipReader *reader = data;
    int64_t size = source_size(reader->source).bytes;
    int64_t base = whence == SEEK_END ? size : whence == SEEK_CUR ? reader->offset : 0;
    if (distance < -base || distance > size - base)
        return ARCHIVE_FATAL;
    reader->offset = base + distance;
    return reader->offset;
}

static la_int64_t skip(struct archive *archive G_GNUC_UNUSED, void *data, la_int64_t distance)
{
    ZipReader *reader = data;
    distance = MIN(distance, source_size(reader->source).bytes - reader->offset);
    reader->offset += distance;
    return distance;
}

static bool fail_in_archive(ZipReader *reader, Fault **fault)
{
    if (reader->fault)
        return fault_pass(fault, g_steal_pointer(&reader->fault));
    const char *message = archive_error_string(reader->archive);
    g_autofree char *cause = g_utf8_make_valid(message ? message : "damaged data", -1);
    return fault_set(fault, FAULT_BAD_INPUT, "the input is not valid zip: %s", g_strchomp(cause));
}

static bool fail_for_no_file(Fault **fault)
{
    return fault_set(fault, FAULT_BAD_INPUT, "the zip holds no file");
}

static uint64_t little_endian(const char *bytes, int size)
{
    uint64_t number = 0;
    while (size-- > 0)
        number = number << 8 | (guchar)bytes[size];
    return number;
}

/*
 * The record that ends an archive says where it lies itself. libarchive does not compare that, and
 * so reads only one of two archives that were joined.
 */
static bool check_end_record(ZipReader *reader, Fault **fault)
{
    enum {
        END_SIZE = 22,
        END_DIRECTORY_SIZE = 12,
        END_DIRECTORY_OFFSET = 16,
        LOCATOR_SIZE = 20,
        LOCATOR_END64_OFFSET = 8,
        END64_SIZE = 56,
    };
    int64_t start = MAX(source_size(reader->source).bytes - BLOCK_SIZE, 0);
    ssize_t at = source_read_bytes(reader->source, start, reader->block, BLOCK_SIZE, fault);
    if (at < 0)
        return false;
    for (at -= END_SIZE; at >= 0 && memcmp(reader->block + at, "PK\5\6", 4) != 0;)
        at--;
    if (at < 0)
        return fault_set(fault, FAULT_BAD_INPUT, "the zip data is cut short");

    if (start + at == 0)
        return fail_for_no_file(fault);

    const char *end = reader->block + at;
    bool is_zip64 = at >= LOCATOR_SIZE && memcmp(end - LOCATOR_SIZE, "PK\6\7", 4) == 0;
    uint64_t stated = is_zip64 ? little_endian(end - LOCATOR_SIZE + LOCATOR_END64_OFFSET, 8) +
                                     END64_SIZE + LOCATOR_SIZE
                               : little_endian(end + END_DIRECTORY_OFFSET, 4) +
                                     little_endian(end + END_DIRECTORY_SIZE, 4);
    return stated == (uint64_t)(start + at) ||
           fault_set(fault, FAULT_BAD_INPUT,
                     "the input is not valid zip: it is damaged, or several were joined");
}

ZipReader *zip_reader_new(const RecordSource *source, Fault **fault)
{
    g_autoptr(ZipReader) reader = g_new0(ZipReader, 1);
    reader->source = source;
    reader->allowance = NO_LIMIT;
    reader->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    reader->archive = archive_read_new();
    if (!reader->archive)
        g_error("out of memory for zip");
    if (!check_end_record(reader, fault))
        return NULL;

    archive_read_support_format_zip_seekable(reader->archive);
    archive_read_set_seek_callback(reader->archive, seek);
    if (archive_read_open2(reader->archive, reader, NULL, read_block, skip, NULL) == ARCHIVE_OK)
        return g_steal_pointer(&reader);
    fail_in_archive(reader, fault);
    return NULL;
}

void zip_reader_free(ZipReader *reader)
{
    archive_read_free(reader->archive);
    g_clear_pointer(&reader->utf8, freelocale);
    fault_free(reader->fault);
    g_free(reader->name);
    g_free(reader);
}

/* Leaves no name after the last entry. A warning here is about the name, or about attributes. */
static bool read_header(ZipReader *reader, Fault **fault)
{
    g_clear_pointer(&reader->name, g_free);
    locale_t before = uselocale(reader->utf8);
    reader->allowance = MAX_DIRECTORY_SIZE;
    int status = archive_read_next_header(reader->archive, &reader->entry);
    reader->allowance = NO_LIMIT;
    if (status == ARCHIVE_OK || status == ARCHIVE_WARN) {
        const char *name = archive_entry_pathname(reader->entry);
        reader->name = g_utf8_make_valid(name ? name : "", -1);
    }
    uselocale(before);
    return reader->name || status == ARCHIVE_EOF || fail_in_archive(reader, fault);
}

static bool is_passed_over(const ZipReader *reader)
{
    g_autofree char *base_name = g_path_get_basename(reader->name);
    return archive_entry_filetype(reader->entry) == AE_IFDIR ||
           g_str_has_prefix(reader->name, "__MACOSX/") || g_str_equal(base_name, ".DS_Store");
}

bool zip_reader_next(ZipReader *reader, const char **name, Fault **fault)
{
    do {
        if (!read_header(reader, fault))
            return false;
    } while (reader->name && is_passed_over(reader));
    *name = reader->name;
    return true;
}

/* Other methods may ask for any amount of memory, and libarchive would give it. */
static bool check_is_readable(const ZipReader *reader, Fault **fault)
{
    const char *method = strchrnul(archive_format_name(reader->archive), '(');
    if (archive_entry_is_encrypted(reader->entry))
        fault_set(fault, FAULT_BAD_INPUT, "%s in the zip has a password", QUOTED(reader->name));
    else if (archive_entry_filetype(reader->entry) != AE_IFREG)
        fault_set(fault, FAULT_BAD_INPUT, "%s in the zip is a link", QUOTED(reader->name));
    else if (!g_str_equal(method, "(deflation)") && !g_str_equal(method, "(uncompressed)"))
        fault_set(fault, FAULT_BAD_INPUT,
                  "%s in the zip is packed by another method %s than deflate", QUOTED(reader->name),
                  method);
    else
        return true;
    return fault_hint(fault, "unpack it first");
}

ssize_t zip_reader_read(ZipReader *reader, char *buffer, size_t size, Fault **fault)
{
    if (!check_is_readable(reader, fault))
        return -1;
    size_t filled = 0;
    while (filled < size) {
        la_ssize_t count = archive_read_data(reader->archive, buffer + filled, size - filled);
        if (count == 0)
            break;
        if (count < 0) {
            fail_in_archive(reader, fault);
            return -1;
        }
        filled += (size_t)count;
    }
    return (ssize_t)filled;
}

int64_t zip_reader_position(const ZipReader *reader)
{
    return reader->offset;
}

GStrv zip_list(const RecordSource *source, Fault **fault)
{
    g_autoptr(ZipReader) reader = zip_reader_new(source, fault);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (const char *name; reader && zip_reader_next(reader, &name, fault);) {
        if (!name)
            return g_strv_builder_end(names);
        g_strv_builder_add(names, name);
    }
    return NULL;
}

bool zip_is_document(char *const *names)
{
    const char *const *parts = (const char *const *)names;
    return g_strv_contains(parts, "[Content_Types].xml") ||
           (g_strv_contains(parts, "mimetype") && g_strv_contains(parts, "content.xml"));
}

bool zip_check_one_file(char *const *names, Fault **fault)
{
    if (!names[0])
        return fail_for_no_file(fault);
    if (!names[1])
        return true;
    if (zip_is_document(names)) {
        fault_set(fault, FAULT_BAD_INPUT, "the input is a workbook, not a zip of one file");
        return fault_hint(fault, "set format=xlsx, and send no Content-Encoding");
    }
    fault_set(fault, FAULT_BAD_INPUT, "the zip holds %u files, and not one: %s, %s%s",
              g_strv_length((GStrv)names), QUOTED(names[0]), QUOTED(names[1]),
              names[2] ? ", ..." : "");
    return fault_hint(fault, "unpack it, and give put the directory");
}
