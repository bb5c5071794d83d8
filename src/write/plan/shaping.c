#include "src/write/plan/shaping.h"

static const struct {
    const char *name;
    SetSource source;
} variables[] = {
    { "@now", SET_TO_NOW },
    { "@database", SET_TO_DATABASE },
    { "@file", SET_TO_FILE },
    { "@line", SET_TO_LINE },
};

static void path_rule_clear(void *rule)
{
    field_path_free(((PathRule *)rule)->path);
}

static void add_path(Shaping *shaping, const char *text, PathPurpose purpose)
{
    if (!text)
        return;
    PathRule rule = { field_path_new(text), purpose };
    g_array_append_val(shaping->rules.paths, rule);
    shaping->changes_every_record |= field_path_is_nested(text);
    if (path_rule_looks_outside(&rule))
        g_ptr_array_add(shaping->outer_paths, rule.path);
}

/* For names that may also be those of columns, or that no table is asked about. */
static void add_path_if_nested(Shaping *shaping, const char *text)
{
    if (text && field_path_is_nested(text))
        add_path(shaping, text, PATH_READS);
}

static bool add_paths(Shaping *shaping, const WriteOptions *options, Fault **fault)
{
    g_auto(GStrv) pairs = options->map ? split_pairs("map", options->map, fault) : NULL;
    for (char **pair = pairs; pair && *pair; pair += 2)
        add_path(shaping, *pair, PATH_READS);
    g_auto(GStrv) dropped = options->drop ? split_list(options->drop) : NULL;
    for (char **name = dropped; name && *name; name++)
        add_path(shaping, *name, PATH_DROPS);
    g_auto(GStrv) keys = options->keys ? split_list(options->keys) : NULL;
    for (char **name = keys; name && *name; name++)
        add_path_if_nested(shaping, *name);
    add_path_if_nested(shaping, options->version_field);
    add_path(shaping, options->sql_field, PATH_READS);
    add_path(shaping, options->type_field, PATH_STEERS);
    add_path(shaping, options->table_field, PATH_STEERS);
    add_path(shaping, options->database_field, PATH_STEERS);
    return pairs || !options->map;
}

GStrv shaping_split_sets(const char *list, Fault **fault)
{
    g_auto(GStrv) items = split_list(list);
    g_autoptr(GStrvBuilder) pairs = g_strv_builder_new();
    for (char **item = items; *item; item++) {
        /* The first colon, since times and addresses have their own. */
        char *colon = strchr(*item, ':');
        if (!colon || colon == *item) {
            fault_set(fault, FAULT_BAD_REQUEST,
                      "set must be a list of column:value pairs, and %s is none", QUOTED(*item));
            return NULL;
        }
        *colon = '\0';
        g_strv_builder_add_many(pairs, g_strstrip(*item), g_strstrip(colon + 1), NULL);
    }
    return g_strv_builder_end(pairs);
}

static bool read_set_value(SetRule *rule, const char *text, Fault **fault)
{
    if (text[0] != '@' || text[1] == '@') {
        text += text[0] == '@';
        rule->value = (Value){ text, (uint32_t)strlen(text), *text ? VALUE_UNTYPED : VALUE_STRING };
        return true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        rule->source = variables[i].source;
        if (g_str_equal(text, variables[i].name))
            return true;
    }
    fault_set(fault, FAULT_BAD_REQUEST, "set knows no %s", QUOTED(text));
    return fault_hint(fault, "it knows @now, @database, @file and @line; @@ stands for a plain @");
}

static bool add_set(Shaping *shaping, SetRule rule, Fault **fault)
{
    GArray *sets = shaping->rules.sets;
    for (guint i = 0; i < sets->len; i++) {
        if (g_str_equal(g_array_index(sets, SetRule, i).column, rule.column))
            return fault_set(fault, FAULT_BAD_REQUEST, "column %s is set twice",
                             QUOTED(rule.column));
    }
    g_array_append_val(sets, rule);
    shaping->changes_every_record = true;
    return true;
}

static bool add_sets(Shaping *shaping, const WriteOptions *options, Fault **fault)
{
    if (options->set && !(shaping->sets = shaping_split_sets(options->set, fault)))
        return false;
    for (char **pair = shaping->sets; pair && *pair; pair += 2) {
        SetRule rule = { pair[0] };
        if (!read_set_value(&rule, pair[1], fault) || !add_set(shaping, rule, fault))
            return false;
        if (rule.source == SET_TO_LINE && options->input.stream)
            return fault_set(fault, FAULT_BAD_REQUEST,
                             "@line is not known in a stream, which is sent in pieces");
    }
    return !options->record_column ||
           add_set(shaping, (SetRule){ options->record_column, SET_TO_RECORD }, fault);
}

Shaping *shaping_new(const WriteOptions *options, const GPtrArray *template_fields, Fault **fault)
{
    g_autoptr(Shaping) shaping = g_new0(Shaping, 1);
    NestedValues nested = options->script ? NESTED_JSON : input_nested_values(&options->input);
    shaping->rules = (ShapingRules){ g_array_new(false, false, sizeof(PathRule)),
                                     g_array_new(false, false, sizeof(SetRule)), nested };
    g_array_set_clear_func(shaping->rules.paths, path_rule_clear);
    shaping->outer_paths = g_ptr_array_new();
    for (guint i = 0; template_fields && i < template_fields->len; i++)
        add_path_if_nested(shaping, template_fields->pdata[i]);
    if (!add_paths(shaping, options, fault) || !add_sets(shaping, options, fault))
        return NULL;
    shaping->changes_every_record |= options->input.data_path && shaping->outer_paths->len > 0;
    return g_steal_pointer(&shaping);
}

void shaping_free(Shaping *shaping)
{
    g_array_unref(shaping->rules.paths);
    g_array_unref(shaping->rules.sets);
    g_ptr_array_unref(shaping->outer_paths);
    g_strfreev(shaping->sets);
    g_clear_pointer(&shaping->arena, arena_free);
    g_free(shaping);
}

static char *format_instant(int64_t microseconds)
{
    g_autoptr(GDateTime) second = g_date_time_new_from_unix_utc(microseconds / G_USEC_PER_SEC);
    g_autoptr(GDateTime) instant = g_date_time_add(second, microseconds % G_USEC_PER_SEC);
    return g_date_time_format(instant, "%FT%T.%fZ");
}

static void set_text(Shaping *shaping, SetRule *rule, const char *text)
{
    if (!shaping->arena)
        shaping->arena = arena_new();
    Span copy = arena_copy(shaping->arena, span_of(text ? text : ""));
    rule->value = value_of(copy, copy.size ? VALUE_STRING : VALUE_NULL);
}

void shaping_start(Shaping *shaping, const WriteRequest *request)
{
    for (guint i = 0; i < shaping->rules.sets->len; i++) {
        SetRule *rule = &g_array_index(shaping->rules.sets, SetRule, i);
        if (rule->source == SET_TO_NOW) {
            g_autofree char *now = format_instant(request->admitted_at);
            set_text(shaping, rule, now);
        } else if (rule->source == SET_TO_DATABASE) {
            set_text(shaping, rule, request->tenancy ? request->tenancy->name : NULL);
        } else if (rule->source == SET_TO_FILE) {
            set_text(shaping, rule, request->options.input.file_name);
        }
    }
}
