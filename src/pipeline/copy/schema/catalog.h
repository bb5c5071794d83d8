/* The definitions in one schema. Expressions are in its engine's SQL, and any text may be NULL. */
#pragma once

#include "src/pipeline/copy/endpoint.h"

/* A table has this comment, or in SQLite an index named after it, until its copy is finished. */
#define UNFINISHED_MARK "penstock_unfinished_copy"
/* It has this one instead while it may hold only some of its rows: see ranges.c. */
#define PARTIAL_MARK "penstock_partial_copy"

typedef enum {
    PART_TABLES,
    PART_COLUMNS,
    PART_COUNTERS, /* SQLite's, which are in a table that may not exist */
    PART_SEQUENCES,
    PART_INDEXES,
    PART_CHECKS,
    PART_KEYS,
    PART_VIEWS,
    PART_NAMES,
    PART_OTHERS,
    PART_COUNT,
} CatalogPart;

typedef struct {
    const char *name;
    const char *type;      /* as another database of the same engine would take it */
    const char *enum_name; /* of its type, or of its elements' */
    const char *collation;
    const char *expression; /* its default, or what generates it */
    const char *storage;    /* STORED or VIRTUAL, if it is generated */
    const char *on_update;
    bool is_inexact;    /* unequal text may compare as equal */
    bool needs_objects; /* its expression uses something that the target may lack */
    bool is_invisible;

    bool is_numbered;
    bool shares_sequence;
    bool owns_sequence;
    const char *identity; /* ALWAYS or BY DEFAULT, for the standard's kind */
    const char *sequence;
    const char *sequence_options;
    const char *step;
    const char *next_value_query; /* for a sequence that the login may read */
} CatalogColumn;

typedef struct {
    const char *column; /* NULL for an expression */
    const char *expression;
    int64_t prefix;
    bool is_descending;
} CatalogIndexPart;

typedef struct {
    const char *name;
    const char *method; /* in lower case; NULL for an ordinary one */
    const char *predicate;
    const char *statement;   /* that created it */
    const char *definition;  /* of the constraint that it serves */
    const char *peculiarity; /* a rule of its uniqueness that other engines lack */
    GArray *parts;           /* of CatalogIndexPart */
    bool is_unique;
    bool is_primary;
} CatalogIndex;

typedef struct {
    const char *name;
    const char *expression;
    const char *subject; /* the column that VALUE stands for, in a domain's check */
    bool needs_objects;
    bool is_unchecked; /* older rows may break it */
} CatalogCheck;

typedef struct {
    const char *name;
    const char *parent;
    const char *parent_schema; /* if it is another */
    GPtrArray *columns;
    GPtrArray *parent_columns; /* empty for the parent's primary key */
    const char *on_update;
    const char *on_delete;
    const char *deferral; /* as SQL, if it is deferrable */
    const char *definition;
    const char *comment;
    bool matches_fully;
    bool is_checked; /* no row can break it */
} CatalogKey;

typedef struct {
    const char *name;
    const char *statement; /* that created it */
    const char *collation;
    const char *next_value;
    bool has_quoted_strings; /* in double quotes, which Penstock's SQLite refuses in a statement */
    bool is_unfinished;
    GHashTable *columns; /* of CatalogColumn, by name */
    GArray *indexes;     /* of CatalogIndex */
    GArray *checks;      /* of CatalogCheck */
    GArray *keys;        /* of CatalogKey: the foreign ones */
} CatalogTable;

typedef struct {
    const char *name;
    const char *statement; /* whole; or NULL, and then it is made of the rest */
    const char *before;    /* the word VIEW */
    const char *after;     /* its name */
} CatalogView;

/* What holds a name that must be unique in the schema. */
typedef struct {
    const char *table;
    const char *labels; /* of an enum, each followed by a line feed */
} CatalogName;

/* Something that is never copied. */
typedef struct {
    const char *kind;
    const char *table;
    const char *name;
} CatalogOther;

typedef struct {
    const SqlEngine *engine;
    Arena *arena;
    GHashTable *tables; /* of CatalogTable, by name */
    GHashTable *names;  /* of CatalogName, by the name in lower case */
    GArray *sequences;  /* of CatalogColumn: those that number no column */
    GArray *views;      /* of CatalogView */
    GArray *others;     /* of CatalogOther */
} SchemaCatalog;

/* `parts` has 1 << CatalogPart for each that is wanted. NULL is the endpoint's own schema. */
SchemaCatalog *schema_catalog_read(Endpoint *endpoint, const char *schema, unsigned parts,
                                   Fault **fault);
void schema_catalog_free(SchemaCatalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SchemaCatalog, schema_catalog_free)

/* A table or column that the catalog lacks is given as one with nothing to it. */
const CatalogTable *schema_catalog_table(const SchemaCatalog *catalog, const char *name);
const CatalogColumn *catalog_table_column(const CatalogTable *table, const char *name);

/* Whether it is an ordinary index, of all rows and over whole columns. */
bool catalog_index_is_plain(const CatalogIndex *index);

/* What messages call it. */
static inline const char *catalog_index_kind(const CatalogIndex *index)
{
    return index->is_unique ? "unique index" : "index";
}

/* By its parent and its columns, since SQLite's keys have no names. */
bool catalog_table_has_key_like(const CatalogTable *table, const CatalogKey *key);

/* Sets `*value` to the column's next number, or to NULL if that is not known. */
bool catalog_read_next_value(const SchemaCatalog *catalog, Endpoint *endpoint,
                             const CatalogTable *table, const CatalogColumn *column,
                             const char **value, Fault **fault);

const CatalogName *schema_catalog_name(const SchemaCatalog *catalog, const char *name);

/*
 * A query that gives a row if one of `child` breaks the key. Both are SQL that follows FROM.
 * `by_bytes` sets MariaDB's collations aside.
 */
const char *catalog_key_orphans(const CatalogKey *key, const SqlEngine *engine, Arena *arena,
                                const char *child, const char *parent, bool by_bytes);
