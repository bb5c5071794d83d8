#include "src/record/compression/compression.h"

static const struct {
    const char *name;
    const char *suffix;
} compressions[] = {
    [COMPRESSION_GZIP] = { "gzip", ".gz" }, [COMPRESSION_ZSTD] = { "zstd", ".zst" },
    [COMPRESSION_XZ] = { "xz", ".xz" },     [COMPRESSION_BZIP2] = { "bzip2", ".bz2" },
    [COMPRESSION_ZIP] = { "zip", ".zip" },
};

/* A question mark stands for any byte. Those of bzip2 are long, since text may start with BZh. */
static const struct {
    Span pattern;
    Compression compression;
} signatures[] = {
    { { "\x1F\x8B", 2 }, COMPRESSION_GZIP },
    { { "\x28\xB5\x2F\xFD", 4 }, COMPRESSION_ZSTD },
    { { "?\x2A\x4D\x18", 4 }, COMPRESSION_ZSTD }, /* a skippable frame, as pzstd starts with */
    { { "\3757zXZ\0", 6 }, COMPRESSION_XZ },
    { { "BZh?1AY&SY", 10 }, COMPRESSION_BZIP2 },
    { { "BZh?\x17\x72\x45\x38\x50\x90", 10 }, COMPRESSION_BZIP2 }, /* of nothing */
    { { "PK\3\4", 4 }, COMPRESSION_ZIP },
    { { "PK\5\6", 4 }, COMPRESSION_ZIP }, /* of nothing */
};

const char *compression_name(Compression compression)
{
    return compressions[compression].name;
}

bool compression_parse(const char *coding, Compression *compression, Fault **fault)
{
    *compression = COMPRESSION_NONE;
    if (!coding || !*coding || g_ascii_strcasecmp(coding, "identity") == 0)
        return true;
    const char *name = g_ascii_strncasecmp(coding, "x-", 2) == 0 ? coding + 2 : coding;
    for (Compression each = COMPRESSION_GZIP; each < G_N_ELEMENTS(compressions); each++) {
        if (g_ascii_strcasecmp(name, compressions[each].name) == 0)
            *compression = each;
    }
    return *compression != COMPRESSION_NONE ||
           fault_set(fault, FAULT_BAD_REQUEST,
                     "Content-Encoding must be gzip, zstd, xz, bzip2, zip or identity, not %s",
                     QUOTED(coding));
}

static bool starts_like(Span head, Span pattern)
{
    if (head.size < pattern.size)
        return false;
    for (size_t i = 0; i < pattern.size; i++) {
        if (pattern.data[i] != '?' && pattern.data[i] != head.data[i])
            return false;
    }
    return true;
}

Compression compression_of_bytes(Span head)
{
    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++) {
        if (starts_like(head, signatures[i].pattern))
            return signatures[i].compression;
    }
    return COMPRESSION_NONE;
}

Compression compression_of_file_name(const char *name)
{
    const char *suffix = strrchr(name, '.');
    for (Compression each = COMPRESSION_GZIP; suffix && each < G_N_ELEMENTS(compressions); each++) {
        if (g_ascii_strcasecmp(suffix, compressions[each].suffix) == 0)
            return each;
    }
    return COMPRESSION_NONE;
}

char *compression_strip_suffix(const char *name)
{
    char *stem = g_strdup(name);
    if (compression_of_file_name(name) != COMPRESSION_NONE)
        *strrchr(stem, '.') = '\0';
    return stem;
}
