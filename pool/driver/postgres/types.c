#include "pool/driver/postgres/types.h"

enum {
    MODIFIER_HEADER = 4, /* added to the lengths of character and numeric types */
    MAX_NUMERIC_DIGITS = 1000,
    MAX_VARCHAR = 10485760,
};

typedef struct {
    Oid oid;
    Oid array_oid;
    const char *name;
    Type type;
} BuiltinType;

static const BuiltinType builtins[] = {
    { OID_BOOL, 1000, "boolean", { TYPE_BOOLEAN } },
    { OID_INT2, 1005, "smallint", { TYPE_INTEGER, .min = INT16_MIN, .max = INT16_MAX } },
    { OID_INT4, 1007, "integer", { TYPE_INTEGER, .min = INT32_MIN, .max = INT32_MAX } },
    { OID_INT8, 1016, "bigint", { TYPE_INTEGER, .min = INT64_MIN, .max = INT64_MAX } },
    { OID_OID, 1028, "oid", { TYPE_INTEGER, .max = UINT32_MAX } },
    { OID_NUMERIC, 1231, "numeric", { TYPE_DECIMAL, .has_infinities = true } },
    { OID_FLOAT4, 1021, "real", { TYPE_FLOAT, .precision = 24, .has_infinities = true } },
    { OID_FLOAT8, 1022, "float8", { TYPE_FLOAT, .precision = 53, .has_infinities = true } },
    { OID_TEXT, 1009, "text", { TYPE_TEXT, .refuses_nul = true } },
    { OID_VARCHAR, 1015, "varchar", { TYPE_TEXT, .refuses_nul = true } },
    { OID_BPCHAR, 1014, "bpchar", { TYPE_TEXT, .refuses_nul = true } },
    /* The server would cut these two short without a word. */
    { OID_NAME, 1003, "name", { TYPE_TEXT, .max_bytes = 63, .refuses_nul = true } },
    { OID_CHAR, 1002, "\"char\"", { TYPE_TEXT, .max_bytes = 1, .refuses_nul = true } },
    { OID_BYTEA, 1001, "bytea", { TYPE_BINARY } },
    { OID_DATE, 1182, "date", { TYPE_DATE, .has_infinities = true, .has_far_years = true } },
    { OID_TIME, 1183, "time", { TYPE_TIME } },
    { OID_TIMESTAMP,
      1115,
      "timestamp",
      { TYPE_TIMESTAMP, .has_infinities = true, .has_far_years = true } },
    { OID_TIMESTAMPTZ,
      1185,
      "timestamptz",
      { TYPE_INSTANT, .has_infinities = true, .has_far_years = true } },
    { OID_UUID, 2951, "uuid", { TYPE_UUID } },
    { OID_JSON, 199, "json", { TYPE_JSON } },
    { OID_JSONB, 3807, "jsonb", { TYPE_JSON, .refuses_nul = true } },
    { 1560, 1561, "\"bit\"", { TYPE_OTHER } },
    { 1562, 1563, "varbit", { TYPE_OTHER } },
    { OID_INTERVAL, 1187, "interval", { TYPE_OTHER } },
    { 1266, 1270, "timetz", { TYPE_OTHER } },
    { 869, 1041, "inet", { TYPE_OTHER } },
    { 650, 651, "cidr", { TYPE_OTHER } },
    { 829, 1040, "macaddr", { TYPE_OTHER } },
    { OID_MONEY, 791, "money", { TYPE_OTHER } },
    { 774, 775, "macaddr8", { TYPE_OTHER } },
    { 142, 143, "xml", { TYPE_OTHER } },
    { 4072, 4073, "jsonpath", { TYPE_OTHER } },
    { 3614, 3643, "tsvector", { TYPE_OTHER } },
    { 3615, 3645, "tsquery", { TYPE_OTHER } },
    { 3220, 3221, "pg_lsn", { TYPE_OTHER } },
    { 600, 1017, "point", { TYPE_OTHER } },
    { 628, 629, "line", { TYPE_OTHER } },
    { 601, 1018, "lseg", { TYPE_OTHER } },
    { 602, 1019, "path", { TYPE_OTHER } },
    { 604, 1027, "polygon", { TYPE_OTHER } },
    { 718, 719, "circle", { TYPE_OTHER } },
    { 3904, 3905, "int4range", { TYPE_OTHER } },
    { 3926, 3927, "int8range", { TYPE_OTHER } },
    { 3906, 3907, "numrange", { TYPE_OTHER } },
    { 3912, 3913, "daterange", { TYPE_OTHER } },
    { 3908, 3909, "tsrange", { TYPE_OTHER } },
    { 3910, 3911, "tstzrange", { TYPE_OTHER } },
    { 4451, 6150, "int4multirange", { TYPE_OTHER } },
    { 4536, 6157, "int8multirange", { TYPE_OTHER } },
    { 4532, 6151, "nummultirange", { TYPE_OTHER } },
    { 4535, 6155, "datemultirange", { TYPE_OTHER } },
    { 4533, 6152, "tsmultirange", { TYPE_OTHER } },
    { 4534, 6153, "tstzmultirange", { TYPE_OTHER } },
    /* An array of boxes has semicolons between them, so it is left to the server. */
    { 603, InvalidOid, "box", { TYPE_OTHER } },
};

static const BuiltinType *find_builtin(Oid oid)
{
    for (size_t i = 0; oid != InvalidOid && i < G_N_ELEMENTS(builtins); i++) {
        if (builtins[i].oid == oid || builtins[i].array_oid == oid)
            return &builtins[i];
    }
    return NULL;
}

static void apply_modifier(Type *type, int modifier)
{
    int length = modifier - MODIFIER_HEADER;

    if (type->kind == TYPE_TIME || type->kind == TYPE_TIMESTAMP || type->kind == TYPE_INSTANT) {
        type->scale = modifier < 0 ? MICROSECOND_SCALE : modifier;
    } else if (type->kind == TYPE_TEXT && length > 0) {
        type->max_chars = length;
    } else if (type->kind == TYPE_DECIMAL && length > 0) {
        type->precision = length >> 16;
        type->scale = ((length & 0x7FF) ^ 0x400) - 0x400; /* 11 bits with a sign */
    }
}

bool pg_builtin_type(Type *type, Oid oid, int modifier)
{
    const BuiltinType *builtin = find_builtin(oid);

    if (builtin && builtin->oid == oid) {
        *type = builtin->type;
        type->name = g_strdup(builtin->name);
        apply_modifier(type, modifier);
    } else if (builtin) {
        type->kind = TYPE_ARRAY;
        type->name = g_strconcat(builtin->name, "[]", NULL);
        type->element = g_new0(Type, 1);
        pg_builtin_type(type->element, builtin->oid, modifier);
    }
    type->native = oid;
    return builtin;
}

const char *pg_builtin_name(Oid oid)
{
    const BuiltinType *builtin = find_builtin(oid);

    return builtin && builtin->oid == oid ? builtin->name : NULL;
}

void pg_append_cast(GString *sql, const Type *type)
{
    const BuiltinType *builtin = find_builtin(type->native);

    g_string_append_printf(sql, "::%s%s", builtin ? builtin->name : type->name,
                           builtin && builtin->oid != type->native ? "[]" : "");
}

static bool holds(const BuiltinType *builtin, const Type *type)
{
    if (builtin->type.kind != type->kind)
        return false;
    if (type->kind == TYPE_INTEGER)
        return builtin->type.min <= type->min && builtin->type.max >= type->max;
    return type->kind != TYPE_OTHER || g_strcmp0(type->name, builtin->name) == 0;
}

static const char *plain_name(const Type *type, bool in_key)
{
    if (type->kind == TYPE_FLOAT)
        return type->precision == 24 ? "real" : "double precision";
    if (type->kind == TYPE_JSON)
        return !in_key && g_strcmp0(type->name, "json") == 0 ? "json" : "jsonb";
    for (size_t i = 0; i < G_N_ELEMENTS(builtins); i++) {
        if (holds(&builtins[i], type))
            return builtins[i].name;
    }
    return type->kind == TYPE_INTEGER ? "numeric(20)" : "text";
}

bool pg_append_type(const Dialect *dialect, GString *sql, const Type *type, bool in_key)
{
    if (type->kind == TYPE_ARRAY) {
        pg_append_type(dialect, sql, type->element, in_key);
        g_string_append(sql, "[]");
    } else if (type->kind == TYPE_DECIMAL && type->precision > 0 &&
               type->precision <= MAX_NUMERIC_DIGITS) {
        g_string_append_printf(sql, "numeric(%d,%d)", type->precision, type->scale);
    } else if (type->kind == TYPE_TEXT && type->max_chars > 0 && type->max_chars <= MAX_VARCHAR) {
        g_string_append_printf(sql, "varchar(%d)", (int)type->max_chars);
    } else {
        g_string_append(sql, plain_name(type, in_key));
    }
    return true;
}
