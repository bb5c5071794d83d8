#include "src/write/sql/user_sql.h"

Template *user_sql_parse(const Dialect *dialect, const char *origin, Span sql, TemplateKind kind,
                         Fault **fault)
{
    g_autoptr(Template) template = template_parse(dialect, sql, kind, fault);
    if (!template) {
        fault_prefix(fault, "in %s: ", origin);
    } else if (template->statements->len == 0) {
        fault_set(fault, FAULT_BAD_REQUEST, "%s holds no statement", origin);
    } else if (template->ends_transaction) {
        fault_set(fault, FAULT_BAD_REQUEST, "%s may not begin or end a transaction", origin);
        fault_hint(fault, "the commit option says when records are committed");
    } else {
        return g_steal_pointer(&template);
    }
    return NULL;
}
