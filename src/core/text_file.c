#include "src/core/text_file.h"

#include <errno.h>

char *read_text_file(const char *path, Fault **fault)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = NULL;
    gsize size;

    if (!g_file_get_contents(path, &text, &size, &error)) {
        fault_set(fault, FAULT_BAD_REQUEST, "%s", error->message);
        return NULL;
    }
    if (strlen(text) < size) {
        fault_set(fault, FAULT_BAD_REQUEST, "%s is not text in UTF-8", path);
        return NULL;
    }
    return g_strdup(text + (g_str_has_prefix(text, UTF8_BOM) ? strlen(UTF8_BOM) : 0));
}

bool fail_to_write_file(const char *path, Fault **fault)
{
    const char *cause = g_strerror(errno);
    return fault_set(fault, FAULT_BAD_REQUEST, "cannot write %s: %s", path, cause);
}
