#include "src/record/xlsx/styles.h"

#include "src/record/xlsx/part.h"

enum {
    CUSTOM_FORMAT_SIZE = 64 /* about what one takes in a table */
};

typedef struct {
    Package *package;
    GHashTable *custom_formats; /* by id */
    GArray *format_ids;         /* by style */
} StylesReader;

static bool add_custom_format(StylesReader *reader, const PartElement *element, Fault **fault)
{
    const char *code = element_attribute(element, "formatCode");
    guint id;
    if (!code || !parse_index(element_attribute(element, "numFmtId"), &id))
        return fail_for_damage(fault, "a number format lacks its code or its id");
    NumberFormat format = number_format_parse(code);
    g_hash_table_insert(reader->custom_formats, GUINT_TO_POINTER(id),
                        g_memdup2(&format, sizeof format));
    return package_hold(reader->package, CUSTOM_FORMAT_SIZE, fault);
}

static bool add_style(StylesReader *reader, const PartElement *element, Fault **fault)
{
    guint id;
    if (!parse_index(element_attribute(element, "numFmtId"), &id))
        id = 0;
    g_array_append_val(reader->format_ids, id);
    return package_hold(reader->package, sizeof id + sizeof(NumberFormat), fault);
}

static bool on_styles_element(void *state, const PartElement *element, Fault **fault)
{
    if (element->depth == 2 && !element_is(element, "numFmts") && !element_is(element, "cellXfs"))
        part_skip_element(element->part);
    else if (element_is(element, "numFmt"))
        return add_custom_format(state, element, fault);
    else if (element_is(element, "xf"))
        return add_style(state, element, fault);
    else if (element_is(element, "Fallback")) /* it repeats the style that stands before it */
        part_skip_element(element->part);
    return true;
}

GArray *styles_read(Package *package, const char *part, Fault **fault)
{
    g_autoptr(GHashTable) custom_formats = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(guint));
    StylesReader reader = { package, custom_formats, ids };
    if (part &&
        !part_read(package, part, (PartHandlers){ on_styles_element, NULL, &reader }, fault))
        return NULL;

    GArray *formats = g_array_sized_new(false, false, sizeof(NumberFormat), ids->len);
    for (guint i = 0; i < ids->len; i++) {
        guint id = g_array_index(ids, guint, i);
        const NumberFormat *custom = g_hash_table_lookup(custom_formats, GUINT_TO_POINTER(id));
        NumberFormat format = custom ? *custom : number_format_built_in(id);
        g_array_append_val(formats, format);
    }
    return formats;
}
