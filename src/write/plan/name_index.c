#include "src/write/plan/name_index.h"

#include "pool/driver/dialect_postgres.h"
#include "src/record/record.h"

enum {
    DIGEST_LENGTH = 8,
    MAX_STEM_BYTES = POSTGRES_MAX_NAME_BYTES - DIGEST_LENGTH - 1,
    LONGEST_CHARACTER = 4,
};

typedef char *FoldFunction(const char *name);

typedef struct {
    FoldFunction *fold;
    GHashTable *names; /* made on the first miss, since folding is slow and seldom needed */
} FoldedNames;

/* Each table holds a position plus one, so that an unknown name reads as zero. */
struct NameIndex {
    GHashTable *exact;
    FoldedNames caseless;
    FoldedNames loose;
    int count;
    bool has_substitutes;
};

/* At most `size` bytes of the name, and no part of a character. */
static char *cut_name(const char *name, size_t size)
{
    const char *end;
    g_utf8_validate_len(name, strnlen(name, size), &end);
    return g_strndup(name, (size_t)(end - name));
}

char *name_substitute(const char *name)
{
    g_autofree char *stem = cut_name(name, MAX_STEM_BYTES);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name, -1);

    /* MySQL's names cannot hold the longest characters. */
    char *end = stem;
    while (*end && g_utf8_next_char(end) - end < LONGEST_CHARACTER)
        end = g_utf8_next_char(end);
    *end = '\0';
    return g_strdup_printf("%s_%.*s", *stem ? stem : "column", DIGEST_LENGTH, digest);
}

static bool may_be_substitute(const char *name)
{
    const char *last = strrchr(name, '_');
    return last && strspn(last + 1, "0123456789abcdef") == DIGEST_LENGTH;
}

static int look_up(GHashTable *table, const char *name)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(table, name)) - 1;
}

static void add_folded(void *name, void *entry, void *data)
{
    const FoldedNames *folded = data;
    if (!folded->names)
        return;
    char *key = folded->fold(name);
    bool taken = g_hash_table_contains(folded->names, key);
    g_hash_table_insert(folded->names, key, taken ? GINT_TO_POINTER(NAME_AMBIGUOUS + 1) : entry);
}

NameIndex *name_index_new(void)
{
    NameIndex *index = g_new0(NameIndex, 1);
    index->exact = g_hash_table_new(g_str_hash, g_str_equal);
    index->caseless.fold = field_name_fold_case;
    index->loose.fold = field_name_fold;
    return index;
}

void name_index_free(NameIndex *index)
{
    g_hash_table_unref(index->exact);
    g_clear_pointer(&index->caseless.names, g_hash_table_unref);
    g_clear_pointer(&index->loose.names, g_hash_table_unref);
    g_free(index);
}

void name_index_add(NameIndex *index, const char *name)
{
    index->count++;
    index->has_substitutes |= may_be_substitute(name);
    add_folded((char *)name, GINT_TO_POINTER(index->count), &index->caseless);
    add_folded((char *)name, GINT_TO_POINTER(index->count), &index->loose);
    g_hash_table_insert(index->exact, (char *)name, GINT_TO_POINTER(index->count));
}

int name_index_find_exact(const NameIndex *index, const char *name)
{
    int position = look_up(index->exact, name);
    if (position == NAME_UNKNOWN && index->has_substitutes) {
        g_autofree char *substitute = name_substitute(name);
        position = look_up(index->exact, substitute);
    }
    if (position == NAME_UNKNOWN && strlen(name) > POSTGRES_MAX_NAME_BYTES) {
        g_autofree char *cut = cut_name(name, POSTGRES_MAX_NAME_BYTES);
        position = look_up(index->exact, cut);
    }
    return position;
}

static int find_folded(const NameIndex *index, FoldedNames *folded, const char *name)
{
    if (!folded->names) {
        folded->names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_hash_table_foreach(index->exact, add_folded, folded);
    }
    g_autofree char *key = folded->fold(name);
    int position = *key ? look_up(folded->names, key) : NAME_UNKNOWN;
    if (position != NAME_UNKNOWN || strlen(name) <= POSTGRES_MAX_NAME_BYTES)
        return position;
    g_autofree char *cut = cut_name(name, POSTGRES_MAX_NAME_BYTES);
    return find_folded(index, folded, cut);
}

int name_index_find(NameIndex *index, const char *name)
{
    int position = name_index_find_exact(index, name);
    return position == NAME_UNKNOWN ? find_folded(index, &index->caseless, name) : position;
}

int name_index_find_loosely(NameIndex *index, const char *name)
{
    int position = name_index_find(index, name);
    return position == NAME_UNKNOWN ? find_folded(index, &index->loose, name) : position;
}
