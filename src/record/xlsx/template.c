#include "src/record/xlsx/template.h"

#include "src/record/xlsx/sheet_limits.h"

#define PACKAGE_SCHEMA "http://schemas.openxmlformats.org/package/2006/"
#define RELATIONSHIP_SCHEMA "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

#define OVERRIDE(part, type)                                                                       \
    "<Override PartName=\"/" part "\" ContentType=\"application/"                                  \
    "vnd.openxmlformats-officedocument.spreadsheetml." type "+xml\"/>"
#define RELATIONSHIP(id, type, target)                                                             \
    "<Relationship Id=\"" id "\" Type=\"" RELATIONSHIP_SCHEMA "/" type "\" Target=\"" target "\"/" \
    ">"

/* clang-format off */
const TemplatePart xlsx_template_parts[] = {
    { "[Content_Types].xml",
      XLSX_DECLARATION
      "<Types xmlns=\"" PACKAGE_SCHEMA "content-types\">"
      "<Default Extension=\"rels\" "
      "ContentType=\"application/vnd.openxmlformats-package.relationships+xml\"/>"
      "<Default Extension=\"xml\" ContentType=\"application/xml\"/>"
      OVERRIDE("xl/workbook.xml", "sheet.main")
      OVERRIDE(XLSX_SHEET_PART, "worksheet")
      OVERRIDE(XLSX_STYLES_PART, "styles")
      "</Types>" },
    { "_rels/.rels",
      XLSX_DECLARATION
      "<Relationships xmlns=\"" PACKAGE_SCHEMA "relationships\">"
      RELATIONSHIP("rId1", "officeDocument", "xl/workbook.xml")
      "</Relationships>" },
    { "xl/workbook.xml",
      XLSX_DECLARATION
      "<workbook " XLSX_NAMESPACE " xmlns:r=\"" RELATIONSHIP_SCHEMA "\">"
      "<bookViews><workbookView/></bookViews>"
      "<sheets><sheet name=\"Sheet1\" sheetId=\"1\" r:id=\"rId1\"/></sheets>"
      "</workbook>" },
    { "xl/_rels/workbook.xml.rels",
      XLSX_DECLARATION
      "<Relationships xmlns=\"" PACKAGE_SCHEMA "relationships\">"
      RELATIONSHIP("rId1", "worksheet", "worksheets/sheet1.xml")
      RELATIONSHIP("rId2", "styles", "styles.xml")
      "</Relationships>" },
    { NULL },
};

/* Excel asks for these two fills, and for a style named Normal. */
static const char fonts_fills_and_borders[] =
    "<fonts count=\"2\">"
    "<font><sz val=\"11\"/><name val=\"Calibri\"/></font>"
    "<font><b/><sz val=\"11\"/><name val=\"Calibri\"/></font>"
    "</fonts>"
    "<fills count=\"2\">"
    "<fill><patternFill patternType=\"none\"/></fill>"
    "<fill><patternFill patternType=\"gray125\"/></fill>"
    "</fills>"
    "<borders count=\"1\"><border><left/><right/><top/><bottom/><diagonal/></border></borders>"
    "<cellStyleXfs count=\"1\">"
    "<xf numFmtId=\"0\" fontId=\"0\" fillId=\"0\" borderId=\"0\"/>"
    "</cellStyleXfs>";
static const char named_styles[] =
    "<cellStyles count=\"1\"><cellStyle name=\"Normal\" xfId=\"0\" builtinId=\"0\"/></cellStyles>";
/* clang-format on */

#define DATE_CODE "yyyy\\-mm\\-dd"
#define TIME_CODE "hh:mm:ss"
#define UTC_CODE "\\ &quot;UTC&quot;"

static const char *const time_codes[] = {
    [STYLE_DATE] = DATE_CODE,
    [STYLE_TIME] = TIME_CODE,
    [STYLE_TIME + 1] = TIME_CODE ".000",
    [STYLE_TIMESTAMP] = DATE_CODE "\\ " TIME_CODE,
    [STYLE_TIMESTAMP + 1] = DATE_CODE "\\ " TIME_CODE ".000",
    [STYLE_INSTANT] = DATE_CODE "\\ " TIME_CODE UTC_CODE,
    [STYLE_INSTANT + 1] = DATE_CODE "\\ " TIME_CODE ".000" UTC_CODE,
};

enum {
    STYLE_COUNT = STYLE_DECIMAL + SHEET_MAX_DECIMALS + 1,
    BUILT_IN_TEXT_FORMAT = 49,
    FIRST_CUSTOM_FORMAT = 164,
};

static int format_id(int style)
{
    if (style >= STYLE_DATE)
        return FIRST_CUSTOM_FORMAT + style - STYLE_DATE;
    return style == STYLE_GENERAL ? 0 : BUILT_IN_TEXT_FORMAT;
}

static void append_formats(GString *xml)
{
    g_autoptr(GString) zeros = g_string_new("0");

    g_string_append_printf(xml, "<numFmts count=\"%d\">", STYLE_COUNT - STYLE_DATE);
    for (int style = STYLE_DATE; style < STYLE_COUNT; style++) {
        if (style > STYLE_DECIMAL)
            g_string_append(zeros, style == STYLE_DECIMAL + 1 ? ".0" : "0");
        g_string_append_printf(xml, "<numFmt numFmtId=\"%d\" formatCode=\"%s\"/>", format_id(style),
                               style < STYLE_DECIMAL ? time_codes[style] : zeros->str);
    }
    g_string_append(xml, "</numFmts>");
}

void xlsx_template_append_styles(GString *xml)
{
    g_string_append(xml, XLSX_DECLARATION "<styleSheet " XLSX_NAMESPACE ">");
    append_formats(xml);
    g_string_append(xml, fonts_fills_and_borders);
    g_string_append_printf(xml, "<cellXfs count=\"%d\">", STYLE_COUNT);
    for (int style = 0; style < STYLE_COUNT; style++)
        g_string_append_printf(xml,
                               "<xf numFmtId=\"%d\" fontId=\"%d\" fillId=\"0\" borderId=\"0\" "
                               "xfId=\"0\" applyNumberFormat=\"1\" applyFont=\"1\"/>",
                               format_id(style), style == STYLE_HEADER);
    g_string_append_printf(xml, "</cellXfs>%s</styleSheet>", named_styles);
}
