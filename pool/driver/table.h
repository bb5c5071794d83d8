/* What a database's catalog says of a table, in terms that hold for every engine. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Each kind has one spelling in a Cell, given here, in which drivers take and give its values. */
typedef enum {
    TYPE_OTHER,     /* text that only the server can judge, such as an address */
    TYPE_ANY,       /* a column without a type: each cell has the kind of its value */
    TYPE_BOOLEAN,   /* 0 or 1 */
    TYPE_INTEGER,   /* -12: no plus sign, no leading zeros */
    TYPE_DECIMAL,   /* -0.5: likewise, and no exponent; NaN, Infinity, -Infinity */
    TYPE_FLOAT,     /* as strtod reads it in the C locale; NaN, Infinity, -Infinity */
    TYPE_TEXT,      /* valid UTF-8, which may hold NUL */
    TYPE_BINARY,    /* the bytes themselves */
    TYPE_DATE,      /* 2026-12-31, years 1 to 9999; and see the flags of Type for others */
    TYPE_TIME,      /* 23:59:59, then up to six decimals, or nine if the scale is greater */
    TYPE_TIMESTAMP, /* a date, a space and a time; likewise */
    TYPE_INSTANT,   /* a timestamp in UTC, with no suffix, for a column that knows about zones */
    TYPE_UUID,      /* 36 characters in lower case */
    TYPE_JSON,      /* valid JSON */
    TYPE_ENUM,      /* one of `labels`, exactly */
    TYPE_ARRAY,     /* {"a\"b",NULL,{...}}: elements as above, but binary ones as \x and hex */
} TypeKind;

static inline bool type_kind_is_number(TypeKind kind)
{
    return kind == TYPE_INTEGER || kind == TYPE_DECIMAL || kind == TYPE_FLOAT;
}

/* The times that a timestamp column can hold. */
typedef enum {
    GRAIN_DECIMAL, /* any with `scale` decimals */
    GRAIN_300TH,   /* 300ths of a second, spelt to the millisecond: .000, .003, .007, .010 */
    GRAIN_MINUTE,
} TimeGrain;

/* Values that a server would read by its own settings or cut short, so Penstock reads them. */
typedef enum {
    SUBKIND_NONE,
    SUBKIND_BITS,     /* a string of bits, of TYPE_OTHER or TYPE_INTEGER */
    SUBKIND_MONEY,    /* `format` is MONEY_SAMPLE_SQL's result */
    SUBKIND_INTERVAL, /* `format` is its fields, such as "day to hour"; or empty */
    SUBKIND_TIMETZ,
    SUBKIND_RANGE,     /* or multirange, of dates or times */
    SUBKIND_COMPOSITE, /* `labels` names its `fields` */
    SUBKIND_HSTORE,
    SUBKIND_GEOMETRY, /* PostGIS's, or with TYPE_BINARY MariaDB's: an SRID and then WKB */
    SUBKIND_FIGURE,   /* PostgreSQL's own geometry; `format` is its name, such as "box" */
    SUBKIND_SET,      /* some of `labels`, in their order, with commas between them */
    SUBKIND_YEAR,     /* TYPE_INTEGER that also holds 0 */
    SUBKIND_ELAPSED,  /* TYPE_TIME that holds up to 838 hours, with a sign */
    SUBKIND_VECTOR,   /* TYPE_BINARY that holds floats of 32 bits, the lowest byte first */
} Subkind;

/* A limit of 0 is no limit. */
typedef struct Type {
    TypeKind kind;
    char *name;  /* as the engine spells it, with its modifiers */
    int64_t min; /* integers; both are always set */
    uint64_t max;
    int precision; /* decimals: digits in all; floats: 24 or 53 bits */
    int scale;     /* decimals with a precision, and times: digits after the point */
    TimeGrain grain;
    int exact_digits;     /* the engine keeps non-integers as doubles, exact to this many digits */
    int64_t max_chars;    /* text */
    int64_t max_bytes;    /* text and binary */
    bool is_unsigned;     /* decimals and floats */
    bool sorts_as_text;   /* decimals: the engine would put 10 before 9 */
    bool refuses_nul;     /* text and JSON */
    bool refuses_empty;   /* text and binary: the engine would store NULL */
    bool has_infinities;  /* the non-finite spellings above; for times, infinity and -infinity */
    bool has_far_years;   /* 10000-01-01, 0044-03-15 12:00:00 BC */
    bool has_zero_dates;  /* 0000-00-00, 2026-12-00 */
    char **labels;        /* enums */
    struct Type *element; /* arrays and ranges */
    struct Type *fields;  /* composites */
    Subkind subkind;
    char *format;
    char *equals;    /* its own operator, where a bare `=` might mean another; or NULL */
    uint32_t native; /* the driver's own code for the type */
} Type;

/* How much Penstock can tell of whether the database takes two cells for equal. */
typedef enum {
    EQUALITY_UNKNOWN,
    EQUALITY_BYTES,  /* equal values have equal cells */
    EQUALITY_FOLDED, /* printable ASCII can be equal only apart from case and trailing spaces */
} Equality;

typedef struct {
    char *name;
    Type type;
    Equality equality;
    bool not_null;
    bool has_default; /* including serial, auto-increment and identity */
    bool identity;    /* the database numbers it, yet takes a number that it is given */
    bool immutable;   /* an identity that no UPDATE may set, not even to the number that it has */
    bool generated;   /* it can be read but never written */
    /* A new row can do without it: no sequence is drawn from, and nothing can fail. */
    bool has_plain_default;
    bool set_by_insert_trigger; /* see clock_trigger.h */
} Column;

/* A unique index over plain columns and all rows, checked at once but for defers_primary_key. */
typedef struct {
    guint count;
    guint columns[]; /* positions in Table.columns */
} Key;

/* What is known of all of a table's triggers. Each kind says more than the one before. */
typedef enum {
    TRIGGERS_ANY,
    TRIGGERS_ROW,   /* they run for rows, so a statement that reaches no row sets off nothing */
    TRIGGERS_CLOCK, /* see clock_trigger.h */
} TriggerKind;

/*
 * What is known of the foreign keys to a table. Unless nothing is, they all point at its primary
 * key, and a delete neither runs users' code nor reaches another of the table's rows.
 */
typedef enum {
    CASCADES_UNKNOWN,
    CASCADES_ORDERED,     /* one delete may decide whether a later one is refused */
    CASCADES_INDEPENDENT, /* not even that */
} Cascades;

/* The stamp of a table that is gone, or whose definition cannot be read. */
enum {
    NO_STAMP = 0
};

/* Shared between threads, so it never changes after its driver has returned it. */
typedef struct {
    char *catalog; /* NULL where the engine has no such level */
    char *schema;  /* likewise */
    char *name;
    char *sql_name;         /* quoted and qualified */
    GArray *columns;        /* of Column */
    GPtrArray *keys;        /* of Key */
    const Key *primary_key; /* one of `keys`, or NULL */
    GPtrArray *parents;     /* names of the tables that its foreign keys point at */
    bool is_view;
    bool is_system; /* the engine's own, where a row can be a setting, a role or code */
    bool only_inserts;
    bool in_own_schema;        /* the connection finds it without being told a schema or catalog */
    bool nontransactional;     /* a rollback does not undo writes to it */
    bool replaces_on_conflict; /* a write may delete the row that it collides with */

    /* What could make it matter that rows are sent together, or reordered. When in doubt, true. */
    bool has_triggers; /* also rules, row security and whatever else runs users' code on a write */
    bool has_other_exclusions; /* unique or exclusion constraints that `keys` cannot express */
    bool has_deferrable_constraints;
    bool defers_primary_key; /* or may; it then counts among the other exclusions too */
    bool references_itself;
    bool is_referenced;
    TriggerKind trigger_kind; /* if it has triggers */
    Cascades cascades;        /* if it is referenced */
    guint fewest_to_reorder; /* with fewer rows, Driver.check_references costs more than it saves */

    /* What it was looked up by, for a stamp to show when that means another table; or NULL. */
    char *asked_schema; /* "" for the connection's own */
    char *asked_name;

    uint64_t stamp;        /* see Driver.stamp */
    uint32_t native_id;    /* for the driver's own use */
    uint32_t native_flags; /* likewise */
} Table;

/* Reference-counted. The table frees every string, array and element type put into it. */
Table *table_new(void);
Table *table_ref(Table *table);
void table_unref(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_unref)

/* `schema` may be NULL. */
void table_set_asked(Table *table, const char *schema, const char *name);

/* Returns the zeroed column, valid until the next one is added. */
Column *table_add_column(Table *table, const char *name);
void table_copy_column(Table *table, const Column *column);
void table_add_key(Table *table, const guint *columns, guint count, bool primary);
void table_add_trigger(Table *table, TriggerKind kind);

bool key_has_column(const Key *key, guint position);

/* Whether a write runs code that could do anything. */
static inline bool table_has_opaque_triggers(const Table *table)
{
    return table->has_triggers && table->trigger_kind != TRIGGERS_CLOCK;
}

/* By exact name; -1 if there is none. */
int table_find_column(const Table *table, const char *name);

static inline const Column *table_column(const Table *table, guint position)
{
    return &g_array_index(table->columns, Column, position);
}

/* Whether the two would have every record mapped, checked and sent alike. */
bool table_equal(const Table *a, const Table *b);

/* Whether their columns differ in nothing at all, so that one array could serve for both. */
bool table_columns_identical(const GArray *a, const GArray *b);

/*
 * SQL Server compares its datetime .003 as .0033333, which a parameter equals only once cast.
 * PostgreSQL would take one that is compared with a composite for a row of no known type.
 */
static inline bool type_compares_by_cast(const Type *type)
{
    return type->grain == GRAIN_300TH || type->subkind == SUBKIND_COMPOSITE;
}

/* Sets min and max to those of an integer of that many bits. */
void type_set_range(Type *type, int bits, bool is_unsigned);

/* Frees what the type points at. */
void type_clear(Type *type);
