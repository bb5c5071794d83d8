/* Tells apart those of PostgreSQL's types that have a Subkind, for every driver that reaches it. */
#pragma once

#include "pool/driver/table.h"

/* Prints an amount from which the server's currency, decimal mark and scale can be read. */
#define MONEY_SAMPLE_SQL "1234567::numeric::money::text"

enum {
    MONEY_SAMPLE_DIGITS = 7
};

/*
 * `name` is as format_type() prints it, such as "interval day to second(3)". For money it is
 * followed by a space and the sample. Any other name leaves the type as it is.
 */
void postgres_set_subkind(Type *type, const char *name);
