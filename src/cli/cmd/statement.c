#include "src/cli/cmd/statement.h"

#include "src/cli/input_file.h"

const Option statement_flags[] = {
    { "arg", OPTION_TEXT, .help = "the value of the statement's next ?; may be repeated",
      .placeholder = "VALUE" },
    { NULL },
};

char *statement_text(const Arguments *arguments, Fault **fault)
{
    const char *operand = arguments_operand(arguments, 1);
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

void statement_set_arguments(SessionRequest *request, const Arguments *arguments)
{
    g_autoptr(GPtrArray) values = arguments_values(arguments, "arg");
    for (guint i = 0; i < values->len; i++) {
        g_autofree char *option = g_strdup_printf("sql.args.%u.value", i + 1);
        option_values_set(request->options, option, values->pdata[i]);
    }
}
