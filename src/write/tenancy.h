/* Who a request's tenant is, among those that may share its ledger. Any thread may ask. */
#pragma once

#include <glib.h>

/* What the configuration makes of another name. */
typedef enum {
    RELATION_SAME,      /* an alias, or a pool that the database cannot tell from this one */
    RELATION_NEIGHBOUR, /* another tenant of this database */
    RELATION_STRANGER,  /* the name does not lead to this database */
} TenantRelation;

typedef struct {
    const char *name; /* after any alias; "" for a command that was given a URL */
    /* A digest of what sets its sessions apart; NULL if it has a database to itself. */
    const char *setup;
    /* If not NULL, tells it from others that have, or had, the same name. */
    const char *identity;

    const void *context;
    TenantRelation (*relation_to)(const void *context, const char *name);
    GStrv (*list_aliases)(const void *context);
} Tenancy;
