/* Translates an expression for another engine, if it surely means the same there. */
#pragma once

#include "src/pipeline/copy/schema/engine.h"

/* A part of an expression, translated. */
typedef struct {
    const char *sql;     /* NULL if it cannot be copied */
    TypeKind kind;       /* TYPE_OTHER allows only a test for NULL; TYPE_ANY is a string or NULL */
    const char *literal; /* the value of a constant other than NULL */
    GStrv labels;        /* of an enum */
    bool is_inexact;     /* text that may equal other text */
} Term;

typedef struct {
    const SqlEngine *from;
    const SqlEngine *to;
    Arena *arena;
    /* Gives the term for a column, or for VALUE in a domain's check. May be NULL. */
    Term (*find_column)(const void *context, const char *name);
    const void *context;
} Translation;

/* Both give NULL if the expression cannot be copied. */
const char *expression_translate(const Translation *translation, const char *sql, const Type *type);
const char *default_translate(const Translation *translation, const char *sql, const Type *type);

/* literal.c: a constant as a value of `type`, which needs only its kind and labels. */
Term literal_convert(const Translation *translation, Term constant, const Type *type);

/* Reads a number, a string, a truth value or NULL, and moves the token past it. */
Term literal_read(const Translation *translation, Token *token);
