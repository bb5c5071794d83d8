/* The text is taken as SQL in each dialect, as a URL, and as lines of `option=value`. */
#include "pool/driver/url.h"
#include "src/value/portable.h"
#include "src/write/exec/write.h"
#include "src/write/plan/option_check.h"
#include "src/write/sql/template.h"
#include "src/write/write_request.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const Dialect dialects[] = {
    { .syntax = SYNTAX_POSTGRES, .numbered_parameter = "$" },
    { .syntax = SYNTAX_MYSQL },
    { .syntax = SYNTAX_BACKTICKS | SYNTAX_BRACKETS },
};

static void check_template(const Dialect *dialect, Span sql, TemplateKind kind)
{
    g_autoptr(Fault) fault = NULL;
    g_autoptr(Template) template = template_parse(dialect, sql, kind, &fault);

    g_assert(!template != !fault);
    for (guint i = 0; template && i < template->statements->len; i++) {
        const Statement *statement = template->statements->pdata[i];
        g_assert(*statement->sql);
        for (guint p = 0; p < statement->parameter_count; p++)
            g_assert(statement->sources[p] < template->fields->len + template->argument_count);
    }
}

static void check_url(const char *text)
{
    g_autoptr(Fault) fault = NULL;
    g_autoptr(Url) url = url_parse(text, &fault);

    g_assert(!url != !fault);
    if (url) {
        g_free(url_display(url));
        g_free(url_server(url));
    }
}

static void check_options(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    WriteRequest request = { 0 };

    options_init(write_options, &request.options);
    for (char **line = lines; *line; line++) {
        g_autoptr(Fault) fault = NULL;
        char *value = strchr(*line, '=');
        if (!value)
            continue;
        *value++ = '\0';
        const Option *option = option_find(write_options, *line);
        if (option)
            option_set(option, &request.options, value, &fault);
    }
    g_autoptr(Fault) fault = NULL;
    option_check_request(&request, &fault);
    converter_free(converter_new(&request.options.values, NULL, NULL));
    const char *types = request.options.column_types;
    g_autoptr(Table) stated = types ? column_types_read(types, NULL) : NULL;
    g_assert(!stated || !*types || stated->columns->len > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Span bytes = { (const char *)data, size };

    for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++) {
        for (TemplateKind kind = TEMPLATE_PLAIN; kind <= TEMPLATE_ARGUMENTS; kind++)
            check_template(&dialects[i], bytes, kind);
    }
    g_autofree char *text = g_strndup(size ? bytes.data : "", size);
    check_url(text);
    if (g_utf8_validate(text, -1, NULL))
        check_options(text);
    return 0;
}
