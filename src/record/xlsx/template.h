/* The parts of a written workbook that are the same whatever its sheet holds. */
#pragma once

#include <glib.h>

#define XLSX_DECLARATION "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n"
#define XLSX_NAMESPACE "xmlns=\"http://schemas.openxmlformats.org/spreadsheetml/2006/main\""
#define XLSX_SHEET_PART "xl/worksheets/sheet1.xml"
#define XLSX_STYLES_PART "xl/styles.xml"

typedef struct {
    const char *name;
    const char *xml;
} TemplatePart;

/* All but the styles and the sheet. The list ends with one that has no name. */
extern const TemplatePart xlsx_template_parts[];

/* Each style of a time is followed by the same with milliseconds. */
typedef enum {
    STYLE_GENERAL,
    STYLE_HEADER,
    STYLE_TEXT,
    STYLE_DATE,
    STYLE_TIME,
    STYLE_TIMESTAMP = STYLE_TIME + 2,
    STYLE_INSTANT = STYLE_TIMESTAMP + 2,
    STYLE_DECIMAL = STYLE_INSTANT + 2, /* plus the number of decimals */
} TemplateStyle;

void xlsx_template_append_styles(GString *xml);
