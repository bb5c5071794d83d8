/* A column's type, from ODBC's code for it and the engine's name for it. */
#pragma once

#include "pool/driver/odbc/odbc.h"

typedef struct {
    SQLSMALLINT code;
    const char *name;
    int64_t size;
    int digits;
    guint code_page;
} TypeFacts;

void odbc_make_type(const Profile *profile, const TypeFacts *facts, Type *type);
