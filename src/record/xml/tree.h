/* Collects one record's element from a parser's events, and makes fields of it. */
#pragma once

#include "src/record/builder.h"

typedef struct XmlTree XmlTree;

XmlTree *xml_tree_new(void);
void xml_tree_free(XmlTree *tree);

/* `attributes` alternates names and values, and ends in NULL. */
void xml_tree_open(XmlTree *tree, const char *name, const char **attributes);
void xml_tree_add_text(XmlTree *tree, Span text);
void xml_tree_close(XmlTree *tree, const char *name);

/* How many elements are open. */
int xml_tree_depth(const XmlTree *tree);

/* The size of the element's text so far. */
size_t xml_tree_size(const XmlTree *tree);

/* The memory that its elements and attributes take, apart from their text. */
size_t xml_tree_overhead(const XmlTree *tree);

/* Begins and fills a record with the element that has just closed, and empties the tree. */
void xml_tree_take(XmlTree *tree, RecordBuilder *builder, int64_t line,
                   const InputOptions *options);

/* The name without its namespace prefix. */
const char *xml_local_name(const char *name);
