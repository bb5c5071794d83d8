#include "src/cli/output/rejects_file.h"

#include <sys/stat.h>

#include "src/cli/command.h"
#include "src/cli/output/output_file.h"
#include "src/record/reader.h"
#include "src/record/rejects.h"

typedef struct {
    OutputFile *output;
    char *path;
    char *layout; /* format and prologue; NULL while the part is empty */
    char *epilogue;
} RejectsPart;

struct RejectsFile {
    const char *path;
    const char *const *inputs;
    GArray *parts;
    bool keeps_earlier;
    guint latest_number;
    bool inputs_differ; /* in format, by their names */
};

/* A pipe or a device takes every part. */
static char *numbered_path(const char *path, guint number)
{
    struct stat status;
    if (number == 1 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        return g_strdup(path);
    const char *slash = strrchr(path, '/');
    const char *extension = strchrnul(slash ? slash + 2 : path + 1, '.');
    return g_strdup_printf("%.*s.%u%s", (int)(extension - path), path, number, extension);
}

/* The ending under which rejects of that format are read right, or NULL if there is none. */
static const char *ending_for(const char *format)
{
    if (!format || !format_canonical_name(format))
        return NULL;
    format = rejects_format(format);
    g_autofree char *file_name = g_strconcat(".", format, NULL);
    return format_for_file_name(file_name) ? format : NULL;
}

static bool would_be_misread(const char *path, const char *ending)
{
    const char *named = format_for_file_name(path);
    return ending && named &&
           !g_str_equal(format_canonical_name(named), format_canonical_name(ending));
}

/* As bad.json.gz for bad.csv.gz. */
static char *with_ending(const char *path, const char *ending)
{
    if (!would_be_misread(path, ending))
        return g_strdup(path);
    g_autofree char *stem = compression_strip_suffix(path);
    return g_strdup_printf("%.*s.%s%s", (int)(strrchr(stem, '.') - stem), stem, ending,
                           path + strlen(stem));
}

char *rejects_file_name_for(const char *path, const char *format)
{
    return with_ending(path, ending_for(format));
}

static bool formats_differ(const char *const *inputs)
{
    for (size_t i = 0; inputs[i] && inputs[i + 1]; i++) {
        if (g_strcmp0(format_for_file_name(inputs[i]), format_for_file_name(inputs[i + 1])) != 0)
            return true;
    }
    return false;
}

static bool has_content(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

static char *next_path(RejectsFile *file, const char *ending)
{
    g_autofree char *first = with_ending(file->path, ending);
    for (;;) {
        g_autofree char *path = numbered_path(first, ++file->latest_number);
        if (!file->keeps_earlier || !has_content(path))
            return g_steal_pointer(&path);
    }
}

static RejectsPart *open_part(RejectsFile *file, const char *ending, Fault **fault)
{
    g_autofree char *path = next_path(file, ending);
    OutputFile *output = output_file_open(path, file->inputs, fault);
    if (!output)
        return NULL;
    RejectsPart part = { output, g_steal_pointer(&path) };
    g_array_append_val(file->parts, part);
    return &g_array_index(file->parts, RejectsPart, file->parts->len - 1);
}

RejectsFile *rejects_file_open(const char *path, const char *const *inputs, bool keeps_earlier,
                               Fault **fault)
{
    RejectsFile *file = g_new(RejectsFile, 1);
    *file = (RejectsFile){ path, inputs, g_array_new(false, false, sizeof(RejectsPart)),
                           keeps_earlier, .inputs_differ = formats_differ(inputs) };
    const RejectsPart *first = open_part(file, NULL, fault);
    if (!first) {
        rejects_file_close(file, false, NULL);
        return NULL;
    }
    if (file->latest_number > 1)
        say("%s keeps an earlier run's rejects, and this run's go to %s", path, first->path);
    return file;
}

static RejectsPart *part_for(RejectsFile *file, const char *layout, const char *format,
                             Fault **fault)
{
    const char *ending = file->inputs_differ ? ending_for(format) : NULL;
    for (guint i = 0; i < file->parts->len; i++) {
        RejectsPart *part = &g_array_index(file->parts, RejectsPart, i);
        if (part->layout ? g_str_equal(part->layout, layout)
                         : !would_be_misread(part->path, ending))
            return part;
    }
    return open_part(file, ending, fault);
}

static bool write_source(void *output, Span text, Fault **fault)
{
    return output_file_write(output, text, fault);
}

bool rejects_file_add(RejectsFile *file, const Reply *reply, const char *format, const char **path,
                      Fault **fault)
{
    /* Empties the file, so that an earlier run's rejects are not taken for this one's. */
    if (!output_file_write(g_array_index(file->parts, RejectsPart, 0).output, span_of(""), fault))
        return false;
    if (reply_counts(reply).rejected == 0)
        return true;

    const char *prologue = json_find_text(reply_json(reply), "source_prologue");
    g_autofree char *layout = g_strconcat(format_canonical_name(format), "\n", prologue, NULL);
    RejectsPart *part = part_for(file, layout, format, fault);
    if (!part)
        return false;
    if (part != &g_array_index(file->parts, RejectsPart, 0))
        *path = part->path;
    if (!part->layout) {
        part->layout = g_steal_pointer(&layout);
        part->epilogue = g_strdup(json_find_text(reply_json(reply), "source_epilogue"));
        if (prologue && !output_file_write(part->output, span_of(prologue), fault))
            return false;
    }
    return rejects_for_each_source(reply_list(reply, LIST_REJECTS), write_source, part->output,
                                   fault) &&
           output_file_flush(part->output, fault);
}

bool rejects_file_close(RejectsFile *file, bool inputs_are_done, Fault **fault)
{
    bool closed = true;
    for (guint i = 0; i < file->parts->len; i++) {
        RejectsPart *part = &g_array_index(file->parts, RejectsPart, i);
        if (part->epilogue)
            closed &= output_file_write(part->output, span_of(part->epilogue), fault);
        closed &= output_file_close(part->output, inputs_are_done && closed, fault);
        g_free(part->path);
        g_free(part->layout);
        g_free(part->epilogue);
    }
    g_array_unref(file->parts);
    g_free(file);
    return closed;
}
