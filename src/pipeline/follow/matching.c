#include "src/pipeline/follow/matching.h"

#include <errno.h>

#include "src/record/compression/compression.h"

typedef struct {
    FileMatches *matches;
    const char *path;
    const FollowPosition *position;
    LogFile *const *held;
    GArray *siblings;
    GHashTable *patterns;      /* of the names under which marked files were found */
    const FileMark *live_mark; /* or NULL */
    bool live_is_same;         /* it still has that mark's inode and content */
} Matcher;

typedef bool MarkTest(const FileMark *mark, LogFile *file, bool *matches, Fault **fault);

void file_matches_clear(FileMatches *matches)
{
    g_clear_pointer(&matches->live, log_file_unref);
    for (guint i = 0; i < MAX_MARKS; i++)
        g_clear_pointer(&matches->found[i], log_file_unref);
    g_clear_pointer(&matches->unmarked, g_ptr_array_unref);
}

static bool fail_in_rotation(const Matcher *matcher, Fault **fault)
{
    return fault_set(fault, FAULT_UNAVAILABLE, "the files beside %s keep changing", matcher->path);
}

static Sibling *sibling_at(const Matcher *matcher, guint index)
{
    return &g_array_index(matcher->siblings, Sibling, index);
}

static bool has_identity(const LogFile *file, FileIdentity identity)
{
    return file && file_identity_equal(log_file_status(file)->identity, identity);
}

static bool open_live(const Matcher *matcher, LogFile **live, bool *is_same, Fault **fault)
{
    FileStatus status;
    *is_same = false;
    if (!file_status_read(matcher->path, &status) && errno == ENOENT)
        return true;
    *live = log_file_open(matcher->path, fault);
    if (!*live)
        return false;
    if (log_file_is_compressed(*live)) {
        fault_set(fault, FAULT_BAD_INPUT, "%s is compressed, so it cannot be followed",
                  matcher->path);
        return fault_hint(fault, "put reads it without --follow");
    }
    const FileMark *mark = matcher->live_mark;
    return !mark || !has_identity(*live, mark->identity) ||
           file_mark_matches(mark, *live, is_same, fault);
}

/* `held` is used if it is that file, which saves unpacking it again. */
static bool open_sibling(const Matcher *matcher, Sibling *sibling, LogFile *held, Fault **fault)
{
    if (sibling->file)
        return true;
    if (has_identity(held, sibling->status.identity)) {
        sibling->file = log_file_ref(held);
        log_file_refresh(held);
        log_file_set_path(held, sibling->path);
        return true;
    }
    sibling->file = log_file_open(sibling->path, fault);
    return sibling->file && (has_identity(sibling->file, sibling->status.identity) ||
                             fail_in_rotation(matcher, fault));
}

static void take_sibling(Matcher *matcher, guint mark, Sibling *sibling)
{
    matcher->matches->found[mark] = log_file_ref(sibling->file);
    sibling->is_taken = true;
    g_hash_table_add(matcher->patterns, sibling->pattern);
}

static bool match_by_identity(Matcher *matcher, guint index, Fault **fault)
{
    const FileMark *mark = &matcher->position->marks[index];
    for (guint i = 0; i < matcher->siblings->len; i++) {
        Sibling *sibling = sibling_at(matcher, i);
        if (sibling->is_taken || !file_identity_equal(sibling->status.identity, mark->identity))
            continue;
        if (!open_sibling(matcher, sibling, matcher->held[index], fault))
            return false;
        bool is_match = sibling->status.modified == mark->modified;
        if (!log_file_is_compressed(sibling->file) &&
            !file_mark_matches(mark, sibling->file, &is_match, fault))
            return false;
        if (is_match) {
            take_sibling(matcher, index, sibling);
            break;
        }
    }
    return true;
}

/* Names such as app-1.log may be other logs, unless this one is seen to be rotated to them. */
static bool is_named_as_rotated(const Matcher *matcher, const Sibling *sibling)
{
    return sibling->has_rotated_name || g_hash_table_contains(matcher->patterns, sibling->pattern);
}

static bool is_after_horizon(const Matcher *matcher, const Sibling *sibling)
{
    return sibling->status.modified > matcher->position->horizon;
}

/* Passes over a sibling that is empty, or is a copy of a log that is yet to be truncated. */
static bool set_aside_if_copy(const Matcher *matcher, Sibling *sibling, Fault **fault)
{
    LogFile *live = matcher->matches->live;
    const FileStatus *status = log_file_status(sibling->file);
    sibling->is_taken = status->size == 0;
    if (!live || sibling->is_taken)
        return true;
    bool may_be_copy = log_file_is_compressed(sibling->file)
                           ? matcher->live_is_same
                           : status->identity.born >= log_file_status(live)->identity.born;
    return !may_be_copy || log_file_is_start_of(sibling->file, live, &sibling->is_taken, fault);
}

static bool may_hold(const Matcher *matcher, const FileMark *mark, const Sibling *sibling)
{
    bool is_compressed = compression_of_file_name(sibling->path) != COMPRESSION_NONE;
    if (sibling->is_taken || (mark->flags & MARK_IS_GONE && !is_compressed))
        return false;
    bool is_still_live = mark == matcher->live_mark && matcher->live_is_same;
    /* Some tools keep the time of what they compress only to the second. */
    bool has_its_time =
        sibling->status.modified + NANOSECONDS(2 * G_TIME_SPAN_SECOND) >= mark->modified;
    return is_after_horizon(matcher, sibling) || (is_compressed && has_its_time && !is_still_live);
}

static bool try_sibling(Matcher *matcher, guint index, Sibling *sibling, MarkTest *test,
                        Fault **fault)
{
    bool is_match = false;
    if (!open_sibling(matcher, sibling, NULL, fault) || !set_aside_if_copy(matcher, sibling, fault))
        return false;
    if (!sibling->is_taken &&
        !test(&matcher->position->marks[index], sibling->file, &is_match, fault))
        return false;
    if (is_match)
        take_sibling(matcher, index, sibling);
    return true;
}

/* Another name may be any program's file, so it comes second, and need not be readable. */
static bool match_by_content(Matcher *matcher, guint index, MarkTest *test, Fault **fault)
{
    const FileMark *mark = &matcher->position->marks[index];
    LogFile *const *found = &matcher->matches->found[index];
    if (mark->head.size == 0)
        return true;
    for (guint i = 0; i < matcher->siblings->len && !*found; i++) {
        Sibling *sibling = sibling_at(matcher, i);
        if (is_named_as_rotated(matcher, sibling) && may_hold(matcher, mark, sibling) &&
            !try_sibling(matcher, index, sibling, test, fault))
            return false;
    }
    if (mark == matcher->live_mark && matcher->live_is_same)
        return true;
    for (guint i = 0; i < matcher->siblings->len && !*found; i++) {
        Sibling *sibling = sibling_at(matcher, i);
        if (!is_named_as_rotated(matcher, sibling) && may_hold(matcher, mark, sibling))
            try_sibling(matcher, index, sibling, test, NULL);
    }
    return true;
}

/* A log that was restored or moved to another disk has a new inode. */
static bool match_live(Matcher *matcher, Fault **fault)
{
    FileMatches *matches = matcher->matches;
    const FileMark *mark = matcher->live_mark;
    if (!mark || !matches->live || matches->found[mark - matcher->position->marks])
        return true;
    bool is_match = matcher->live_is_same;
    bool may_have_moved =
        !has_identity(matches->live, mark->identity) && !file_mark_is_at_start(mark);
    if (may_have_moved && !file_mark_matches(mark, matches->live, &is_match, fault))
        return false;
    if (is_match)
        matches->found[mark - matcher->position->marks] = log_file_ref(matches->live);
    return true;
}

static int compare_offsets_downward(const void *a, const void *b, void *position)
{
    const FileMark *marks = ((const FollowPosition *)position)->marks;
    int64_t one = marks[*(const guint *)a].offset;
    int64_t other = marks[*(const guint *)b].offset;
    return (one < other) - (one > other);
}

/* A mark that has got further chooses first, since files may well start alike. */
static bool match_marks(Matcher *matcher, Fault **fault)
{
    guint count = matcher->position->count;
    guint order[MAX_MARKS];
    for (guint i = 0; i < count; i++) {
        order[i] = i;
        if (!match_by_identity(matcher, i, fault))
            return false;
    }
    g_qsort_with_data(order, (int)count, sizeof *order, compare_offsets_downward,
                      (void *)matcher->position);
    for (guint i = 0; i < count; i++) {
        if (!match_by_content(matcher, order[i], file_mark_matches, fault))
            return false;
    }
    if (!match_live(matcher, fault))
        return false;
    for (guint i = 0; i < count; i++) {
        if (!match_by_content(matcher, order[i], file_mark_matches_shorter, fault))
            return false;
    }
    return true;
}

static bool collect_unmarked(Matcher *matcher, Fault **fault)
{
    GPtrArray *unmarked = matcher->matches->unmarked;
    for (guint i = 0; i < matcher->siblings->len && unmarked->len < MAX_MARKS; i++) {
        Sibling *sibling = sibling_at(matcher, i);
        if (sibling->is_taken || !is_named_as_rotated(matcher, sibling) ||
            !is_after_horizon(matcher, sibling))
            continue;
        if (!open_sibling(matcher, sibling, NULL, fault) ||
            !set_aside_if_copy(matcher, sibling, fault))
            return false;
        if (!sibling->is_taken)
            g_ptr_array_add(unmarked, log_file_ref(sibling->file));
    }
    return true;
}

static bool shows_rotation(const Matcher *matcher)
{
    const FileMatches *matches = matcher->matches;
    for (guint i = 0; i < matcher->position->count; i++) {
        const FileMark *mark = &matcher->position->marks[i];
        if (matches->found[i] ? !has_identity(matches->found[i], mark->identity)
                              : !(mark->flags & MARK_IS_GONE))
            return true;
    }
    return matches->unmarked->len > 0 || (matches->live && !matcher->live_is_same);
}

/* A directory is not read in one step, so a file that is being renamed can be missed. */
static bool check_nothing_moved(const Matcher *matcher, const char *rotated_directory,
                                Fault **fault)
{
    LogFile *live = matcher->matches->live;
    g_autoptr(LogFile) live_now = NULL;
    bool live_is_same;
    if (!open_live(matcher, &live_now, &live_is_same, fault))
        return false;
    g_autoptr(GArray) siblings =
        sibling_files_list(matcher->path, rotated_directory, matcher->position, fault);
    if (!siblings)
        return false;
    bool is_same_file = live ? has_identity(live_now, log_file_status(live)->identity) : !live_now;
    return (is_same_file && live_is_same == matcher->live_is_same &&
            sibling_files_equal(matcher->siblings, siblings)) ||
           fail_in_rotation(matcher, fault);
}

/*
 * A log that was empty at the last look may since have been written, compressed and deleted. Only
 * its open file can tell which compressed one has those lines, so that they are not read twice.
 */
static bool extend_heads_of_deleted(FollowPosition *position, LogFile *const *held, Fault **fault)
{
    for (guint i = 0; i < position->count; i++) {
        FileMark *mark = &position->marks[i];
        if (!held[i] || mark->head.size > 0)
            continue;
        log_file_refresh(held[i]);
        if (!log_file_status(held[i])->is_deleted)
            continue;
        if (!log_file_measure(held[i], &mark->size, fault) ||
            !file_mark_extend_head(mark, held[i], fault))
            return false;
    }
    return true;
}

bool file_matches_find(FileMatches *matches, const char *path, const char *rotated_directory,
                       const FollowPosition *position, LogFile *const *held, Fault **fault)
{
    g_autoptr(GArray) siblings = sibling_files_list(path, rotated_directory, position, fault);
    FollowPosition known = *position;
    if (!siblings || !extend_heads_of_deleted(&known, held, fault))
        return false;
    g_autoptr(GHashTable) patterns = g_hash_table_new(g_str_hash, g_str_equal);
    Matcher matcher = { matches, path, &known, held, siblings, patterns };
    if (known.count > 0 && known.marks[known.count - 1].flags & MARK_IS_LIVE)
        matcher.live_mark = &known.marks[known.count - 1];
    matches->unmarked = g_ptr_array_new_with_free_func((GDestroyNotify)log_file_unref);

    if (!open_live(&matcher, &matches->live, &matcher.live_is_same, fault) ||
        !match_marks(&matcher, fault) || !collect_unmarked(&matcher, fault))
        return false;
    return !shows_rotation(&matcher) || check_nothing_moved(&matcher, rotated_directory, fault);
}
