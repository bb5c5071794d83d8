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
} GivenOption;

typedef struct {
    guint count;
    GivenOption given[MOST_PARAMETERS];
} GivenOptions;

/* Refuses what the route does not take, and sets the request's own options and its sql.args. */
bool parameters_read(GivenOptions *parameters, Request *request, Fault **fault);

/* Sets the write options over the defaults of the request's pool, as far as its client may. */
bool parameters_apply(const GivenOptions *parameters, Request *request, Fault **fault);
