#include "src/record/xlsx/shared_strings.h"

#include "src/record/xlsx/cached_spool.h"
#include "src/record/xlsx/part.h"

struct SharedStrings {
    Package *package;
    CachedSpool *text;
    CachedSpool *offsets; /* where each string starts, and then where the last ends */
    int64_t count;
    GString *current; /* while the part is being read */
};

static bool append_offset(SharedStrings *strings, Fault **fault)
{
    int64_t offset = cached_spool_size(strings->text);
    return cached_spool_append(strings->offsets, (Span){ (char *)&offset, sizeof offset }, fault);
}

static bool on_string_start(void *state, const PartElement *element, Fault **fault G_GNUC_UNUSED)
{
    SharedStrings *strings = state;
    if (element_is(element, "si"))
        part_capture_string(element->part, g_string_truncate(strings->current, 0));
    return true;
}

static bool on_string_end(void *state, const PartElement *element, Fault **fault)
{
    SharedStrings *strings = state;
    if (!element_is(element, "si"))
        return true;
    strings->count++;
    Span text = { strings->current->str, strings->current->len };
    return cached_spool_append(strings->text, text, fault) && append_offset(strings, fault);
}

SharedStrings *shared_strings_read(Package *package, const char *part, Fault **fault)
{
    const InputLimits *limits = package_limits(package);
    g_autoptr(GString) current = g_string_new(NULL);
    SharedStrings *strings = g_new(SharedStrings, 1);
    *strings = (SharedStrings){ package, cached_spool_new(limits_new_spool(limits)),
                                cached_spool_new(limits_new_spool(limits)), .current = current };
    PartHandlers handlers = { on_string_start, on_string_end, strings };

    /* Some programs name a table that they do not write, as they have no use for it. */
    if (!part || !package_has(package, part))
        return strings;
    if (append_offset(strings, fault) && part_read(package, part, handlers, fault))
        return strings;
    shared_strings_free(strings);
    return NULL;
}

void shared_strings_free(SharedStrings *strings)
{
    cached_spool_free(strings->text);
    cached_spool_free(strings->offsets);
    g_free(strings);
}

bool shared_strings_append(SharedStrings *strings, const char *number, GString *text, Fault **fault)
{
    guint index;
    if (!parse_index(number, &index) || index >= strings->count)
        return fail_for_damage(fault, "it lacks the shared string %s", QUOTED(number));

    int64_t bounds[2];
    if (!cached_spool_read(strings->offsets, index * (int64_t)sizeof *bounds, (char *)bounds,
                           sizeof bounds, fault))
        return false;
    size_t start = text->len;
    size_t size = (size_t)(bounds[1] - bounds[0]);
    if (!package_count_unpacked(strings->package, size, fault))
        return false;
    g_string_set_size(text, start + size);
    return cached_spool_read(strings->text, bounds[0], text->str + start, size, fault);
}
