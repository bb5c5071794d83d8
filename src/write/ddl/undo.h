/* Takes back DDL that has committed by itself, as far as no row depends on it. */
#pragma once

#include "pool/driver/driver.h"

/* A CREATE TABLE or an ALTER TABLE ... ADD that has been run. */
typedef struct {
    char *sql;
    Table *definition;
    const Column *column; /* the one that was added; NULL if the table was created */
} DdlStep;

/* Takes the SQL. */
DdlStep *ddl_step_new(char *sql, Table *definition, const Column *column);
void ddl_step_free(DdlStep *step);

bool dialect_can_undo_ddl(const Dialect *dialect);

/*
 * Of the steps from `first` on, drops each table that has no row and each column that has no value,
 * and removes its step from the array. What cannot be dropped stays. No transaction may be open.
 */
void undo_ddl_steps(Connection *connection, GPtrArray *steps, guint first);
