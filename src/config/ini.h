/*
 * An INI file's sections and settings, with their lines. iniparser reads the settings, but each
 * line is scanned first, for what it would silently cut, join or merge.
 */
#pragma once

#include "src/core/fault.h"

typedef struct {
    char *name; /* in lower case */
    char *value;
    char *with_comment; /* the same with what may be a comment after it; NULL if it has none, or
                           quotes */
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
