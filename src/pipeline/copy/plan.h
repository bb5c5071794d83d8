/* What a copy is to do with each table, all worked out before anything is changed. */
#pragma once

#include "src/pipeline/copy/endpoint.h"

enum {
    SIZE_UNKNOWN = -1
};

/* What to do with a target table that has rows. */
typedef enum {
    EXISTING_FAIL,
    EXISTING_SKIP,
    EXISTING_REPLACE,
    EXISTING_UPSERT,
    EXISTING_APPEND,
} ExistingRows;

typedef struct {
    ExistingRows existing;
    bool may_round;
} CopyRules;

typedef struct {
    char *name;          /* of the target table */
    char *select;        /* gives the rows */
    char *casts;         /* for the query that runs it, or NULL */
    char *source_from;   /* the SQL that follows FROM; NULL for a query */
    char *target_from;   /* likewise; NULL if that is the target's name */
    Reply *source;       /* the description of a table or of a query's result */
    Reply *target;       /* NULL until the table is there */
    int64_t source_rows; /* SIZE_UNKNOWN for a query, until it has been read */
    int64_t rows_before;
    bool may_round;
} TableCopy;

/* `tables` is NULL-terminated, and empty for all. Returns an array of TableCopy, parents first. */
GPtrArray *plan_tables(Endpoint *from, const char *const *tables, const CopyRules *rules,
                       Fault **fault);

/* Likewise, with one item. */
GPtrArray *plan_query(Endpoint *from, const char *sql, const char *table, const CopyRules *rules,
                      Fault **fault);

/* Creates the item's table if it is missing, and warns of types that it has no equal for. */
bool item_create_target(TableCopy *item, Endpoint *to, Fault **fault);

/* Says which table a fault is about, and returns false. */
bool item_blame(const TableCopy *item, Fault **fault);

static inline const char *item_target_name(const TableCopy *item)
{
    return json_find_text(reply_json(item->target), "sql_name");
}

static inline const char *item_target_from(const TableCopy *item)
{
    return item->target_from ? item->target_from : item_target_name(item);
}

/* A description that is NULL has only empty lists. */
static inline size_t list_length(const Reply *description, const char *list)
{
    return description ? json_find_length(reply_json(description), list) : 0;
}

static inline const JsonNode *list_element(const Reply *description, const char *list, size_t index)
{
    return json_find_item(reply_json(description), list, index);
}

/* Ignores case. */
bool lists(const Reply *description, const char *list, const char *name);
