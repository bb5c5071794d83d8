/* The column that says whose a row is, in tables that tenants share. */
#pragma once

#include "pool/driver/change.h"
#include "src/core/arena.h"
#include "src/write/plan/name_index.h"

/* `setting` is a pool's tenant_column, here and below. Fails with FAULT_BAD_CONFIG. */
bool tenant_column_check_setting(const char *setting, Fault **fault);
char *tenant_column_name(const char *setting);

/* What a new table gets. It is text, since one tenant's value says nothing of the next one's. */
extern const Column tenant_column_definition;

/* The column of one table, and one tenant's value in it. */
typedef struct {
    const Column *column; /* NULL where tenants do not share the table */
    Cell cell;
    Arena *arena;
} TenantColumn;

/*
 * Borrows its arguments, and must be cleared even if it fails. Fails with FAULT_FORBIDDEN unless a
 * write that has the cell among its keys cannot reach another tenant's row.
 */
bool tenant_column_init(TenantColumn *tenant, const char *setting, const Table *table,
                        NameIndex *names, Fault **fault);
void tenant_column_clear(TenantColumn *tenant);

/* Whether a record's own cell for the column is the tenant's. Fails with FAULT_BAD_VALUE. */
bool tenant_column_check_cell(const TenantColumn *tenant, Cell cell, Fault **fault);
