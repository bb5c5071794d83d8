#include "src/record/xlsx/sheet_choice.h"

#include "src/record/xlsx/part.h"

enum {
    MOST_LISTED = 20
};

static const WorkbookSheet *sheet_at(const Workbook *workbook, guint index)
{
    return &g_array_index(workbook->sheets, WorkbookSheet, index);
}

/* Lists the sheets whose parts are in `parts`, or all of them if that is NULL. */
static char *list_sheets(const Workbook *workbook, GHashTable *parts)
{
    GString *list = g_string_new(NULL);
    guint count = 0;

    for (guint i = 0; i < workbook->sheets->len; i++) {
        const WorkbookSheet *sheet = sheet_at(workbook, i);
        if (parts && !(sheet->part && g_hash_table_contains(parts, sheet->part)))
            continue;
        if (++count <= MOST_LISTED)
            g_string_append_printf(list, "%s%s%s", count > 1 ? ", " : "", QUOTED(sheet->name),
                                   sheet->is_hidden ? " (hidden)" : "");
    }
    if (count > MOST_LISTED)
        g_string_append_printf(list, " and %u more", count - MOST_LISTED);
    return g_string_free(list, false);
}

/* No two sheets' names differ only in case. */
static const WorkbookSheet *find_by_name(const Workbook *workbook, const char *wanted)
{
    g_autofree char *folded = g_utf8_casefold(wanted, -1);
    for (guint i = 0; i < workbook->sheets->len; i++) {
        g_autofree char *name = g_utf8_casefold(sheet_at(workbook, i)->name, -1);
        if (g_str_equal(name, folded))
            return sheet_at(workbook, i);
    }
    return NULL;
}

static const WorkbookSheet *find_by_number(const Workbook *workbook, const char *wanted)
{
    guint number;
    if (!parse_index(wanted, &number))
        return NULL;
    for (guint i = 0, visible = 0; i < workbook->sheets->len; i++) {
        if (!sheet_at(workbook, i)->is_hidden && ++visible == number)
            return sheet_at(workbook, i);
    }
    return NULL;
}

static const WorkbookSheet *find_wanted(const Workbook *workbook, const char *wanted, Fault **fault)
{
    const WorkbookSheet *sheet = find_by_name(workbook, wanted);
    if (!sheet)
        sheet = find_by_number(workbook, wanted);
    if (sheet && sheet->part)
        return sheet;

    if (sheet)
        fault_set(fault, FAULT_BAD_INPUT, "the sheet %s is a chart or a dialog, and has no cells",
                  QUOTED(sheet->name));
    else
        fault_set(fault, FAULT_BAD_INPUT, "the workbook has no sheet %s", QUOTED(wanted));
    g_autofree char *list = list_sheets(workbook, NULL);
    fault_hint(fault, "its sheets are: %s", list);
    return NULL;
}

static bool stop_at_value(void *state, const PartElement *element, Fault **fault G_GNUC_UNUSED)
{
    bool *has_data = state;
    if (element->depth == 2 && !element_is(element, "sheetData")) {
        part_skip_element(element->part);
    } else if (element_is(element, "v") || element_is(element, "is") || element_is(element, "f")) {
        *has_data = true;
        part_pause(element->part);
    }
    return true;
}

static int compare_part_order(const void *a, const void *b, void *package)
{
    return (int)package_part_order(package, a) - (int)package_part_order(package, b);
}

/* Adds to `found` the parts that hold data, of the hidden sheets or of the visible ones. */
static bool find_data(Package *package, const Workbook *workbook, bool is_hidden, GHashTable *found,
                      Fault **fault)
{
    g_autoptr(GHashTable) distinct = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < workbook->sheets->len; i++) {
        const WorkbookSheet *sheet = sheet_at(workbook, i);
        if (sheet->part && sheet->is_hidden == is_hidden)
            g_hash_table_add(distinct, (char *)sheet->part);
    }
    g_autoptr(GList) parts =
        g_list_sort_with_data(g_hash_table_get_keys(distinct), compare_part_order, package);
    for (const GList *part = parts; part; part = part->next) {
        bool has_data = false;
        if (!part_read(package, part->data, (PartHandlers){ stop_at_value, NULL, &has_data },
                       fault))
            return false;
        if (has_data)
            g_hash_table_add(found, part->data);
    }
    return true;
}

static bool check_choice_is_clear(Package *package, const Workbook *workbook, GHashTable *found,
                                  Fault **fault)
{
    if (!find_data(package, workbook, false, found, fault))
        return false;
    guint visible_count = g_hash_table_size(found);
    if (visible_count == 0 && !find_data(package, workbook, true, found, fault))
        return false;
    if (visible_count == 1 || g_hash_table_size(found) == 0)
        return true;

    g_autofree char *list = list_sheets(workbook, found);
    fault_set(fault, FAULT_BAD_INPUT, "%s sheets hold data: %s",
              visible_count > 0 ? "several" : "only hidden", list);
    return fault_hint(fault, "set sheet to the name of one");
}

const WorkbookSheet *sheet_choose(Package *package, const Workbook *workbook, const char *wanted,
                                  Fault **fault)
{
    if (wanted)
        return find_wanted(workbook, wanted, fault);

    g_autoptr(GHashTable) found = g_hash_table_new(g_str_hash, g_str_equal);
    if (!check_choice_is_clear(package, workbook, found, fault))
        return NULL;
    /* If all are empty, any will do. */
    for (guint i = 0; i < workbook->sheets->len; i++) {
        const WorkbookSheet *sheet = sheet_at(workbook, i);
        if (sheet->part &&
            (g_hash_table_size(found) == 0 || g_hash_table_contains(found, sheet->part)))
            return sheet;
    }
    fault_set(fault, FAULT_BAD_INPUT, "the workbook has no sheet of cells");
    return NULL;
}
