/* Well-known text, such as SRID=4326;LINESTRING(1 2, 3 4). */
#include "src/value/cursor.h"
#include "src/value/geometry/geometry.h"

enum {
    MAX_SRID_DIGITS = 9
};

static bool take_position(Cursor *cursor, Geometry *geometry)
{
    for (int axis = 0; axis < 2; axis++) {
        cursor_take_spaces(cursor);
        const char *start = cursor->at;
        while (cursor_take_any(cursor, G_CSET_DIGITS "+-.eE"))
            continue;
        if (!wkb_add_coordinate(geometry, (Span){ start, (size_t)(cursor->at - start) }))
            return false;
    }
    return true;
}

static bool take_geometry(Cursor *cursor, Geometry *geometry, int depth);
static bool take_body(Cursor *cursor, Geometry *geometry, GeometryKind kind, int depth);

/* One of the items between the brackets of a `kind` that is not a point. */
static bool take_item(Cursor *cursor, Geometry *geometry, GeometryKind kind, int depth)
{
    if (kind == GEOMETRY_LINE_STRING)
        return take_position(cursor, geometry);
    if (kind == GEOMETRY_POLYGON)
        return take_body(cursor, geometry, GEOMETRY_LINE_STRING, depth);
    if (kind == GEOMETRY_COLLECTION)
        return take_geometry(cursor, geometry, depth + 1);

    wkb_add_header(geometry, geometry_part_kind(kind));
    cursor_take_spaces(cursor);
    /* A multipoint is written both with brackets around each point and without. */
    if (kind == GEOMETRY_MULTI_POINT && !strchr("(Ee", cursor_peek(cursor)))
        return take_position(cursor, geometry);
    return take_body(cursor, geometry, geometry_part_kind(kind), depth);
}

static bool take_body(Cursor *cursor, Geometry *geometry, GeometryKind kind, int depth)
{
    bool is_empty = cursor_take_symbol(cursor, "empty");

    if (!is_empty && !cursor_take_symbol(cursor, "("))
        return false;
    if (kind == GEOMETRY_POINT && is_empty) {
        wkb_add_empty_point(geometry);
        return true;
    }
    if (kind == GEOMETRY_POINT)
        return take_position(cursor, geometry) && cursor_take_symbol(cursor, ")");

    size_t count = wkb_add_count(geometry);
    if (is_empty)
        return true;
    do {
        if (!take_item(cursor, geometry, kind, depth))
            return false;
        wkb_increment(geometry, count);
    } while (cursor_take_symbol(cursor, ","));
    return cursor_take_symbol(cursor, ")");
}

static bool take_geometry(Cursor *cursor, Geometry *geometry, int depth)
{
    static const char *const names[] = {
        [GEOMETRY_POINT] = "point",
        [GEOMETRY_LINE_STRING] = "linestring",
        [GEOMETRY_POLYGON] = "polygon",
        [GEOMETRY_MULTI_POINT] = "multipoint",
        [GEOMETRY_MULTI_LINE_STRING] = "multilinestring",
        [GEOMETRY_MULTI_POLYGON] = "multipolygon",
        [GEOMETRY_COLLECTION] = "geometrycollection",
    };

    for (GeometryKind kind = GEOMETRY_POINT; kind <= GEOMETRY_COLLECTION; kind++) {
        if (depth <= GEOMETRY_MAX_DEPTH && cursor_take_symbol(cursor, names[kind])) {
            wkb_add_header(geometry, kind);
            return take_body(cursor, geometry, kind, depth);
        }
    }
    return false;
}

bool geometry_read_wkt(Geometry *geometry, Span text)
{
    Cursor cursor = cursor_over(text);

    geometry_reset(geometry);
    if (cursor_take_symbol(&cursor, "srid=")) {
        Span digits = cursor_take_digits(&cursor);
        if (digits.size == 0 || digits.size > MAX_SRID_DIGITS || !cursor_take_symbol(&cursor, ";"))
            return false;
        geometry->srid = (uint32_t)digits_value(digits);
    }
    return take_geometry(&cursor, geometry, 0) && cursor_done(&cursor);
}
