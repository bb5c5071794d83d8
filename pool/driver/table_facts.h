/*
 * What it takes to move a table whole, beyond its description. None of it is cached, since it
 * depends on the session or on the rows.
 */
#pragma once

#include "pool/driver/driver.h"

/* Queries about one table, in which the first `?` is its schema and the second its name. */
typedef struct TableQueries {
    /* A row if policies hide rows from this session. */
    const char *hides_rows;
    /* Schema and name of each table whose rows a SELECT includes, and 1 if it is a partition. */
    const char *descendants;
    /* For each sequence, a query for values to set it to, and a call that lacks only `VALUE)`. */
    const char *sequences;
} TableQueries;

/* For an engine's own driver and for ODBC alike. */
extern const TableQueries postgres_table_queries, mariadb_table_queries;

/*
 * Users' SQL may have chosen an isolation level at which the catalog is read as of the snapshot,
 * while rows go to the table as it is. Its catalog rows then show a writer that the snapshot lacks.
 */
#define POSTGRES_CHANGED_SINCE_SNAPSHOT(oid)                                                       \
    "SELECT 1 FROM (SELECT xmax FROM pg_class WHERE oid = " oid                                    \
    "  UNION ALL SELECT xmax FROM pg_attribute WHERE attrelid = " oid ") v(writer),"               \
    " txid_current_snapshot() snapshot, txid_snapshot_xmin(snapshot) oldest"                       \
    " WHERE current_setting('transaction_isolation') IN ('repeatable read', 'serializable')"       \
    " AND writer::text <> '0' AND NOT txid_visible_in_snapshot("                                   \
    "  oldest + age((oldest % 4294967296)::text::xid) - age(writer), snapshot)"

bool table_fail_changed_since_snapshot(const Table *table, Fault **fault);

/* What a SELECT of a table gives, where that is not just the rows stored in it. */
typedef struct {
    bool hides_rows;
    bool is_partitioned;    /* it has no rows but those of its descendants */
    GPtrArray *descendants; /* their sql_names */
} TableExtent;

bool table_read_extent(Connection *connection, const Table *table, TableExtent *extent,
                       Fault **fault);
void table_extent_clear(TableExtent *extent);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TableExtent, table_extent_clear)

/* Whether the engine has sequences that stay behind when a row brings its own number. */
bool dialect_has_sequences(const Dialect *dialect);

/* Moves each sequence that numbers a column past the column's values, and never back. */
bool table_advance_sequences(Connection *connection, const Table *table, Fault **fault);
