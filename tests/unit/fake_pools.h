/* Pools whose databases and clock belong to the test. It keeps its own books, as a server would. */
#pragma once

#include "pool/pool.h"

#define MS G_TIME_SPAN_MILLISECOND
#define SECONDS G_TIME_SPAN_SECOND

typedef struct {
    Pool *pool;
    PoolSettings settings;
    char *name;
    const char *server;
    const char *share_key; /* or NULL */
    bool down;             /* opens and tests fail */
    bool hung;             /* fake_serve leaves them unanswered */
} FakePool;

typedef enum {
    LINE_OPENING,
    LINE_TESTING,
    LINE_CLOSING,
    LINE_IDLE,
    LINE_LENT,
} LineState;

/* A connection. */
typedef struct {
    Slot *slot;
    FakePool *owner; /* the last that was seen to have it */
    const char *server;
    const char *share_key;
    LineState state;
    int number; /* from 1, in order of opening */
    gint64 idle_since;
} Line;

typedef struct {
    Waiter waiter;
    FakePool *owner;
    bool waiting;
    Line *line;
    Fault *fault;
    gint64 answered_at;
} Borrower;

typedef struct {
    gint64 now;
    gint64 wake_time;
    Timers *timers;
    Budget *budget;
    GPtrArray *pools;
    GPtrArray *lines;
    GPtrArray *borrowers; /* in order of arrival */
    int opens;
    void (*on_open)(const Line *line);
    void (*on_lend)(const Borrower *borrower);
} Fake;

extern Fake fake;

void fake_start(void);

/* Ends every checkout and wait, drains the pools, and fails unless nothing is left. */
void fake_stop(void);

/* `settings` is such as "max_total=2 lifo=false". */
FakePool *fake_pool(const char *server, const char *settings);
FakePool *fake_sharing_pool(const char *server, const char *share_key, const char *settings);
void fake_change(FakePool *pool, const char *settings);

/* These two leave what they ask of the database unanswered; the next two call fake_serve. */
Borrower *fake_ask(FakePool *pool, GTimeSpan max_wait);
void fake_return(Borrower *borrower, ReturnReason how, bool again);
Borrower *fake_borrow(FakePool *pool);
void fake_give_back(Borrower *borrower);

void fake_flood(FakePool *pool, int borrowers);

/* For the earliest of its borrowers that has a connection. NULL stands for any pool. */
void fake_give_one_back(const FakePool *pool);

void fake_cancel(Borrower *borrower);

/* Answers one open, test or close. */
void fake_answer(Line *line, bool succeeds);

/* Answers them all, until none is left but those of hung pools. */
void fake_serve(void);

/* Moves the clock, and rings the timers only when they have asked to be woken. */
void fake_pass_time(GTimeSpan span);

/* The same, with fake_serve after each ring. */
void fake_run_for(GTimeSpan span);

/* Connections that the database sees. NULL stands for any pool, or any server. */
int fake_count(const FakePool *pool, const char *server);
