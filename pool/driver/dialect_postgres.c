#include "pool/driver/dialect_postgres.h"

#define POSTGRES_TABLE "(quote_ident(?) || '.' || quote_ident(?))::regclass"

/* Catalog columns that older servers and Greenplum lack are read through row_to_json. */
const TableQueries postgres_table_queries = {
    .hides_rows = "SELECT 1 FROM pg_class c, pg_roles r WHERE c.oid = " POSTGRES_TABLE
                  " AND rolname = current_user AND row_to_json(c) ->> 'relrowsecurity' = 'true'"
                  " AND NOT rolsuper AND row_to_json(r) ->> 'rolbypassrls' = 'false'"
                  " AND (row_to_json(c) ->> 'relforcerowsecurity' = 'true'"
                  "  OR NOT pg_has_role(relowner, 'USAGE'))",
    .descendants = "WITH RECURSIVE family(id, parent) AS ("
                   " SELECT inhrelid, inhparent FROM pg_inherits WHERE inhparent = " POSTGRES_TABLE
                   " UNION SELECT inhrelid, inhparent FROM pg_inherits, family"
                   "  WHERE inhparent = id)"
                   " SELECT DISTINCT nspname, c.relname, (p.relkind = 'p')::int"
                   " FROM family JOIN pg_class c ON c.oid = id JOIN pg_class p ON p.oid = parent"
                   " JOIN pg_namespace n ON n.oid = c.relnamespace ORDER BY 1, 2",
    /* A sequence moves by whole increments, so that two which take turns go on doing so. */
    .sequences =
        "SELECT format('SELECT s.last_value + div(reach - s.last_value, p.increment) * p.increment"
        "  FROM %s s, pg_sequence_parameters(%s) p, LATERAL (SELECT"
        "   CASE WHEN p.increment > 0 THEN max(t.%3$I) ELSE min(t.%3$I) END::numeric AS reach"
        "   FROM %4$s t WHERE t.%3$I BETWEEN p.minimum_value AND p.maximum_value) e"
        "  WHERE (reach - s.last_value) / p.increment >= s.is_called::int',"
        "  s.oid::regclass, s.oid, attname, attrelid::regclass),"
        " format('SELECT setval(%s::oid::regclass, ', s.oid)"
        " FROM pg_attribute JOIN pg_type t ON t.oid = atttypid AND typcategory = 'N',"
        " LATERAL (SELECT refobjid AS id FROM pg_attrdef d JOIN pg_depend ON objid = d.oid"
        "   WHERE adrelid = attrelid AND adnum = attnum AND classid = 'pg_attrdef'::regclass"
        "   AND refclassid = 'pg_class'::regclass"
        "  UNION SELECT " POSTGRES_SEQUENCE_BY_NAME " FROM pg_attrdef"
        "   WHERE adrelid = attrelid AND adnum = attnum"
        "  UNION SELECT objid FROM pg_depend WHERE refclassid = 'pg_class'::regclass"
        "   AND refobjid = attrelid AND refobjsubid = attnum AND deptype = 'i'"
        "   AND classid = 'pg_class'::regclass) used"
        " JOIN pg_class s ON s.oid = used.id AND s.relkind = 'S'"
        " WHERE attrelid = " POSTGRES_TABLE,
};

bool postgres_takes_column_name(const char *name)
{
    static const char *const system_columns[] = {
        "tableoid", "xmin", "cmin", "xmax", "cmax", "ctid", NULL,
    };
    return strlen(name) <= POSTGRES_MAX_NAME_BYTES && !g_strv_contains(system_columns, name);
}

static const struct {
    const char *range;
    const char *multirange;
    TypeKind bound;
} ranges[] = {
    { "daterange", "datemultirange", TYPE_DATE },
    { "tsrange", "tsmultirange", TYPE_TIMESTAMP },
    { "tstzrange", "tstzmultirange", TYPE_INSTANT },
};

static const char *const figures[] = {
    "point", "line", "lseg", "box", "path", "polygon", "circle"
};

/* What follows the first word of `name`, if that word is `word`; else NULL. */
static const char *after_word(const char *name, const char *word)
{
    size_t size = strlen(word);

    if (strncmp(name, word, size) != 0 || !strchr(" (", name[size]))
        return NULL;
    return name + size + (name[size] == ' ');
}

static int time_scale(const char *name)
{
    const char *open = strchr(name, '(');

    return open && g_ascii_isdigit(open[1]) ? open[1] - '0' : MICROSECOND_SCALE;
}

void postgres_set_range(Type *type, TypeKind bound)
{
    if (bound != TYPE_DATE && bound != TYPE_TIMESTAMP && bound != TYPE_INSTANT)
        return;
    type->subkind = SUBKIND_RANGE;
    type->element = g_new(Type, 1);
    *type->element = (Type){
        .kind = bound, .scale = MICROSECOND_SCALE, .has_infinities = true, .has_far_years = true
    };
}

void postgres_set_subkind(Type *type, const char *name)
{
    const char *fields = after_word(name, "interval");
    const char *sample = after_word(name, "money");

    if (fields) {
        type->subkind = SUBKIND_INTERVAL;
        type->format = g_strndup(fields, strcspn(fields, "("));
        type->scale = time_scale(name);
    } else if (sample) {
        type->subkind = SUBKIND_MONEY;
        type->format = g_strdup(sample);
    } else if (after_word(name, "timetz") ||
               (after_word(name, "time") && g_str_has_suffix(name, "with time zone"))) {
        type->subkind = SUBKIND_TIMETZ;
        type->scale = time_scale(name);
    } else if (after_word(name, "bit") || after_word(name, "\"bit\"") ||
               after_word(name, "varbit")) {
        type->subkind = SUBKIND_BITS;
    } else if (after_word(name, "hstore")) {
        type->subkind = SUBKIND_HSTORE;
    } else if (after_word(name, "geometry") || after_word(name, "geography")) {
        type->subkind = SUBKIND_GEOMETRY;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
        if (after_word(name, ranges[i].range) || after_word(name, ranges[i].multirange))
            postgres_set_range(type, ranges[i].bound);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
        if (after_word(name, figures[i])) {
            type->subkind = SUBKIND_FIGURE;
            type->format = g_strdup(figures[i]);
        }
    }
}

/* What puts an instant that ends in this character in UTC. An infinity needs nothing. */
static const char *utc_suffix(char last)
{
    return g_ascii_isdigit(last) ? "+00" : last == 'C' ? " +00" : "";
}

/* An instant holds a space, so it is quoted, and a quote after a digit or BC is its end. */
static void append_instants(GString *text, Cell array)
{
    for (uint32_t i = 0; i < array.size; i++) {
        if (i > 0 && array.data[i] == '"')
            g_string_append(text, utc_suffix(array.data[i - 1]));
        g_string_append_c(text, array.data[i]);
    }
}

void postgres_append_cell(GString *text, const Type *type, Cell cell)
{
    if (cell.kind == TYPE_BINARY) {
        hex_append(g_string_append(text, "\\x"), cell_span(cell));
    } else if (cell.kind == TYPE_BOOLEAN) {
        g_string_append(text, cell.data[0] == '1' ? "true" : "false");
    } else if (cell.kind == TYPE_ARRAY && type && type->element &&
               type->element->kind == TYPE_INSTANT) {
        append_instants(text, cell);
    } else {
        g_string_append_len(text, cell.data, cell.size);
        if (cell.kind == TYPE_INSTANT)
            g_string_append(text, utc_suffix(cell.data[cell.size - 1]));
    }
}

void postgres_append_quoted(GString *literal, Span text)
{
    g_string_append_c(literal, '"');
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"' || text.data[i] == '\\')
            g_string_append_c(literal, '\\');
        g_string_append_c(literal, text.data[i]);
    }
    g_string_append_c(literal, '"');
}

bool postgres_read_option(const char **options, char **name, char **value)
{
    g_autoptr(GRegex) option =
        g_regex_new("\\s*(?:-c\\s*|--)([\\w.-]+)=((?:\\\\.|[^\\s\\\\])*+)\\s*",
                    G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
    g_autoptr(GRegex) escape = g_regex_new("\\\\(.)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int length;

    if (!g_regex_match(option, *options, 0, &match))
        return false;

    g_autofree char *escaped = g_match_info_fetch(match, 2);
    *name = g_strdelimit(g_match_info_fetch(match, 1), "-", '_');
    *value = g_regex_replace(escape, escaped, -1, 0, "\\1", 0, NULL);
    g_match_info_fetch_pos(match, 0, NULL, &length);
    *options += length;
    return true;
}
