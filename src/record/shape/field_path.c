#include "src/record/shape/field_path.h"

#include "src/record/record.h"

static const char CLIMB[] = "../";

static char *unescape_step(char *taken)
{
    GString *step = g_string_new(taken);
    g_free(taken);
    g_string_replace(step, "~1", "/", 0);
    g_string_replace(step, "~0", "~", 0);
    return g_string_free(step, false);
}

FieldPath *field_path_new(const char *text)
{
    FieldPath *path = g_new0(FieldPath, 1);
    path->text = g_strdup(text);
    for (; g_str_has_prefix(text, CLIMB); text += strlen(CLIMB))
        path->climbs++;
    /* After a climb, the first separator says which kind the others are. */
    path->is_pointer = path->climbs > 0 ? text[strcspn(text, "./")] == '/' : *text == '/';
    text += *text == '/';

    path->steps = g_strsplit(text, path->is_pointer ? "/" : ".", -1);
    for (; path->steps[path->count]; path->count++) {
        if (path->is_pointer)
            path->steps[path->count] = unescape_step(path->steps[path->count]);
    }
    return path;
}

void field_path_free(FieldPath *path)
{
    g_strfreev(path->steps);
    g_free(path->text);
    g_free(path);
}

bool field_path_is_nested(const char *text)
{
    return *text == '/' || strchr(text, '.');
}

char *field_path_dotted(const char *text)
{
    g_autoptr(FieldPath) path = field_path_new(text);
    g_autofree char *steps = g_strjoinv(".", path->steps);
    return g_strdup_printf("%.*s%s", (int)(path->climbs * strlen(CLIMB)), text, steps);
}

/* Whether the step spells the first `size` bytes of the name. */
static bool spells(const char *step, const char *name, size_t size, StepSpelling spelling)
{
    if (span_equal(span_of(step), (Span){ name, size }))
        return true;
    if (spelling == SPELLING_EXACT)
        return false;
    g_autofree char *part = g_strndup(name, size);
    g_autofree char *folded_part = field_name_fold_case(part);
    g_autofree char *folded_step = field_name_fold_case(step);
    return *folded_step && g_str_equal(folded_step, folded_part);
}

guint field_path_match(const FieldPath *path, guint step, const char *name, StepSpelling spelling)
{
    if (path->is_pointer)
        return step < path->count && g_str_equal(path->steps[step], name);
    for (guint next = step; next < path->count; next++) {
        size_t size = strcspn(name, ".");
        if (!spells(path->steps[next], name, size, spelling))
            return 0;
        if (!name[size])
            return next - step + 1;
        name += size + 1;
    }
    return 0;
}

int field_path_position(const FieldPath *path, guint step)
{
    guint64 position;
    bool is_number =
        g_ascii_string_to_unsigned(path->steps[step], 10, 0, G_MAXINT, &position, NULL);
    return is_number ? (int)position : -1;
}

void json_pointer_append(GString *pointer, const char *name)
{
    g_string_append_c(pointer, '/');
    for (; *name; name++) {
        if (*name == '/' || *name == '~')
            g_string_append(pointer, *name == '/' ? "~1" : "~0");
        else
            g_string_append_c(pointer, *name);
    }
}
