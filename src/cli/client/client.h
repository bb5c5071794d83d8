/* Opens the session that a command's flags and its DB operand ask for. */
#pragma once

#include "src/cli/arguments.h"
#include "src/pipeline/session.h"

#define DB_DESCRIPTION                                                                             \
    "DB is the name of one of the daemon's pools; or a URL, such as sqlite:shop.db or "            \
    "postgresql://app@db1/shop, which needs no daemon."

extern const Option client_flags[];

/* The options that requests have besides write_options. */
extern const Option connection_flags[];

/* `database` is a name or a URL; NULL for the daemon as a whole. Connects to nothing yet. */
Session *client_open(const Arguments *arguments, const char *database, Fault **fault);

/* For commands that only read: fails where client_open would lead to an empty file being made. */
Session *client_open_for_reading(const Arguments *arguments, const char *database, Fault **fault);

/* Adds the flags that were given from write_options and connection_flags. */
void client_add_options(const Arguments *arguments, OptionValues *options);
