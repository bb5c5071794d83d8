/* Gives a connection that tenants share the scope of the one that has borrowed it. */
#pragma once

#include "pool/driver/driver.h"

static inline bool scope_is_empty(const TenantScope *scope)
{
    return !scope->schema && !scope->role && !scope->setting;
}

/* The two sides of a scope's NAME=VALUE. */
char *scope_setting_name(const TenantScope *scope);
const char *scope_setting_value(const TenantScope *scope);

/* Whether the engine can apply it, and it means only what it says. Fails with FAULT_BAD_CONFIG. */
bool scope_check(const Driver *driver, const TenantScope *scope, Fault **fault);

/*
 * Does no I/O, and is called outside a transaction. The scope, which has passed scope_check and may
 * be empty or NULL, is borrowed until connection_clean or the next call.
 */
void connection_set_scope(Connection *connection, const TenantScope *scope);

/*
 * Asks the server whether the scope's schema and role exist and may be used, as a login does of a
 * database. Fails with FAULT_UNKNOWN_DATABASE if not. Without a scope it does nothing.
 */
bool connection_verify_scope(Connection *connection, Fault **fault);

/* As Driver.describe, but a table that is missing with its whole schema is that kind of fault. */
Table *connection_describe(Connection *connection, const TableName *name, Fault **fault);

/* For drivers: turns the server's refusal of the scope into such a fault. Returns false. */
bool scope_fail(Fault *taken, Fault **fault);
