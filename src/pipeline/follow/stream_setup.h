/* What following a pipe and following a file have in common: the options, and the signals. */
#pragma once

#include "src/pipeline/follow/follow.h"

enum {
    BATCH_BYTES = 4 * 1024 * 1024
};

typedef struct {
    int descriptor;    /* FollowSettings.signals */
    gint64 give_up_at; /* 0 until a signal asks to stop */
} StopSignals;

bool stop_signals_asked(StopSignals *signals);

/* For a Ticker: false once the grace after a signal is over, or a second signal has come. */
bool stop_signals_tick(void *signals, int64_t sent);

/* Sleeps until a signal comes, or for that long. */
void stop_signals_wait(const StopSignals *signals, GTimeSpan span);

typedef struct {
    WriteOptions options; /* with the pool's defaults */
    Reply *defaults;      /* from which `options` borrows */
} StreamSetup;

/*
 * A stream must be cut as the server will read it, so this asks for the pool's defaults, and spells
 * them out in the settings' request. Sets the fault only for a failure that no reply has shown.
 */
Outcome stream_setup_init(StreamSetup *setup, const FollowSettings *settings, StopSignals *signals,
                          Fault **fault);
void stream_setup_clear(StreamSetup *setup);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StreamSetup, stream_setup_clear)

/* Fails for a stream whose first bytes show that it has no line ends to be cut at. */
bool stream_check_start(Span start, Fault **fault);

/* Fails if that much text, from that line on, is too much to wait for a record's end in. */
bool stream_check_unended(size_t size, const char *name, int64_t line, Fault **fault);
