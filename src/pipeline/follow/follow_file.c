/* Follows a file: looks at it and its rotated ones, cuts a batch, writes it, and looks again. */
#include <inttypes.h>

#include "src/pipeline/follow/file_watermark.h"
#include "src/pipeline/follow/follow.h"
#include "src/pipeline/follow/preamble.h"

#define SHORTEST_PAUSE (10 * G_TIME_SPAN_MILLISECOND)
#define LONGEST_PAUSE (250 * G_TIME_SPAN_MILLISECOND)
/* After this long without a look, anything may have been written and truncated. */
#define LONGEST_WATCH (10 * G_TIME_SPAN_SECOND)
/* For how long files may be unreadable, as new ones are until a rotation has set their owner. */
#define LONGEST_TROUBLE (5 * G_TIME_SPAN_SECOND)

typedef struct {
    const FollowSettings *settings;
    StopSignals signals;
    FileWatermark watermark;
    LogSet set;
    CutSettings cut;

    FileBatch *pending; /* read, and waiting for more; or NULL */
    gint64 due_at;      /* each of these three times is 0 for none */
    gint64 looked_at;
    gint64 troubled_since;
    bool is_done;
} FileFollower;

static WatermarkResult start_from_ledger(FileFollower *follower, Fault **fault)
{
    follower->looked_at = 0;
    return log_set_start(&follower->set, follower->watermark.note, fault) ? WATERMARK_DONE
                                                                          : WATERMARK_FAILED;
}

static WatermarkResult write_pending(FileFollower *follower, Fault **fault)
{
    g_autoptr(FileBatch) batch = g_steal_pointer(&follower->pending);
    follower->due_at = 0;
    WatermarkResult result =
        file_watermark_write(&follower->watermark, batch, &follower->set.position, fault);
    if (result != WATERMARK_DONE)
        return result;
    follower->set.position = batch->after;
    follower->is_done |= follower->cut.is_last && batch->can_wait;
    /* This tells a later run that the rejects are saved. */
    return file_watermark_save(&follower->watermark, &batch->after, fault);
}

static void take_pause(FileFollower *follower)
{
    GTimeSpan pause = CLAMP(follower->settings->flush_interval, SHORTEST_PAUSE, LONGEST_PAUSE);
    stop_signals_wait(&follower->signals, pause);
}

static LookResult look(FileFollower *follower, Fault **fault)
{
    gint64 now = g_get_monotonic_time();
    LookOptions options = {
        .is_watching = follower->looked_at && now - follower->looked_at < LONGEST_WATCH &&
                       !follower->watermark.has_waited,
        .accepts_loss = follower->settings->accepts_data_loss && !follower->pending,
    };
    LookResult result = log_set_look(&follower->set, options, fault);
    if (result == LOOK_DONE) {
        follower->looked_at = now;
        follower->troubled_since = 0;
        follower->watermark.has_waited = false;
    } else if (!follower->troubled_since) {
        follower->troubled_since = now;
    }
    return result;
}

static WatermarkResult handle_trouble(FileFollower *follower, LookResult look, Fault *cause,
                                      Fault **fault)
{
    /* The lines that are gone may be just those that are in hand. */
    if (follower->pending)
        return write_pending(follower, fault);
    bool may_pass = look == LOOK_FAILED && !cause->hint &&
                    g_get_monotonic_time() - follower->troubled_since < LONGEST_TROUBLE;
    if (!may_pass) {
        fault_pass(fault, fault_copy(cause));
        return WATERMARK_FAILED;
    }
    take_pause(follower);
    return WATERMARK_DONE;
}

static WatermarkResult write_if_due(FileFollower *follower, Fault **fault)
{
    gint64 now = g_get_monotonic_time();
    if (!follower->due_at)
        follower->due_at = now + follower->settings->flush_interval;
    /* Until its first position is stored, a restart would not know where the log began. */
    bool can_wait =
        follower->pending->can_wait && !follower->cut.is_last && follower->watermark.note;
    if (!can_wait || now >= follower->due_at || follower->is_done)
        return write_pending(follower, fault);
    stop_signals_wait(&follower->signals, MIN(follower->due_at - now, LONGEST_PAUSE));
    return WATERMARK_DONE;
}

static WatermarkResult rest(FileFollower *follower, Fault **fault)
{
    follower->due_at = 0;
    follower->is_done |= follower->cut.is_last && !follower->set.was_overtaken;
    WatermarkResult result =
        file_watermark_save(&follower->watermark, &follower->set.position, fault);
    if (result == WATERMARK_DONE && !follower->is_done)
        take_pause(follower);
    return result;
}

static WatermarkResult take_turn(FileFollower *follower, Fault **fault)
{
    follower->is_done = stop_signals_asked(&follower->signals);
    g_autoptr(Fault) trouble = NULL;
    LookResult result = look(follower, &trouble);
    if (result != LOOK_DONE)
        return handle_trouble(follower, result, trouble, fault);

    g_clear_pointer(&follower->pending, file_batch_free);
    if (!file_batch_cut(&follower->set, &follower->cut, &follower->pending, fault))
        return WATERMARK_FAILED;
    return follower->pending ? write_if_due(follower, fault) : rest(follower, fault);
}

static void say_what_waits(const FileFollower *follower)
{
    const LogSet *set = &follower->set;
    for (guint i = 0; i < set->position.count; i++) {
        const FileMark *mark = &set->position.marks[i];
        if (file_mark_has_unread(mark))
            set->observer->notice("%s:%" PRId64
                                  ": this record lacks its end, and is left for the next run",
                                  log_file_path(set->files[i]), mark->lines + 1);
    }
}

static WatermarkResult run(FileFollower *follower, Fault **fault)
{
    const FollowSettings *settings = follower->settings;
    WatermarkResult result = file_watermark_claim(&follower->watermark, fault);
    if (result != WATERMARK_DONE)
        return result;
    if (!g_file_test(settings->input_name, G_FILE_TEST_EXISTS))
        settings->observer->notice("%s is not there yet", settings->input_name);

    for (result = start_from_ledger(follower, fault);
         result == WATERMARK_DONE && !follower->is_done;) {
        result = take_turn(follower, fault);
        if (result == WATERMARK_WENT_BACK)
            result = start_from_ledger(follower, fault);
    }
    if (result == WATERMARK_DONE && !stop_signals_asked(&follower->signals))
        say_what_waits(follower);
    return result;
}

Outcome follow_file(const FollowSettings *settings, Counts *total, Fault **fault)
{
    FileFollower follower = { settings, { settings->signals } };
    g_auto(StreamSetup) setup = { 0 };
    Outcome outcome = stream_setup_init(&setup, settings, &follower.signals, fault);
    if (outcome != OUTCOME_SUCCESS)
        return outcome == OUTCOME_RETRY && stop_signals_asked(&follower.signals) ? OUTCOME_SUCCESS
                                                                                 : outcome;
    const InputOptions *options = &setup.options.input;
    g_autoptr(GHashTable) expected_fields =
        input_has_header(options) ? preamble_expected_fields(settings->request) : NULL;
    follower.cut = (CutSettings){ options, expected_fields, settings->stops_at_end,
                                  settings->accepts_data_loss };
    follower.set =
        (LogSet){ settings->input_name, settings->rotated_directory, settings->observer };
    follower.watermark = (FileWatermark){ settings, &setup.options, &follower.signals, total };
    file_watermark_init(&follower.watermark);

    WatermarkResult result = run(&follower, fault);
    g_clear_pointer(&follower.pending, file_batch_free);
    log_set_clear(&follower.set);
    file_watermark_clear(&follower.watermark);
    return result == WATERMARK_FAILED    ? OUTCOME_FAILURE
           : result == WATERMARK_GAVE_UP ? OUTCOME_RETRY
                                         : OUTCOME_SUCCESS;
}
