/* Parses an INI file into sections and settings, with their lines. A line that could be read in two
 * ways is refused, rather than cut, joined or merged. */
#pragma once

#include "src/core/fault.h"

typedef struct {
    char *name; /* in lower case */
    char *value;
    char *with_comment; /* the value and what may be a comment after it; NULL if none, or quoted */
    int line;
} IniSetting;

typedef struct {
    char *title; /* what the brackets hold */
    int line;
    GArray *settings; /* of IniSetting, in order, repeats included */
} IniSection;

/* Of IniSection. Fails with FAULT_BAD_CONFIG, naming the file and line but quoting nothing. */
GPtrArray *ini_read(const char *path, Fault **fault);

IniSection *ini_section_new(const char *title, int line);
void ini_section_free(IniSection *section);
void ini_section_add(IniSection *section, const char *name, const char *value);
