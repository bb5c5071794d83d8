/* What the commands that write have in common: their flags, and what they do with each reply. */
#pragma once

#include "src/cli/client/client.h"
#include "src/cli/output/summary.h"
#include "src/write/options.h"

typedef struct {
    const char *rejects;
    const char *returned;
    const char *idempotency_key;
    GTimeSpan retry_for;
} DeliveryFlags;

extern const Option delivery_flags[];

// clang-format off
#define DELIVERY_FLAG_GROUPS \
    { NULL, delivery_flags }, { NULL, client_flags }, { NULL, connection_flags }, \
    { "What to write where", write_options }
// clang-format on

typedef struct Delivery Delivery;

/*
 * The first operand is DB. `inputs` is a NULL-terminated list of paths, all of which are checked
 * before anything is sent. Borrows its arguments.
 */
Delivery *delivery_new(const Arguments *arguments, const char *const *inputs, Fault **fault);

/* Frees it, and gives the command's status, which is `status` unless a file cannot be saved. */
ExitStatus delivery_finish(Delivery *delivery, ExitStatus status);

const Client *delivery_client(const Delivery *delivery);

/* A POST that has all that the flags say, and the format of `input` if that is not NULL. */
Request *delivery_request(const Delivery *delivery, const char *path, const char *input);

/* Says what went wrong or was left out, saves rejects and returned rows, and gives the status. */
ExitStatus delivery_take_reply(Delivery *delivery, const Request *request, const Reply *reply,
                               const Origin *origin);

/* A line about what was done: on standard output, unless data or JSON goes there. */
void delivery_tell(const Delivery *delivery, const char *format, ...) G_GNUC_PRINTF(2, 3);
