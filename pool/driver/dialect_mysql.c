#include "pool/driver/dialect_mysql.h"

#include "pool/driver/sql_lexer.h"

const VendorError mysql_errors[] = {
    { 1062, FAULT_CONSTRAINT, ERROR_DUPLICATE },
    { 1052, FAULT_SQL_ERROR },  /* an ambiguous name, whose SQLSTATE is a constraint's */
    { 1364, FAULT_CONSTRAINT }, /* no default */
    { 1369, FAULT_CONSTRAINT }, /* a view's CHECK OPTION */
    { 1526, FAULT_CONSTRAINT }, /* no partition takes the row */
    { 1644, FAULT_CONSTRAINT }, /* SIGNAL */
    { 1423, FAULT_CONSTRAINT },
    { 3819, FAULT_CONSTRAINT },
    { 1264, FAULT_BAD_VALUE, .last_code = 1265 },
    { 1366, FAULT_BAD_VALUE },
    { 1118, FAULT_BAD_VALUE }, /* the row is too long */
    { 1020, FAULT_DEADLOCK },  /* the row, or the table's definition, has changed */
    { 1412, FAULT_DEADLOCK },
    { 1615, FAULT_DEADLOCK },
    { 3101, FAULT_DEADLOCK },
    { 1205, FAULT_TIMEOUT },
    { 1969, FAULT_TIMEOUT },
    { 3024, FAULT_TIMEOUT },
    { 3572, FAULT_TIMEOUT },
    { 1021, FAULT_UNAVAILABLE }, /* out of space */
    { 1114, FAULT_UNAVAILABLE },
    { 1037, FAULT_UNAVAILABLE }, /* out of memory, locks or transactions */
    { 1041, FAULT_UNAVAILABLE },
    { 1206, FAULT_UNAVAILABLE },
    { 1226, FAULT_UNAVAILABLE },
    { 1637, FAULT_UNAVAILABLE },
    { 1317, FAULT_UNAVAILABLE },               /* KILL QUERY */
    { 1180, FAULT_UNAVAILABLE, ERROR_BREAKS }, /* during a commit, whose outcome is then unknown */
    { 3100, FAULT_UNAVAILABLE, ERROR_BREAKS },
    { 1290, FAULT_UNAVAILABLE, ERROR_BREAKS }, /* read-only */
    { 1836, FAULT_UNAVAILABLE, ERROR_BREAKS },
    { 1927, FAULT_UNAVAILABLE, ERROR_BREAKS }, /* killed */
    { 2006, FAULT_UNAVAILABLE, ERROR_BREAKS },
    { 2013, FAULT_UNAVAILABLE, ERROR_BREAKS },
    { 0 },
};

/* AUTO_INCREMENT moves by itself. SETVAL ignores whichever end lies behind the sequence. */
const TableQueries mariadb_table_queries = {
    .sequences =
        "SELECT CONCAT('SELECT MAX(', c, ') FROM ', t, ' UNION SELECT MIN(', c, ') FROM ', t),"
        " CONCAT('SELECT SETVAL(', SUBSTRING(d, 9, CHAR_LENGTH(d) - 9), ', ')"
        " FROM (SELECT CONCAT('`', REPLACE(COLUMN_NAME, '`', '``'), '`') AS c,"
        "  CONCAT('`', REPLACE(TABLE_SCHEMA, '`', '``'), '`.`',"
        "   REPLACE(TABLE_NAME, '`', '``'), '`') AS t, COLUMN_DEFAULT AS d"
        "  FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?"
        "  AND NUMERIC_SCALE = 0 AND COLUMN_DEFAULT RLIKE '^nextval[(](`[^`]*`|[.])+[)]$'"
        " ) numbered",
};

bool mysql_takes_column_name(const char *name)
{
    enum {
        MAX_NAME_CHARS = 64,
        LAST_NAME_CHARACTER = 0xFFFF, /* names are kept in a UTF-8 of three bytes */
    };
    for (const char *at = name; *at; at = g_utf8_next_char(at)) {
        if (g_utf8_get_char(at) > LAST_NAME_CHARACTER || (!at[1] && g_ascii_isspace(*at)))
            return false;
    }
    return g_utf8_strlen(name, -1) <= MAX_NAME_CHARS;
}

static Cell cell_copy(TypeKind kind, const char *text, Arena *arena)
{
    return cell_of(kind, arena_copy(arena, span_of(text)).data);
}

static void pad_with_zeros(Cell *cell, uint32_t size, Arena *arena)
{
    char *padded = arena_alloc(arena, size);

    memcpy(padded, cell->data, cell->size);
    memset(padded + cell->size, 0, size - cell->size);
    cell->data = padded;
    cell->size = size;
}

static void trim_spaces(Cell *cell)
{
    while (cell->size > 0 && cell->data[cell->size - 1] == ' ')
        cell->size--;
}

static void round_to_single(Cell *cell, Arena *arena)
{
    NumberText room;

    *cell = cell_copy(TYPE_FLOAT, real_format((float)cell_double(*cell), false, &room), arena);
}

bool mysql_normalize_key(const Type *type, Cell *cell, Arena *arena, Fault **fault G_GNUC_UNUSED)
{
    /* A column that a dry run would have created has no type name. */
    if (!type->name)
        return true;
    if (g_str_has_prefix(type->name, "float"))
        round_to_single(cell, arena);
    else if (type->kind == TYPE_TEXT && g_str_has_prefix(type->name, "char("))
        trim_spaces(cell);
    else if (cell->size < type->max_bytes && g_str_has_prefix(type->name, "binary("))
        pad_with_zeros(cell, (uint32_t)type->max_bytes, arena);
    return true;
}

static bool is_geometry(const char *name)
{
    return g_regex_match_simple("^((multi)?(point|linestring|polygon)|geom(etry)?(collection)?)\\b",
                                name, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

void mysql_set_subkind(Type *type, const char *name)
{
    if (type->kind == TYPE_DATE || type->kind == TYPE_TIMESTAMP || type->kind == TYPE_INSTANT) {
        type->has_zero_dates = true;
    } else if (type->kind == TYPE_TIME) {
        type->subkind = SUBKIND_ELAPSED;
    } else if (g_str_has_prefix(name, "year")) {
        /* The server would take smaller numbers, and add a century to them. */
        type->subkind = SUBKIND_YEAR;
        type->min = 1901;
        type->max = 2155;
    } else if (g_str_has_prefix(name, "set('")) {
        type->subkind = SUBKIND_SET;
        type->labels = mysql_parse_labels(name);
    } else if (g_str_has_prefix(name, "vector")) {
        type->kind = TYPE_BINARY;
        type->subkind = SUBKIND_VECTOR;
    } else if ((type->kind == TYPE_OTHER || type->kind == TYPE_BINARY) && is_geometry(name)) {
        type->kind = TYPE_BINARY;
        type->subkind = SUBKIND_GEOMETRY;
    }
}

Equality mysql_text_equality(const char *name, const char *collation)
{
    static const char EXACT[] = "^utf8.*_(nopad|0900)_bin$";
    /* A language's own collation may take two letters, such as I and J, for one. */
    static const char FOLDING[] =
        "^(utf8(mb[34])?|latin1|ascii)_((general|unicode|unicode_520|0900|uca1400)"
        "(_nopad)?(_a[is])?_c[is]|(nopad_|0900_)?bin)$|^latin1_swedish_ci$";
    bool is_padded = g_str_has_prefix(name, "char");

    if (!is_padded && g_regex_match_simple(EXACT, collation, G_REGEX_RAW, 0))
        return EQUALITY_BYTES;
    return g_regex_match_simple(FOLDING, collation, G_REGEX_RAW, 0) ? EQUALITY_FOLDED
                                                                    : EQUALITY_UNKNOWN;
}

GStrv mysql_parse_labels(const char *column_type)
{
    GPtrArray *labels = g_ptr_array_new_null_terminated(1, NULL, true);

    for (Token token = token_first(SYNTAX_MYSQL, column_type); token.kind != TOKEN_END;
         token = token_next(token)) {
        if (token.kind == TOKEN_QUOTED)
            g_ptr_array_add(labels, token_unquote(token));
    }
    return (GStrv)g_ptr_array_free(labels, false);
}
