/* What the commands that write have in common: their flags, and what they do with each reply. */
#pragma once

#include "src/cli/client/client.h"
#include "src/cli/output/summary.h"

#define RETRY_FOR_WITHOUT_KEY (2 * G_TIME_SPAN_SECOND)
#define RETRY_FOR_WITH_KEY (5 * G_TIME_SPAN_MINUTE)

extern const Option write_flags[];

// clang-format off
#define WRITE_FLAG_GROUPS \
    { NULL, write_flags }, { NULL, client_flags }, { NULL, connection_flags }, \
    { "What to write where", write_options }
// clang-format on

typedef struct WriteCommand WriteCommand;

/*
 * The first operand is DB. `inputs` is a NULL-terminated list of paths, all of which are checked
 * before anything is sent. Borrows its arguments.
 */
WriteCommand *write_command_new(const Arguments *arguments, const char *const *inputs,
                                Fault **fault);

/* Frees it, and gives the command's status, which is `status` unless a file cannot be saved. */
ExitStatus write_command_finish(WriteCommand *command, ExitStatus status);

/* A request with the flags' options, and the format of `input` if that is not NULL. */
SessionRequest *write_command_request(const WriteCommand *command, OperationId operation,
                                      const char *input);

/* Whether the request's records get values from the names of their file's folders. */
bool write_command_has_partitions(const SessionRequest *request);

/* Whether `once` found the request's content loaded before. */
bool write_command_was_skipped(const SessionRequest *request, const Reply *reply);

/* Prints errors and warnings, saves rejects and returned rows, and gives the status. */
ExitStatus write_command_handle_reply(WriteCommand *command, const SessionRequest *request,
                                      const Reply *reply, const InputOrigin *origin);

/* Prints them, or saves them where --returned says. `rows` may be NULL. */
bool write_command_output_rows(WriteCommand *command, const Spool *rows, Fault **fault);

/* A line about what was done: on standard output, unless data or JSON goes there. */
void write_command_print(const WriteCommand *command, const char *format, ...) G_GNUC_PRINTF(2, 3);
