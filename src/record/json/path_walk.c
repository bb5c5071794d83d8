#include "src/record/json/path_walk.h"

#include "src/core/json.h"
#include "src/record/shape/members.h"

enum {
    MOST_NAMES_SHOWN = 12
};

/* Neither is a step of the path. */
enum {
    OFF_PATH = -1,
    NO_VALUE = -2,
};

/* An object or array that is open. */
typedef struct {
    char closer;
    int step;      /* the one that is looked for in it, or OFF_PATH */
    int64_t count; /* of its members so far */
    int matches;
    int match_with_target; /* which of those led to a target, from 1; or 0 */
    size_t names_start;    /* of its own in PathWalk.names */
} WalkLevel;

struct PathWalk {
    JsonScanner *scanner;
    const FieldPath *path;
    guint steps;
    guint first_wildcard; /* the path's length if it has none */
    GArray *levels;
    int pending; /* the step for the value that the window starts with */
    bool has_stopped_at_object;
    const char *name; /* of the last member, in `scratch` */
    GString *names;   /* the first few of each open object, for a message */
    Arena *scratch;
    WalkOutcome outcome;
};

PathWalk *path_walk_new(JsonScanner *scanner, const FieldPath *path, guint steps)
{
    PathWalk *walk = g_new(PathWalk, 1);
    *walk = (PathWalk){ scanner, path, steps };
    while (walk->first_wildcard < path->count &&
           !field_path_is_wildcard(path, walk->first_wildcard))
        walk->first_wildcard++;
    walk->levels = g_array_new(false, false, sizeof(WalkLevel));
    walk->names = g_string_new(NULL);
    walk->scratch = arena_new();
    return walk;
}

void path_walk_free(PathWalk *walk)
{
    fault_free(walk->outcome.miss);
    arena_free(walk->scratch);
    g_string_free(walk->names, true);
    g_array_unref(walk->levels);
    g_free(walk);
}

void path_walk_start(PathWalk *walk)
{
    fault_free(walk->outcome.miss);
    walk->outcome = (WalkOutcome){ 0 };
    walk->pending = 0;
}

guint path_walk_step(const PathWalk *walk)
{
    return (guint)walk->pending;
}

WalkOutcome *path_walk_outcome(PathWalk *walk)
{
    return &walk->outcome;
}

static char next_byte(const PathWalk *walk)
{
    return window_bytes(walk->scanner->window).data[0];
}

static WalkLevel *top_level(const PathWalk *walk)
{
    return &g_array_index(walk->levels, WalkLevel, walk->levels->len - 1);
}

static bool is_first_miss(const PathWalk *walk)
{
    return !walk->outcome.miss && !walk->outcome.has_target;
}

static void note_miss(PathWalk *walk, int step, const char *what_is_there)
{
    const FieldPath *path = walk->path;
    walk->outcome.missed_outside_arrays |= (guint)step < walk->first_wildcard;
    if (!is_first_miss(walk))
        return;
    Excerpt wanted = excerpt(span_of(path->steps[step]));
    fault_set(&walk->outcome.miss, FAULT_BAD_INPUT,
              "there is nothing at data_path %s: where it looks for %s, there is %s",
              QUOTED(path->text), wanted.text, what_is_there);
    window_locate_fault(walk->scanner->window, 0, &walk->outcome.miss);
}

static bool open_level(PathWalk *walk, int step, Fault **fault)
{
    JsonScanner *scanner = walk->scanner;
    if (!check_depth((int)walk->levels->len + 1, scanner->limits, fault))
        return window_locate_fault(scanner->window, 0, fault);
    WalkLevel level = { next_byte(walk) == '{' ? '}' : ']', step, .names_start = walk->names->len };
    g_array_append_val(walk->levels, level);
    window_consume(scanner->window, 1);
    return true;
}

static void close_level(PathWalk *walk)
{
    const WalkLevel *level = top_level(walk);
    bool is_object = level->closer == '}';
    if (level->step != OFF_PATH && level->matches == 0 &&
        !field_path_is_wildcard(walk->path, (guint)level->step)) {
        g_autofree char *there =
            !is_object ? g_strdup("a shorter array")
            : level->count == 0
                ? g_strdup("an empty object")
                : g_strconcat("an object with ", walk->names->str + level->names_start, NULL);
        note_miss(walk, level->step, there);
    }
    g_string_truncate(walk->names, level->names_start);
    g_array_set_size(walk->levels, walk->levels->len - 1);
    window_consume(walk->scanner->window, 1);
}

static void scan_without_members(JsonScanner *scanner)
{
    json_scan(&scanner->cursor, &scanner->value, NULL);
}

/* An object or array that runs past the window is opened, and passed over a member at a time. */
static bool pass_value(PathWalk *walk, Fault **fault)
{
    JsonScanner *scanner = walk->scanner;
    bool is_container = next_byte(walk) == '{' || next_byte(walk) == '[';
    if (!scanner_scan(scanner, scan_without_members, is_container ? 0 : SIZE_MAX, fault))
        return false;
    if (!scanner->cursor.expected) {
        window_consume(scanner->window, scanner_offset(scanner));
        return true;
    }
    return is_container && scanner_needs_more(scanner) ? open_level(walk, OFF_PATH, fault)
                                                       : scanner_fail_for_syntax(scanner, fault);
}

static void scan_name(JsonScanner *scanner)
{
    JsonCursor *cursor = &scanner->cursor;
    if (*cursor->at != '"') {
        cursor->expected = "a name in double quotes";
    } else if (json_scan(cursor, &scanner->value, NULL)) {
        cursor->at = json_skip_space(cursor->at);
        if (*cursor->at == ':')
            cursor->at++;
        else
            cursor->expected = "a colon";
    }
}

static bool read_name(PathWalk *walk, Fault **fault)
{
    JsonScanner *scanner = walk->scanner;
    if (!scanner_scan_valid(scanner, scan_name, fault))
        return false;
    arena_clear(walk->scratch);
    walk->name = member_name(&scanner->value, walk->scratch);
    window_consume(scanner->window, scanner_offset(scanner));
    return scanner_skip_space(scanner, fault);
}

static void list_name(PathWalk *walk, const WalkLevel *level)
{
    if (level->count <= MOST_NAMES_SHOWN)
        g_string_append_printf(walk->names, "%s%s", level->count > 1 ? ", " : "",
                               QUOTED(walk->name));
    else if (level->count == MOST_NAMES_SHOWN + 1)
        g_string_append(walk->names, " and more");
}

/* The step for the value of the level's current member. */
static int step_of_member(PathWalk *walk, WalkLevel *level)
{
    if (level->step == OFF_PATH)
        return OFF_PATH;
    guint step = (guint)level->step;
    if (field_path_is_wildcard(walk->path, step))
        return level->step + 1;

    guint taken = level->closer == '}'
                      ? field_path_match(walk->path, step, walk->name, SPELLING_EXACT)
                      : field_path_position(walk->path, step) == level->count - 1;
    if (level->closer == '}' && level->matches == 0 && is_first_miss(walk))
        list_name(walk, level);
    level->matches += taken > 0;
    return taken > 0 ? level->step + (int)taken : OFF_PATH;
}

/* Moves to the value of the next member, or past the end of the level. */
static bool advance_in_level(PathWalk *walk, Fault **fault)
{
    WalkLevel *level = top_level(walk);
    if (!scanner_skip_space(walk->scanner, fault))
        return false;
    if (next_byte(walk) == level->closer) {
        close_level(walk);
        return true;
    }
    if (level->count++ > 0 && !scanner_pass_comma(walk->scanner, level->closer, fault))
        return false;
    if (level->closer == '}' && !read_name(walk, fault))
        return false;
    walk->pending = step_of_member(walk, level);
    return true;
}

/* Which of two members was meant cannot be known before the first has given its records. */
static bool note_target(PathWalk *walk, Fault **fault)
{
    walk->outcome.has_target = true;
    for (guint i = 0; i < walk->levels->len; i++) {
        WalkLevel *level = &g_array_index(walk->levels, WalkLevel, i);
        if (level->match_with_target == 0)
            level->match_with_target = level->matches;
        if (level->match_with_target != level->matches) {
            fault_set(fault, FAULT_BAD_INPUT, "two members of one object are at data_path %s",
                      QUOTED(walk->path->text));
            if (!walk->path->is_pointer)
                fault_hint(fault, "a JSON Pointer tells /a.b from /a/b");
            return window_locate_fault(walk->scanner->window, 0, fault);
        }
    }
    return true;
}

/* Senders write null for an empty array. */
static bool is_missing_array(const PathWalk *walk, guint step)
{
    bool is_element = step == walk->path->count && field_path_is_wildcard(walk->path, step - 1);
    return next_byte(walk) == 'n' && step >= walk->first_wildcard && !is_element &&
           walk->first_wildcard < walk->path->count;
}

/* Where * finds no array, the value stands for an array of itself alone. */
static int skip_wildcards(const PathWalk *walk, int step)
{
    if (step == OFF_PATH || is_missing_array(walk, (guint)step))
        return OFF_PATH;
    while ((guint)step < walk->path->count && field_path_is_wildcard(walk->path, (guint)step) &&
           next_byte(walk) != '[')
        step++;
    return (guint)step > walk->steps ? OFF_PATH : step;
}

static bool enter_value(PathWalk *walk, int step, Fault **fault)
{
    if (step == OFF_PATH)
        return pass_value(walk, fault);
    bool is_array = next_byte(walk) == '[';
    bool takes_array = field_path_is_wildcard(walk->path, (guint)step) ||
                       field_path_position(walk->path, (guint)step) >= 0;
    if (next_byte(walk) == '{' || (is_array && takes_array))
        return open_level(walk, step, fault);
    note_miss(walk, step, is_array ? "an array, whose elements * stands for" : "no object");
    return pass_value(walk, fault);
}

WalkEvent path_walk_next(PathWalk *walk, Fault **fault)
{
    for (;;) {
        if (walk->pending == NO_VALUE && walk->levels->len == 0)
            return WALK_ENDED;
        if (walk->pending == NO_VALUE) {
            if (!advance_in_level(walk, fault))
                return WALK_FAILED;
            continue;
        }
        int step = walk->pending = skip_wildcards(walk, walk->pending);
        bool is_target = step == (int)walk->path->count;
        bool is_new_object = step != OFF_PATH && !is_target && next_byte(walk) == '{' &&
                             !walk->has_stopped_at_object;
        if ((walk->has_stopped_at_object = is_new_object))
            return WALK_AT_OBJECT;

        walk->pending = NO_VALUE;
        if (is_target)
            return note_target(walk, fault) ? WALK_AT_TARGET : WALK_FAILED;
        if (!enter_value(walk, step, fault))
            return WALK_FAILED;
    }
}

static bool gather_member(PathWalk *walk, GString *object, Fault **fault)
{
    JsonScanner *scanner = walk->scanner;
    if (!scanner_scan_valid(scanner, scan_without_members, fault))
        return false;
    size_t size = scanner_offset(scanner);
    if (!window_check_size(scanner->window, object->len + size, fault))
        return false;
    if (object->len == 0)
        g_string_append_c(object, '{');
    json_add_key(object, walk->name);
    g_string_append_len(object, window_bytes(scanner->window).data, (gssize)size);
    window_consume(scanner->window, size);
    return true;
}

bool path_walk_gather(PathWalk *walk, MemberTest *is_wanted, const void *context, GString *object,
                      Fault **fault)
{
    guint step = path_walk_step(walk);
    guint outer_levels = walk->levels->len;
    walk->has_stopped_at_object = false;
    bool is_readable = open_level(walk, OFF_PATH, fault);
    while (is_readable && walk->levels->len > outer_levels) {
        walk->pending = NO_VALUE;
        is_readable = advance_in_level(walk, fault);
        if (!is_readable || walk->pending == NO_VALUE)
            continue;
        bool is_own = walk->levels->len == outer_levels + 1;
        is_readable = is_own && is_wanted(context, step, walk->name)
                          ? gather_member(walk, object, fault)
                          : pass_value(walk, fault);
    }
    if (object->len > 0)
        g_string_append_c(object, '}');
    return is_readable;
}
