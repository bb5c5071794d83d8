/* Validates database names, and matches them against patterns. */
#pragma once

#include "src/core/fault.h"

enum {
    LONGEST_DATABASE_NAME = 63
};

/* In lower case, and of characters that mean nothing in a path, a URL or a connection string. */
typedef struct {
    char text[LONGEST_DATABASE_NAME + 1];
} DatabaseName;

/* Fails with FAULT_UNKNOWN_DATABASE, and never quotes what might be a URL. */
bool database_name_parse(const char *text, DatabaseName *name, Fault **fault);

/* The same, but one `*` is allowed. */
bool database_name_parse_pattern(const char *text, DatabaseName *pattern, Fault **fault);

/* For text that is known to be a name or a pattern, in lower case. */
DatabaseName database_name_of(const char *text);

bool database_name_is_pattern(const char *text);

/*
 * A name matches itself, and a pattern whose `*` can stand for a valid name, which is thus never
 * empty or `..`. That part goes to `match`, unless it is NULL.
 */
bool database_name_matches(const char *pattern, const char *name, DatabaseName *match);

/* Whether some name could match both patterns. */
bool database_patterns_overlap(const char *one, const char *other);
