#include "src/record/lines/line_pattern.h"

enum {
    MAX_MESSAGE = 256,
    MAX_CACHED = 32,
};

static GMutex cache_lock;
static GHashTable *cache; /* by the syntax, the pattern and the definitions */

static void field_free(void *data)
{
    PatternField *field = data;

    g_free(field->name);
    g_array_unref(field->groups);
    g_free(field);
}

static void clear_pattern(void *data)
{
    LinePattern *pattern = data;

    pcre2_code_free(pattern->code);
    g_ptr_array_unref(pattern->fields);
}

void line_pattern_unref(LinePattern *pattern)
{
    g_atomic_rc_box_release_full(pattern, clear_pattern);
}

static pcre2_code *compile_code(PatternSyntax syntax, const char *text, Fault **fault)
{
    /* \C could split a character. */
    uint32_t flags = PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C |
                     (syntax == PATTERN_GROK ? PCRE2_DUPNAMES : 0);
    int error;
    size_t offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, flags, &error, &offset, NULL);
    if (code)
        return code;

    char message[MAX_MESSAGE];
    pcre2_get_error_message(error, (PCRE2_UCHAR *)message, sizeof message);
    /* An offset in the expansion would mean nothing to the pattern's author. */
    if (syntax == PATTERN_GROK)
        fault_set(fault, FAULT_BAD_REQUEST, "pattern is wrong: %s", message);
    else
        fault_set(fault, FAULT_BAD_REQUEST, "pattern is wrong at byte %zu: %s", offset + 1,
                  message);
    return NULL;
}

/* By number, with NULL for a group that has no name. */
static const char **list_group_names(const pcre2_code *code, uint32_t group_count)
{
    const char **names = g_new0(const char *, group_count + 1);
    uint32_t count;
    uint32_t entry_size;
    PCRE2_SPTR entry;

    pcre2_pattern_info(code, PCRE2_INFO_NAMECOUNT, &count);
    pcre2_pattern_info(code, PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
    pcre2_pattern_info(code, PCRE2_INFO_NAMETABLE, &entry);
    /* Each entry is a number of two bytes, and then the name. */
    for (; count-- > 0; entry += entry_size)
        names[entry[0] << 8 | entry[1]] = (const char *)entry + 2;
    return names;
}

static GrokCapture describe_group(const char *name, const GrokExpansion *grok)
{
    guint64 position;
    bool is_made_up = grok && g_str_has_prefix(name, GROK_GROUP_PREFIX) &&
                      g_ascii_string_to_unsigned(name + strlen(GROK_GROUP_PREFIX), 10, 0, G_MAXUINT,
                                                 &position, NULL) &&
                      position < grok->captures->len;

    return is_made_up ? g_array_index(grok->captures, GrokCapture, position)
                      : (GrokCapture){ (char *)name, CAPTURE_UNTYPED };
}

static GPtrArray *list_fields(const pcre2_code *code, const GrokExpansion *grok)
{
    GPtrArray *fields = g_ptr_array_new_with_free_func(field_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    uint32_t group_count;

    pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &group_count);
    g_autofree const char **names = list_group_names(code, group_count);
    for (uint32_t number = 1; number <= group_count; number++) {
        if (!names[number])
            continue;
        GrokCapture capture = describe_group(names[number], grok);
        PatternField *field = g_hash_table_lookup(by_name, capture.field);
        if (!field) {
            field = g_new(PatternField, 1);
            field->name = g_strdup(capture.field);
            field->groups = g_array_new(false, false, sizeof(FieldGroup));
            g_ptr_array_add(fields, field);
            g_hash_table_insert(by_name, field->name, field);
        }
        g_array_append_vals(field->groups, &(FieldGroup){ number, capture.type }, 1);
    }
    return fields;
}

static void fail_without_fields(PatternSyntax syntax, Fault **fault)
{
    if (syntax == PATTERN_GROK) {
        fault_set(fault, FAULT_BAD_REQUEST, "format=grok needs a pattern that names fields");
        fault_hint(fault, "name each after a colon, as in pattern=%%{WORD:level}: "
                          "%%{GREEDYDATA:text}");
    } else {
        fault_set(fault, FAULT_BAD_REQUEST, "format=regex needs a pattern with named groups");
        fault_hint(fault, "each group is a field, as in pattern=(?<level>\\w+): (?<text>.*); "
                          "for %%{NAME:field}, set format=grok");
    }
}

static LinePattern *compile_pattern(PatternSyntax syntax, const char *text, const char *definitions,
                                    Fault **fault)
{
    g_autoptr(GrokExpansion) grok = NULL;
    if (syntax == PATTERN_GROK && !(grok = grok_expand(text, definitions, fault)))
        return NULL;
    pcre2_code *code = compile_code(syntax, grok ? grok->regex->str : text, fault);
    if (!code)
        return NULL;

    g_autoptr(LinePattern) pattern = g_atomic_rc_box_new(LinePattern);
    *pattern = (LinePattern){ code, list_fields(code, grok) };
    if (pattern->fields->len == 0) {
        fail_without_fields(syntax, fault);
        return NULL;
    }
    /* Where the system allows no generated code, PCRE interprets the pattern, on the heap. */
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
    return g_steal_pointer(&pattern);
}

static LinePattern *cache_find(const char *key)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&cache_lock);
    LinePattern *pattern = cache ? g_hash_table_lookup(cache, key) : NULL;

    return pattern ? g_atomic_rc_box_acquire(pattern) : NULL;
}

static void cache_add(const char *key, LinePattern *pattern)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&cache_lock);

    if (!cache)
        cache = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                      (GDestroyNotify)line_pattern_unref);
    if (g_hash_table_size(cache) == MAX_CACHED)
        g_hash_table_remove_all(cache);
    g_hash_table_replace(cache, g_strdup(key), g_atomic_rc_box_acquire(pattern));
}

LinePattern *line_pattern_get(PatternSyntax syntax, const InputOptions *options, Fault **fault)
{
    const char *text = options->pattern ? options->pattern : "";
    const char *definitions = options->pattern_definitions ? options->pattern_definitions : "";
    g_autofree char *key = g_strdup_printf("%d %zu %s%s", syntax, strlen(text), text, definitions);
    LinePattern *pattern = cache_find(key);

    if (!pattern && (pattern = compile_pattern(syntax, text, definitions, fault)))
        cache_add(key, pattern);
    return pattern;
}
