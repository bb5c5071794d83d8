/* Pairs in one string, as `name=value&...`, percent-encoded. NULL is a form with no pairs. */
#pragma once

/* The first value of that name, or NULL. */
char *form_get(const char *form, const char *name);

/* Adds one more of that name, unless `value` is NULL. */
void form_add(char **form, const char *name, const char *value);

/* The same, in place of any that there were. */
void form_set(char **form, const char *name, const char *value);
