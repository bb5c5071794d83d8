/* Users' SQL, split into statements whose placeholders have become the dialect's parameters. */
#pragma once

#include "pool/driver/dialect.h"

enum {
    MOST_PARAMETERS = 65535 /* of one statement. The engines' protocols count them in 16 bits */
};

typedef enum {
    TEMPLATE_PLAIN,     /* no parameters */
    TEMPLATE_FIELDS,    /* $name and ${any name} */
    TEMPLATE_ARGUMENTS, /* $1; or else ?, with ?? for a question mark that is an operator */
} TemplateKind;

typedef struct {
    /* Of Statement, none of them empty. Their sources number the fields, or else the arguments. */
    GPtrArray *statements;
    GPtrArray *fields; /* distinct names, in order of appearance */
    guint argument_count;
    bool numbers_arguments; /* it has $1, and not ? */
    bool ends_transaction;  /* some statement starts or ends one; savepoints do not count */
    bool only_changes_rows; /* each is an INSERT, UPDATE, DELETE, MERGE, REPLACE or WITH */
} Template;

/* Fails with FAULT_BAD_REQUEST. SQL that is all blanks and comments gives no statements. */
Template *template_parse(const Dialect *dialect, Span sql, TemplateKind kind, Fault **fault);

/*
 * For SQL that goes with records. Refuses SQL that is empty, or that would commit or roll back the
 * records around it, as by an earlier savepoint. `origin` is the option or field that it came from.
 */
Template *template_parse_for_write(const Dialect *dialect, const char *origin, Span sql,
                                   TemplateKind kind, Fault **fault);

void template_free(Template *template);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Template, template_free)

/* What a statement may do to the transaction that it runs in. */
typedef enum {
    EFFECT_NONE,
    EFFECT_ENDS,    /* it commits, rolls back, or begins another */
    EFFECT_DDL,     /* where Dialect.ddl_commits, it commits before it runs */
    EFFECT_UNKNOWN, /* its text does not show, as with CALL */
} TransactionEffect;

TransactionEffect template_effect(const Template *template, const Dialect *dialect,
                                  guint statement);
