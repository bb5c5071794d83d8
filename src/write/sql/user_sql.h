/* SQL that users give among a request's options and records. */
#pragma once

#include "src/write/sql/template.h"

/*
 * Refuses SQL that is empty, or that would commit or roll back the records around it. `origin` is
 * the option or field that it came from.
 */
Template *user_sql_parse(const Dialect *dialect, const char *origin, Span sql, TemplateKind kind,
                         Fault **fault);
