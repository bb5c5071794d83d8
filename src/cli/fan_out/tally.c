#include "src/cli/fan_out/tally.h"

#include "src/cli/output/progress.h"
#include "src/cli/output/summary.h"
#include "src/core/json.h"
#include "src/core/text.h"

struct Tally {
    guint total;
    bool prints_replies;
    guint succeeded;
    GPtrArray *failed; /* of names; NULL-terminated */
    guint may_retry;   /* these two count among those */
    guint in_doubt;    /* they have kept something, or may have */
    bool has_rejects;
    GHashTable *warnings_said;
};

Tally *tally_new(guint total, bool prints_replies)
{
    Tally *tally = g_new(Tally, 1);
    *tally = (Tally){
        .total = total,
        .prints_replies = prints_replies,
        .failed = g_ptr_array_new_null_terminated(1, NULL, true),
        .warnings_said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return tally;
}

void tally_free(Tally *tally)
{
    g_ptr_array_unref(tally->failed);
    g_hash_table_unref(tally->warnings_said);
    g_free(tally);
}

/* A refusal, or a reply that never came, does not say whose it is. */
static void print_reply(const char *database, const Reply *reply)
{
    if (json_find(reply_json(reply), "database")) {
        reply_print(reply, stdout, NULL);
    } else {
        g_autoptr(GString) json = g_string_new("{");
        json_add_text(json, "outcome", outcome_name(reply_outcome(reply)));
        json_add_text(json, "database", database);
        json_add_fault(json, "error", reply_fault(reply));
        printf("%s}\n", json->str);
    }
    fflush(stdout);
}

void tally_add(Tally *tally, const char *database, const Reply *reply)
{
    ExitStatus status = summary_exit_status(reply);

    if (tally->prints_replies)
        print_reply(database, reply);
    reply_report_warnings(reply, &terminal_observer, database, tally->warnings_said);
    summary_print_error(reply, &(InputOrigin){ database });
    tally->has_rejects |= status == STATUS_REJECTS;
    if (status == STATUS_SUCCESS || status == STATUS_REJECTS) {
        tally->succeeded++;
        return;
    }
    g_ptr_array_add(tally->failed, (char *)database);
    tally->may_retry += status == STATUS_RETRY;
    tally->in_doubt +=
        status == STATUS_PARTIAL || json_find_boolean(reply_json(reply), "transaction_ended");
}

void tally_show_progress(const Tally *tally)
{
    g_autofree char *text = g_strdup_printf("%u of %u databases done, %u failed", tally->succeeded,
                                            tally->total, tally->failed->len);
    terminal_observer.progress(text);
}

/* The names are printed as a list that can be given for DB. */
static ExitStatus name_failures(Tally *tally)
{
    g_ptr_array_sort(tally->failed, compare_texts);
    g_autofree char *names = g_strjoinv(",", (char **)tally->failed->pdata);

    say("failed on %u of %u database%s: %s", tally->failed->len, tally->total, plural(tally->total),
        names);
    if (tally->succeeded > 0 || tally->in_doubt > 0)
        return STATUS_PARTIAL;
    return tally->may_retry == tally->total ? STATUS_RETRY : STATUS_FAILURE;
}

ExitStatus tally_finish_reading(Tally *tally)
{
    return tally->failed->len > 0 ? name_failures(tally) : STATUS_SUCCESS;
}

ExitStatus tally_finish_writing(Tally *tally, bool has_key)
{
    if (tally->failed->len == 0) {
        say("done on %u database%s", tally->total, plural(tally->total));
        return tally->has_rejects ? STATUS_REJECTS : STATUS_SUCCESS;
    }
    ExitStatus status = name_failures(tally);
    if (tally->in_doubt > 0)
        say_hint("%u of those may have kept a part of it, so look there first", tally->in_doubt);
    if (has_key)
        say_hint("the same command, with the same key, runs it only where it is not done");
    else if (tally->succeeded > 0)
        say_hint("give that list for DB to run it on just those; with --idempotency-key, the same "
                 "command could be run again");
    return status;
}
