#include "src/cli/cmd/statement.h"

#include "src/cli/input_file.h"
#include "src/core/json.h"

const Option statement_flags[] = {
    { "arg", OPTION_TEXT,
      .help = "the value of the next ?, or of $1, $2 and so on; may be repeated",
      .placeholder = "VALUE" },
    { NULL },
};

/* JSON has no way to spell other bytes. */
static bool check_utf8(const Arguments *arguments, const char *operand, Fault **fault)
{
    g_autoptr(GPtrArray) values = arguments_values(arguments, "arg");
    for (guint i = 0; i < values->len; i++) {
        if (!g_utf8_validate(values->pdata[i], -1, NULL))
            return fault_set(fault, FAULT_BAD_REQUEST, "argument %u is not UTF-8 text", i + 1);
    }
    return g_utf8_validate(operand, -1, NULL) ||
           fault_set(fault, FAULT_BAD_REQUEST, "the statement is not UTF-8 text");
}

char *statement_text(const Arguments *arguments, Fault **fault)
{
    const char *operand = arguments_operand(arguments, 1);
    if (!check_utf8(arguments, operand, fault))
        return NULL;
    if (!strchr(operand, ' ') && strchr(operand, '.') &&
        g_file_test(operand, G_FILE_TEST_IS_REGULAR)) {
        fault_set(fault, FAULT_BAD_REQUEST, "%s is a file, not a statement", operand);
        fault_hint(fault, "to read the statement from it, write - < %s", operand);
        return NULL;
    }
    if (!g_str_equal(operand, "-"))
        return g_strdup(operand);

    g_autoptr(InputFile) input = input_file_new(operand, fault);
    if (!input)
        return NULL;
    int64_t size = source_size(input_file_source(input)).bytes;
    g_autofree char *text = g_malloc0((size_t)size + 1);
    if (source_read_bytes(input_file_source(input), 0, text, (size_t)size, fault) < 0)
        return NULL;
    if (g_utf8_validate(text, size, NULL))
        return g_strdup(text + (g_str_has_prefix(text, UTF8_BOM) ? strlen(UTF8_BOM) : 0));
    fault_set(fault, FAULT_BAD_REQUEST, "the statement is not UTF-8 text");
    return NULL;
}

char *statement_encode(SessionRequest *request, const Arguments *arguments, const char *sql)
{
    g_autoptr(GPtrArray) values = arguments_values(arguments, "arg");
    request->statement_is_json = values->len > 0;
    if (!request->statement_is_json)
        return g_strdup(sql);

    GString *json = g_string_new("{");
    json_add_text(json, "sql", sql);
    json_add_texts(json, "args", values);
    return g_string_free(g_string_append_c(json, '}'), false);
}
