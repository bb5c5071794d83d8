/* A request's options, from its query and headers. */
#pragma once

#include "src/service/request.h"

enum {
    MOST_PARAMETERS = 128 /* more than there are options, each of which counts once */
};

typedef struct {
    const Option *option;
    bool is_write_option;
    const char *text;
} Parameter;

typedef struct {
    guint count;
    Parameter given[MOST_PARAMETERS];
} Parameters;

/* Refuses what the route does not take, and sets the ticket's own options and its sql.args. */
bool parameters_read(Parameters *parameters, Ticket *ticket, Fault **fault);

/* Sets the write options over the defaults of the ticket's pool, as far as its client may. */
bool parameters_apply(const Parameters *parameters, Ticket *ticket, Fault **fault);
