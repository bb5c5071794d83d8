/* What a command is. Adding one takes a file, a line here and a row in main.c. */
#pragma once

#include "src/cli/arguments.h"
#include "src/pipeline/observer.h"
#include "src/write/result.h"

typedef enum {
    STATUS_SUCCESS = 0,
    STATUS_FAILURE = 1,
    STATUS_USAGE = 2,
    STATUS_REJECTS = 3,
    STATUS_PARTIAL = 4, /* or unknown */
    STATUS_RETRY = 75,
} ExitStatus;

typedef struct {
    const char *name;
    const char *summary;
    const char *description; /* one paragraph a line; --help wraps them */
    const char *examples;    /* one a line */
    Usage usage;
    bool changes_nothing;
    ExitStatus (*run)(const Arguments *arguments);
} Command;

extern const Command serve_command;
extern const Command check_command;
extern const Command put_command;
extern const Command sql_command;
extern const Command query_command;
extern const Command tables_command;
extern const Command consume_command;
extern const Command copy_command;
extern const Command status_command;
extern const Command activity_command;
extern const Command cancel_command;
extern const Command queue_command;
extern const Command reload_command;
extern const Command pause_command;
extern const Command resume_command;
extern const Command reconnect_command;
extern const Command refresh_command;

ExitStatus exit_status_of(Outcome outcome);

/* Prints the fault, and returns `status`. */
ExitStatus command_fail(ExitStatus status, const Fault *fault);

/* Says what is wrong with the command line, and returns STATUS_USAGE. */
ExitStatus command_usage_error(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* A line on standard error, after the program's name. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);
void say_hint(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* For a terminal: a line that the next message or status line replaces. */
void show_status_line(const char *format, ...) G_GNUC_PRINTF(1, 2);
void clear_status_line(void);
