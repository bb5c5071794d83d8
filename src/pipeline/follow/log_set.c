#include "src/pipeline/follow/log_set.h"

#include <inttypes.h>

#include "src/pipeline/follow/matching.h"

/* How long a file that is deleted or moved away stays open for a writer that still has it. */
#define LINGER G_TIME_SPAN_MINUTE

enum {
    MOST_FINISHED_MARKS = 16,
    MOST_UNFINISHED_MARKS = MAX_MARKS - MOST_FINISHED_MARKS - 2,
};

void log_set_clear(LogSet *set)
{
    for (guint i = 0; i < MAX_MARKS; i++)
        g_clear_pointer(&set->files[i], log_file_unref);
}

bool log_set_start(LogSet *set, const char *note, Fault **fault)
{
    log_set_clear(set);
    if (note)
        return follow_position_parse(&set->position, note, fault);

    set->position = (FollowPosition){ 0 };
    g_autoptr(GArray) siblings =
        sibling_files_list(set->path, set->rotated_directory, &set->position, fault);
    if (siblings && siblings->len > 0) {
        int64_t newest = g_array_index(siblings, Sibling, siblings->len - 1).status.modified;
        set->position.horizon = MIN(newest, NANOSECONDS(g_get_real_time()));
    }
    return siblings != NULL;
}

static bool is_same_file(const LogFile *file, const LogFile *other)
{
    return file && other &&
           file_identity_equal(log_file_status(file)->identity, log_file_status(other)->identity);
}

/* Whether to go on reading a file that is open, although it is no longer to be found. */
static bool lingers(const FileMark *mark, LogFile *held, const FileMatches *matches, guint index)
{
    if (!held || is_same_file(held, matches->found[index]) || is_same_file(held, matches->live))
        return false;
    if (log_file_is_compressed(held))
        return file_mark_has_unread(mark);
    log_file_refresh(held);
    const FileStatus *status = log_file_status(held);
    bool is_intact = false;
    file_mark_matches(mark, held, &is_intact, NULL);
    return is_intact && (status->size > mark->offset || !file_status_is_quiet(status, LINGER));
}

/* Only the first bytes of a compressed file are unpacked before its turn comes. */
static bool update_size(FileMark *mark, LogFile *file, bool was_measured, Fault **fault)
{
    if (log_file_is_compressed(file) && (was_measured || mark->size == UNKNOWN_SIZE))
        return true;
    return log_file_measure(file, &mark->size, fault) && file_mark_extend_head(mark, file, fault);
}

static void note_where_found(FollowPosition *position, FileMark *mark, const LogFile *found,
                             const LogFile *live)
{
    if (mark->flags & MARK_IS_LIVE && !is_same_file(found, live)) {
        position->rotates_by_truncation =
            live && file_identity_equal(log_file_status(live)->identity, mark->identity);
        mark->flags = position->rotates_by_truncation ? MARK_IS_COPY : 0;
    }
    mark->flags = found ? mark->flags & ~MARK_IS_GONE : mark->flags | MARK_IS_GONE;
    if (found) {
        mark->identity = log_file_status(found)->identity;
        mark->modified = log_file_status(found)->modified;
    }
}

/* `next` starts with the marks of `set`, and no files. */
static bool update_mark(LogSet *next, const LogSet *set, const FileMatches *matches, guint index,
                        Fault **fault)
{
    FileMark *mark = &next->position.marks[index];
    LogFile *held = set->files[index];
    LogFile *file = lingers(mark, held, matches, index) ? held : matches->found[index];
    bool was_measured = file &&
                        file_identity_equal(log_file_status(file)->identity, mark->identity) &&
                        (file == held || !file_mark_has_unread(mark));
    note_where_found(&next->position, mark, matches->found[index], matches->live);
    if (!file) {
        mark->size = mark->offset;
        return true;
    }
    next->files[index] = log_file_ref(file);
    if (!update_size(mark, file, was_measured, fault))
        return false;
    if (!file_mark_has_unread(mark))
        log_file_drop_unpacked(file);
    return true;
}

static bool check_seen_bytes_remain(const LogSet *set, const LogSet *next, Fault **fault)
{
    for (guint i = 0; i < set->position.count; i++) {
        const FileMark *before = &set->position.marks[i];
        int64_t size = next->position.marks[i].size;
        bool has_shrunk = before->size == UNKNOWN_SIZE ? !next->files[i] : size < before->size;
        if (file_mark_has_unread(before) && has_shrunk)
            return fault_set(
                fault, FAULT_BAD_INPUT,
                "%s: lines are gone: a file was truncated or deleted when only %" PRId64
                " of its lines had been written",
                set->path, before->lines);
    }
    return true;
}

static bool has_vanished(const LogSet *set, const LogSet *next, guint index)
{
    return !next->files[index] && !(set->position.marks[index].flags & MARK_IS_GONE);
}

/* An empty file is passed over, since nothing can identify it once it is compressed. */
static bool predecessor_has_vanished(const LogSet *set, const LogSet *next, guint index)
{
    while (index-- > 0) {
        if (set->position.marks[index].head.size > 0)
            return has_vanished(set, next, index);
    }
    return false;
}

/*
 * A file of which nothing was written cannot be told from those that came after it. Rotation
 * deletes the oldest first, so it is still there if the one before it is.
 */
static bool may_have_lost_lines(const LogSet *set, const LogSet *next, const FileMatches *matches)
{
    if (set->position.count == 0)
        return false;
    guint newest = set->position.count - 1;
    bool is_missing = has_vanished(set, next, newest);
    if (!file_mark_is_at_start(&set->position.marks[newest]) || matches->unmarked->len == 0)
        return is_missing;
    bool is_uncertain = is_missing || is_same_file(next->files[newest], matches->live);
    return is_uncertain && predecessor_has_vanished(set, next, newest);
}

static bool check_nothing_is_lost(const LogSet *set, const LogSet *next, const FileMatches *matches,
                                  bool is_watching, Fault **fault)
{
    if (!check_seen_bytes_remain(set, next, fault))
        return false;
    if (is_watching || !may_have_lost_lines(set, next, matches))
        return true;
    return fault_set(fault, FAULT_BAD_INPUT,
                     "%s: lines may be gone: the file that was written up to line %" PRId64
                     " has since been truncated, deleted or moved away",
                     set->path, set->position.marks[set->position.count - 1].lines);
}

static void remove_mark(LogSet *set, guint index)
{
    FollowPosition *position = &set->position;
    g_clear_pointer(&set->files[index], log_file_unref);
    position->count--;
    for (guint i = index; i < position->count; i++) {
        position->marks[i] = position->marks[i + 1];
        set->files[i] = g_steal_pointer(&set->files[i + 1]);
    }
}

static bool insert_mark(LogSet *set, guint index, LogFile *file, MarkFlag flags, Fault **fault)
{
    FollowPosition *position = &set->position;
    for (guint i = position->count++; i > index; i--) {
        position->marks[i] = position->marks[i - 1];
        set->files[i] = set->files[i - 1];
    }
    const FileStatus *status = log_file_status(file);
    int64_t size = log_file_is_compressed(file) ? UNKNOWN_SIZE : status->size;
    position->marks[index] = (FileMark){ status->identity, status->modified, size, .flags = flags };
    set->files[index] = log_file_ref(file);
    return file_mark_extend_head(&position->marks[index], file, fault);
}

static guint count_unfinished(const FollowPosition *position)
{
    guint count = 0;
    for (guint i = 0; i < position->count; i++)
        count += file_mark_has_unread(&position->marks[i]);
    return count;
}

/* The horizon takes the place of the mark whose file was modified least recently. */
static void forget_one_finished(LogSet *set)
{
    FollowPosition *position = &set->position;
    const FileMark *oldest = NULL;
    for (guint i = 0; i + 1 < position->count; i++) {
        const FileMark *mark = &position->marks[i];
        if (!file_mark_has_unread(mark) && (!oldest || mark->modified < oldest->modified))
            oldest = mark;
    }
    position->horizon = MAX(position->horizon, oldest->modified);
    remove_mark(set, (guint)(oldest - position->marks));
}

static void forget_old_marks(LogSet *set)
{
    FollowPosition *position = &set->position;
    for (guint i = position->count; i-- > 0;) {
        if (!set->files[i] && file_mark_is_at_start(&position->marks[i]))
            remove_mark(set, i);
    }
    while (position->count - count_unfinished(position) > MOST_FINISHED_MARKS)
        forget_one_finished(set);
}

static bool mark_new_files(LogSet *set, const FileMatches *matches, Fault **fault)
{
    FollowPosition *position = &set->position;
    const FileMark *newest = position->count > 0 ? &position->marks[position->count - 1] : NULL;
    bool has_live = newest && newest->flags & MARK_IS_LIVE;
    if (has_live && matches->unmarked->len > 0)
        position->rotates_by_truncation = file_mark_is_at_start(newest);

    guint marked = 0;
    for (; marked < matches->unmarked->len; marked++) {
        if (count_unfinished(position) >= MOST_UNFINISHED_MARKS || position->count + 1 >= MAX_MARKS)
            break;
        if (!insert_mark(set, position->count - has_live, matches->unmarked->pdata[marked],
                         position->rotates_by_truncation ? MARK_IS_COPY : 0, fault))
            return false;
    }
    set->has_backlog = marked < matches->unmarked->len || position->count == MAX_MARKS;
    return has_live || set->has_backlog || !matches->live ||
           insert_mark(set, position->count, matches->live, MARK_IS_LIVE, fault);
}

static LookResult judge_loss(const LogSet *set, LogSet *next, const FileMatches *matches,
                             LookOptions options, Fault **fault)
{
    g_autoptr(Fault) loss = NULL;
    if (check_nothing_is_lost(set, next, matches, options.is_watching, &loss)) {
        guint newest = set->position.count - 1;
        if (set->position.count > 0 && has_vanished(set, next, newest) &&
            next->position.marks[newest].flags & MARK_IS_COPY)
            set->observer->notice("%s was truncated, and is read from its start", set->path);
        return LOOK_DONE;
    }
    if (!options.accepts_loss) {
        fault_pass(fault, g_steal_pointer(&loss));
        fault_hint(fault, "--accept-data-loss goes on with the lines that are left; if rotated "
                          "files are in another directory, name it with --rotated-dir; if this is "
                          "another machine's file, give it its own --watermark");
        return LOOK_FOUND_LOSS;
    }
    set->observer->notice("warning: %s", loss->message);
    for (guint i = 0; i < next->position.count; i++)
        next->position.marks[i].flags &= ~MARK_IS_COPY;
    return LOOK_DONE;
}

/* Otherwise its mark would pair the size from before the truncation with the bytes from after. */
static bool check_not_just_truncated(LogFile *live, Fault **fault)
{
    int64_t size = log_file_status(live)->size;
    log_file_refresh(live);
    return log_file_status(live)->size >= size ||
           fault_set(fault, FAULT_UNAVAILABLE, "%s keeps being truncated", log_file_path(live));
}

static LookResult update_set(LogSet *next, const LogSet *set, LookOptions options, Fault **fault)
{
    g_auto(FileMatches) matches = { 0 };
    if (!file_matches_find(&matches, set->path, set->rotated_directory, &set->position, set->files,
                           fault))
        return LOOK_FAILED;
    for (guint i = 0; i < set->position.count; i++) {
        if (!update_mark(next, set, &matches, i, fault))
            return LOOK_FAILED;
    }
    LookResult result = judge_loss(set, next, &matches, options, fault);
    if (result != LOOK_DONE)
        return result;
    forget_old_marks(next);
    if (!mark_new_files(next, &matches, fault))
        return LOOK_FAILED;
    return !matches.live || check_not_just_truncated(matches.live, fault) ? LOOK_DONE : LOOK_FAILED;
}

LookResult log_set_look(LogSet *set, LookOptions options, Fault **fault)
{
    LogSet next = { set->path, set->rotated_directory, set->observer, set->position };
    LookResult result = update_set(&next, set, options, fault);
    log_set_clear(result == LOOK_DONE ? set : &next);
    if (result == LOOK_DONE)
        *set = next;
    return result;
}
