#include "src/record/xlsx/package.h"

#include "src/record/compression/plain_source.h"
#include "src/record/compression/zip.h"

#define SAVE_AS_HINT "save it as .xlsx, or its sheet as CSV"

enum {
    MAX_HELD = 64 * 1024 * 1024
};

typedef struct {
    guint order;      /* in the zip, from 1 */
    int64_t unpacked; /* the most that has been read of it: reading it again counts nothing */
} PackageEntry;

struct Package {
    const ReaderContext *context;
    PlainSource *plain;
    GHashTable *entries; /* by name */
    ZipReader *zip;      /* or NULL */
    guint order;         /* of the entry that the zip is at */
    PackageEntry *entry;
    int64_t offset; /* in that entry */
    int64_t unpacked;
    size_t held;
};

bool fail_for_damage(Fault **fault, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return fault_set(fault, FAULT_BAD_INPUT, "the workbook is damaged: %s", cause);
}

/* Office puts both in a compound file. An encrypted one lists this name, in UTF-16. */
static bool refuse_compound_file(const RecordSource *bytes, Fault **fault)
{
    static const char encrypted[] = "E\0n\0c\0r\0y\0p\0t\0e\0d\0P\0a\0c\0k\0a\0g\0e";
    char block[16 * 1024]; /* a whole number of sectors, which no name crosses */

    for (int64_t offset = 0; offset < source_size(bytes).bytes; offset += sizeof block) {
        ssize_t size = source_read_bytes(bytes, offset, block, sizeof block, fault);
        if (size < 0)
            return false;
        if (memmem(block, (size_t)size, encrypted, sizeof encrypted)) {
            fault_set(fault, FAULT_BAD_INPUT, "the workbook is protected by a password");
            return fault_hint(fault, "save a copy without the password");
        }
    }
    fault_set(fault, FAULT_BAD_INPUT, "the input is an .xls workbook, which cannot be read");
    return fault_hint(fault, SAVE_AS_HINT);
}

static bool check_is_zip(const RecordSource *bytes, Fault **fault)
{
    char head[sizeof "PK\3\4"] = "";
    if (source_read_bytes(bytes, 0, head, sizeof head - 1, fault) < 0)
        return false;
    if (g_str_equal(head, "\xD0\xCF\x11\xE0"))
        return refuse_compound_file(bytes, fault);
    if (g_str_equal(head, "PK\3\4"))
        return true;
    fault_set(fault, FAULT_BAD_INPUT, "the input is not a workbook");
    if (*head == '{')
        return fault_hint(fault, "if these are a workbook's saved rejects, set format=json");
    return fault_hint(fault, "if it is text under a workbook's name, set format=csv or another");
}

static bool check_is_xlsx(const Package *package, Fault **fault)
{
    if (package_has(package, "xl/workbook.bin"))
        fault_set(fault, FAULT_BAD_INPUT, "the input is an .xlsb workbook, which cannot be read");
    else if (package_has(package, "mimetype") && package_has(package, "content.xml"))
        fault_set(fault, FAULT_BAD_INPUT, "the input is an .ods workbook, which cannot be read");
    else if (!package_has(package, "_rels/.rels"))
        fault_set(fault, FAULT_BAD_INPUT, "the input is a zip, but not an .xlsx workbook");
    else
        return true;
    return fault_hint(fault, SAVE_AS_HINT);
}

static bool list_entries(Package *package, Fault **fault)
{
    g_auto(GStrv) names = zip_list(plain_source_bytes(package->plain), fault);
    for (guint i = 0; names && names[i]; i++) {
        g_strdelimit(names[i], "\\", '/');
        char *name = g_ascii_strdown(names[i] + (*names[i] == '/'), -1);
        PackageEntry *entry = g_new0(PackageEntry, 1);
        entry->order = i + 1;
        if (!g_hash_table_insert(package->entries, name, entry))
            return fail_for_damage(fault, "it has %s twice", QUOTED(names[i]));
    }
    return names;
}

Package *package_open(const ReaderContext *context, Fault **fault)
{
    Package *package = g_new0(Package, 1);
    package->context = context;
    package->entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    package->plain = plain_source_new(&context->input, fault);
    if (package->plain && check_is_zip(plain_source_bytes(package->plain), fault) &&
        list_entries(package, fault) && check_is_xlsx(package, fault))
        return package;
    package_free(package);
    return NULL;
}

void package_free(Package *package)
{
    g_clear_pointer(&package->zip, zip_reader_free);
    g_clear_pointer(&package->plain, plain_source_free);
    g_hash_table_unref(package->entries);
    g_free(package);
}

const InputLimits *package_limits(const Package *package)
{
    return package->context->input.limits;
}

bool package_has(const Package *package, const char *name)
{
    return g_hash_table_contains(package->entries, name);
}

guint package_part_order(const Package *package, const char *name)
{
    const PackageEntry *entry = g_hash_table_lookup(package->entries, name);
    return entry ? entry->order : 0;
}

bool package_seek(Package *package, const char *name, Fault **fault)
{
    package->entry = g_hash_table_lookup(package->entries, name);
    package->offset = 0;
    if (!package->entry)
        return fail_for_damage(fault, "it lacks %s", QUOTED(name));

    if (!package->zip || package->order >= package->entry->order) {
        g_clear_pointer(&package->zip, zip_reader_free);
        package->zip = zip_reader_new(plain_source_bytes(package->plain), fault);
        package->order = 0;
    }
    for (const char *passed; package->zip && package->order < package->entry->order;) {
        if (!zip_reader_next(package->zip, &passed, fault))
            return false;
        package->order++;
    }
    return package->zip;
}

ssize_t package_read(Package *package, char *buffer, size_t size, Fault **fault)
{
    ssize_t count = zip_reader_read(package->zip, buffer, size, fault);
    if (count < 0)
        return -1;
    package->offset += count;
    int64_t unseen = MAX(package->offset - package->entry->unpacked, 0);
    package->entry->unpacked += unseen;
    return package_count_unpacked(package, (size_t)unseen, fault) ? count : -1;
}

int64_t package_position(const Package *package)
{
    int64_t packed_size = source_size(package->context->input.source).bytes;
    return package->zip ? MIN(zip_reader_position(package->zip), packed_size) : 0;
}

bool package_count_unpacked(Package *package, size_t size, Fault **fault)
{
    package->unpacked += (int64_t)size;
    return check_body_size(package->unpacked, package_limits(package), fault);
}

bool package_hold(Package *package, size_t size, Fault **fault)
{
    package->held += size;
    if (package->held <= MAX_HELD)
        return package_reserve(package, 0, fault);
    fault_set(fault, FAULT_TOO_LARGE, "the workbook has too many sheets, styles or merged cells");
    return fault_hint(fault, "save the sheet as CSV");
}

bool package_reserve(const Package *package, size_t size, Fault **fault)
{
    return window_reserve(package->context->window, package->held + size, fault);
}
