/* What became of each database of a fan-out, for the user and for the exit status. */
#pragma once

#include "src/cli/command.h"
#include "src/pipeline/reply.h"

typedef struct Tally Tally;

Tally *tally_new(guint total, bool prints_replies);
void tally_free(Tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

/* Prints the reply's error and warnings. Borrows the name. */
void tally_add(Tally *tally, const char *database, const Reply *reply);

void tally_show_progress(const Tally *tally);

/* Each names those that failed, says what to do about them, and gives the command's status. */
ExitStatus tally_finish_reading(Tally *tally);
ExitStatus tally_finish_writing(Tally *tally, bool has_key);
