/*
 * Parses the XML of one part, within the limits. Names come without their prefixes and namespaces
 * are not looked at, so the strict and the transitional schemas read alike.
 */
#pragma once

#include "src/record/xlsx/package.h"

typedef struct Part Part;

typedef struct {
    Part *part;
    const char *name;
    int depth;               /* the root's is 1 */
    const char **attributes; /* names and values in turn; NULL at the element's end */
} PartElement;

typedef bool ElementHandler(void *state, const PartElement *element, Fault **fault);

typedef struct {
    ElementHandler *on_start;
    ElementHandler *on_end; /* optional */
    void *state;
} PartHandlers;

/* A package has one part open at a time. */
Part *part_open(Package *package, const char *name, PartHandlers handlers, Fault **fault);
void part_free(Part *part);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Part, part_free)

/* Parses until a handler pauses it, or to the end. */
bool part_parse(Part *part, Fault **fault);

/* Opens, parses and frees a part. */
bool part_read(Package *package, const char *name, PartHandlers handlers, Fault **fault);

/* For handlers. Nothing is reported of a skipped element's content, nor its end. */
void part_pause(Part *part);
void part_skip_element(Part *part);

/* Appends the text of the element that has just started to `text`, within max_record. */
void part_capture_text(Part *part, GString *text);

/* Likewise for a string: the text of its runs, unescaped, without the phonetic ones. */
void part_capture_string(Part *part, GString *text);
bool part_string_had_escapes(const Part *part);

static inline bool element_is(const PartElement *element, const char *name)
{
    return *element->name == *name && strcmp(element->name, name) == 0;
}

/* NULL if it is absent. */
const char *element_attribute(const PartElement *element, const char *name);
bool element_flag(const PartElement *element, const char *name);

/* False unless the text is a number from 0 to G_MAXINT. It may be NULL. */
bool parse_index(const char *text, guint *index);
