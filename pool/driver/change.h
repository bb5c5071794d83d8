/* What is sent to a database: cells, statements, and changes to a table's rows. */
#pragma once

#include "pool/driver/table.h"
#include "src/core/fault.h"
#include "src/core/text.h"

/* One value, spelt as its kind says (see TypeKind). Its bytes need not end in NUL. */
typedef struct {
    const char *data; /* NULL for SQL NULL */
    uint32_t size;
    TypeKind kind;
} Cell;

static inline Cell cell_of(TypeKind kind, const char *text)
{
    return (Cell){ text, text ? (uint32_t)strlen(text) : 0, kind };
}

static inline Span cell_span(Cell cell)
{
    return (Span){ cell.data, cell.size };
}

double cell_double(Cell cell);

/* Orders integers by value and other cells by their bytes. Neither may be NULL. */
int cell_compare(Cell a, Cell b);

typedef struct {
    const char *sql;
    guint parameter_count;
    const guint *sources;         /* the cell that each parameter takes; NULL: the cells in order */
    const Column *const *columns; /* each parameter's column; NULL where that is not known */
    const Table *table;           /* the table that Penstock made it for; NULL for users' SQL */
    bool once;                    /* not worth keeping prepared */
    bool reads_catalog; /* and nothing else, so that tenants may share it once it is prepared */
} Statement;

static inline Cell statement_cell(const Statement *statement, const Cell *cells, guint parameter)
{
    return cells[statement->sources ? statement->sources[parameter] : parameter];
}

/*
 * Takes a statement's rows as they arrive. Nothing passed to it outlives the call. Returning false
 * with a fault ends the statement, which then fails with that fault.
 */
typedef struct RowSink RowSink;
struct RowSink {
    /* Before the rows of each result, even if there are none; only names and types. May be NULL. */
    bool (*columns)(RowSink *sink, const Column *columns, guint count, Fault **fault);
    bool (*row)(RowSink *sink, const Cell *cells, guint count, Fault **fault);
};

/* One run of one statement. */
typedef struct {
    const Statement *statement;
    const Cell *cells;
    RowSink *sink;  /* NULL drops the rows */
    int64_t count;  /* out: the rows that it returned or, changed or not, matched */
    bool may_defer; /* as in Bulk, for an insert that writes one row or fails */
} Call;

typedef enum {
    ACTION_INSERT,
    ACTION_UPDATE,
    ACTION_UPSERT,        /* update the row with this key, else insert */
    ACTION_INSERT_IGNORE, /* insert unless a row has this key */
    ACTION_DELETE,
} Action;

enum {
    NO_VERSION = -1
};

/* One kind of change. A row of it is an array of cells, one for each of `columns`. */
typedef struct {
    const Table *table;
    Action action;
    const Column *const *columns; /* the keys come first */
    guint column_count;
    guint key_count; /* 0 for an insert */
    bool null_matches_null;
    /* Position in `columns`: a row changes only if its value is NULL or not above the cell. */
    int version;
    const Column *const *returning;
    guint returning_count;
} Change;

/* Whether its keys are the columns of one of the table's Keys, in any order. */
bool change_is_keyed_uniquely(const Change *change);

/* Whether the table's triggers could tell a bulk statement or ON CONFLICT from the plain path. */
bool change_is_seen_by_triggers(const Change *change);

/* Whether a row of it could be inserted: it lacks no NOT NULL column that has no default. */
bool change_fills_required_columns(const Change *change);

/*
 * The first immutable column that an update or upsert gives apart from its keys, or NULL. Only the
 * plain path takes such a change: it compares the value with the row's, since it cannot set it.
 */
const Column *change_immutable_column(const Change *change);

/* Whether it is an update or upsert that has no column to set, not even a key to itself. */
bool change_sets_nothing(const Change *change);

/* With fewer rows, setting up a bulk statement costs more than it saves. */
enum {
    MIN_BULK_ROWS = 4
};

/* Rows of one change, to be sent together. */
typedef struct {
    const Change *change;
    const Cell *const *rows;
    size_t row_count;
    int64_t written; /* out: how many of the rows took effect */
    /* out, on failure: the position of the row to blame, if the server named one; else untouched */
    size_t suspect;
    bool in_order; /* the rows must be locked in their order; see Driver.bulk_can_keep_order */
    /*
     * Lets a driver report inserts as written before the server has said so, and finish them along
     * with whatever comes next. If they prove bad, that call fails with FAULT_DEADLOCK and
     * Fault.deferred; a rollback gives ROLLBACK_FOUND_BAD_ROWS.
     */
    bool may_defer;
    RowSink *sink; /* for what the rows return, in their order; see Driver.bulk_inserts_return */
} Bulk;
