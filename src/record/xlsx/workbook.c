#include "src/record/xlsx/workbook.h"

#include "src/record/xlsx/escape.h"
#include "src/record/xlsx/part.h"

enum {
    ENTRY_OVERHEAD = 64 /* about what a sheet or a relationship takes besides its text */
};

typedef struct {
    Package *package;
    Workbook *workbook;
    char *folder;            /* of the part whose relationships are being read, from the root */
    const char *main_part;   /* or NULL */
    GHashTable *sheet_parts; /* by the id of the relationship */
} WorkbookReader;

static const char *keep(WorkbookReader *reader, const char *text, Fault **fault)
{
    if (!package_hold(reader->package, strlen(text) + ENTRY_OVERHEAD, fault))
        return NULL;
    return arena_copy(reader->workbook->arena, span_of(text)).data;
}

/* A target is a URI, absolute or relative. Some writers escape the names in the zip as well. */
static char *resolve_target(const WorkbookReader *reader, const char *target)
{
    g_autofree char *slashed = g_strdelimit(g_strdup(target), "\\", '/');
    g_autofree char *path = g_canonicalize_filename(slashed, reader->folder);
    g_autofree char *name = g_ascii_strdown(path + strspn(path, "/"), -1);
    g_autofree char *unescaped = g_uri_unescape_string(name, NULL);
    if (unescaped && package_has(reader->package, unescaped))
        return g_steal_pointer(&unescaped);
    return g_steal_pointer(&name);
}

static bool on_relationship(void *state, const PartElement *element, Fault **fault)
{
    WorkbookReader *reader = state;
    const char *id = element_attribute(element, "Id");
    const char *type = element_attribute(element, "Type");
    const char *target = element_attribute(element, "Target");
    if (!element_is(element, "Relationship") || !id || !type || !target)
        return true;

    g_autofree char *resolved = resolve_target(reader, target);
    const char *part = keep(reader, resolved, fault);
    id = part ? keep(reader, id, fault) : NULL;
    if (!id)
        return false;
    if (g_str_has_suffix(type, "/officeDocument"))
        reader->main_part = part;
    else if (g_str_has_suffix(type, "/styles"))
        reader->workbook->styles_part = part;
    else if (g_str_has_suffix(type, "/sharedStrings"))
        reader->workbook->strings_part = part;
    else
        g_hash_table_insert(reader->sheet_parts, (char *)id,
                            g_str_has_suffix(type, "/worksheet") ? (char *)part : NULL);
    return true;
}

/* Those of the package itself are those of a part without a name. */
static bool read_relationships(WorkbookReader *reader, const char *part, Fault **fault)
{
    const char *slash = strrchr(part, '/');
    int folder_size = slash ? (int)(slash + 1 - part) : 0;
    g_autofree char *name =
        g_strdup_printf("%.*s_rels/%s.rels", folder_size, part, part + folder_size);

    g_free(reader->folder);
    reader->folder = g_strdup_printf("/%.*s", folder_size, part);
    g_hash_table_remove_all(reader->sheet_parts);
    return part_read(reader->package, name, (PartHandlers){ on_relationship, NULL, reader }, fault);
}

static bool add_sheet(WorkbookReader *reader, const PartElement *element, Fault **fault)
{
    const char *id = element_attribute(element, "id");
    const char *state = element_attribute(element, "state");
    g_autoptr(GString) name = g_string_new(element_attribute(element, "name"));
    WorkbookSheet sheet = { .is_hidden = state && !g_str_equal(state, "visible") };

    xlsx_unescape(name, 0);
    /* Excel lists old modules of macros as hidden sheets without a part. */
    if (!g_hash_table_lookup_extended(reader->sheet_parts, id ? id : "", NULL,
                                      (void **)&sheet.part) &&
        !sheet.is_hidden)
        return fail_for_damage(fault, "it does not say where the sheet %s is", QUOTED(name->str));
    sheet.name = keep(reader, name->str, fault);
    g_array_append_val(reader->workbook->sheets, sheet);
    return sheet.name;
}

static bool refuse_other_document(Fault **fault)
{
    return fault_set(fault, FAULT_BAD_INPUT, "the input is an office document, but not a workbook");
}

/*
 * Libraries that cannot calculate ask for that to be done on opening. Excel may ask too, so this
 * also looks for their marks: a calculation that is not complete, or the id that XlsxWriter gives.
 */
static bool was_never_calculated(const PartElement *properties)
{
    return element_flag(properties, "fullCalcOnLoad") &&
           (g_strcmp0(element_attribute(properties, "calcCompleted"), "0") == 0 ||
            g_strcmp0(element_attribute(properties, "calcId"), "124519") == 0);
}

static bool on_workbook_element(void *state, const PartElement *element, Fault **fault)
{
    WorkbookReader *reader = state;

    if (element->depth == 1)
        return element_is(element, "workbook") || refuse_other_document(fault);
    if (element_is(element, "sheet"))
        return add_sheet(reader, element, fault);
    if (element_is(element, "workbookPr"))
        reader->workbook->counts_from_1904 = element_flag(element, "date1904");
    else if (element_is(element, "calcPr"))
        reader->workbook->has_placeholder_results = was_never_calculated(element);
    else if (!element_is(element, "sheets"))
        part_skip_element(element->part);
    return true;
}

static bool read_parts(WorkbookReader *reader, Fault **fault)
{
    if (!read_relationships(reader, "", fault))
        return false;
    const char *main_part = reader->main_part;
    if (!main_part)
        return refuse_other_document(fault);
    return read_relationships(reader, main_part, fault) &&
           part_read(reader->package, main_part,
                     (PartHandlers){ on_workbook_element, NULL, reader }, fault);
}

Workbook *workbook_read(Package *package, Fault **fault)
{
    g_autoptr(Workbook) workbook = g_new0(Workbook, 1);
    workbook->arena = arena_new();
    workbook->sheets = g_array_new(false, false, sizeof(WorkbookSheet));

    g_autoptr(GHashTable) sheet_parts = g_hash_table_new(g_str_hash, g_str_equal);
    WorkbookReader reader = { package, workbook, .sheet_parts = sheet_parts };
    bool was_read = read_parts(&reader, fault);
    g_free(reader.folder);
    return was_read ? g_steal_pointer(&workbook) : NULL;
}

void workbook_free(Workbook *workbook)
{
    g_array_unref(workbook->sheets);
    arena_free(workbook->arena);
    g_free(workbook);
}
