#include "pool/driver/dialect_postgres.h"

#include <string.h>

enum {
    DEFAULT_TIME_SCALE = 6
};

static const struct {
    const char *range;
    const char *multirange;
    TypeKind bound;
} ranges[] = {
    { "daterange", "datemultirange", TYPE_DATE },
    { "tsrange", "tsmultirange", TYPE_TIMESTAMP },
    { "tstzrange", "tstzmultirange", TYPE_INSTANT },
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

    return open && g_ascii_isdigit(open[1]) ? open[1] - '0' : DEFAULT_TIME_SCALE;
}

static void set_range(Type *type, TypeKind bound)
{
    type->subkind = SUBKIND_RANGE;
    type->element = g_new(Type, 1);
    *type->element = (Type){ .kind = bound, .scale = DEFAULT_TIME_SCALE, .has_infinities = true };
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
    }
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
        if (after_word(name, ranges[i].range) || after_word(name, ranges[i].multirange))
            set_range(type, ranges[i].bound);
    }
}
