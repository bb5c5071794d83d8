/* The type that an input's own schema gives a field. It matters only for making a column. */
#pragma once

typedef enum {
    DECLARED_NOTHING,
    DECLARED_BOOLEAN,
    DECLARED_SIGNED,
    DECLARED_UNSIGNED,
    DECLARED_DECIMAL,
    DECLARED_FLOAT,
    DECLARED_TEXT,
    DECLARED_BYTES,
    DECLARED_DATE,
    DECLARED_TIME,
    DECLARED_TIMESTAMP,
    DECLARED_INSTANT,
    DECLARED_UUID,
    DECLARED_JSON,   /* a list, a map or a document: it belongs in one column */
    DECLARED_STRUCT, /* its members may have a column each */
} DeclaredKind;

typedef struct {
    DeclaredKind kind;
    int precision; /* the bits of an integer or float, or the digits of a decimal */
    int scale;     /* of a decimal */
} DeclaredField;
