/* PostgreSQL's own geometric types. Their own spellings are the server's to judge. */
#include "src/core/text.h"
#include "src/value/geometry/column.h"

enum {
    POINT_SIZE = 2 * sizeof(double),
    BOX_RING_POINTS = 5,
};

/* Points as they lie in WKB. */
typedef struct {
    const char *data;
    uint32_t count;
} PointList;

static double coordinate(PointList points, size_t index, size_t axis)
{
    return wkb_double_at(points.data + index * POINT_SIZE + axis * sizeof(double));
}

static void append_point(GString *text, PointList points, size_t index)
{
    g_string_append_printf(text, "(%s,%s)",
                           real_format(coordinate(points, index, 0), false, &(NumberText){ 0 }),
                           real_format(coordinate(points, index, 1), false, &(NumberText){ 0 }));
}

static void append_points(GString *text, PointList points, bool is_closed)
{
    for (uint32_t i = 0; i < points.count; i++) {
        g_string_append_c(text, i > 0 ? ',' : is_closed ? '(' : '[');
        append_point(text, points, i);
    }
    g_string_append_c(text, is_closed ? ')' : ']');
}

/* The points of a point, of a line string or of a polygon without holes; else none. */
static PointList list_points(const Geometry *geometry, uint32_t kind)
{
    const char *body = geometry->wkb->str + WKB_HEADER_SIZE;

    if (kind == GEOMETRY_POINT)
        return (PointList){ body, 1 };
    if (kind == GEOMETRY_POLYGON && wkb_uint32_at(body) == 1)
        body += sizeof(uint32_t);
    else if (kind != GEOMETRY_LINE_STRING)
        return (PointList){ NULL, 0 };
    return (PointList){ body + sizeof(uint32_t), wkb_uint32_at(body) };
}

static bool ends_where_it_starts(PointList points)
{
    const char *last = points.data + (size_t)(points.count - 1) * POINT_SIZE;

    return points.count > 1 && memcmp(points.data, last, POINT_SIZE) == 0;
}

/* Whether its sides run along the two axes by turns, starting with `axis`. */
static bool is_rectangle(PointList ring, size_t axis)
{
    bool fits = ring.count == BOX_RING_POINTS && ends_where_it_starts(ring);

    for (size_t side = 0; fits && side < BOX_RING_POINTS - 1; side++, axis = !axis)
        fits = coordinate(ring, side, !axis) == coordinate(ring, side + 1, !axis);
    return fits;
}

/* Debezium marks a closed path beside its WKB. */
static bool is_marked_closed(const Conversion *conversion)
{
    JsonToken object;

    if (!conversion_parse_json(conversion, VALUE_OBJECT, &object))
        return false;
    JsonToken extensions = json_get(&object, "extensions");
    JsonToken closed = json_get(&extensions, "closed");
    return json_is_string(&closed, "true");
}

/* False if the column's figure cannot be this geometry. */
static bool append_figure(const Conversion *conversion, const Geometry *geometry, GString *text)
{
    const char *figure = conversion->type->format;
    uint32_t kind = wkb_uint32_at(geometry->wkb->str + 1);
    PointList points = list_points(geometry, kind);

    if (points.count == 0)
        return false;
    if (kind == GEOMETRY_POINT) {
        append_point(text, points, 0);
        return g_str_equal(figure, "point");
    }
    if (kind == GEOMETRY_LINE_STRING) {
        append_points(text, points, is_marked_closed(conversion));
        return g_str_equal(figure, "path") || (g_str_equal(figure, "lseg") && points.count == 2);
    }
    if (g_str_equal(figure, "box") && (is_rectangle(points, 0) || is_rectangle(points, 1))) {
        append_point(text, points, 0);
        append_point(g_string_append_c(text, ','), points, 2);
        return true;
    }
    points.count -= ends_where_it_starts(points);
    append_points(text, points, true);
    return g_str_equal(figure, "polygon");
}

/* Appends the member, which must be a number, and then `after`. */
static bool append_member(GString *text, const JsonToken *object, const char *name,
                          const char *after)
{
    JsonToken number = json_get(object, name);

    g_string_append_len(text, number.text.data, (gssize)number.text.size);
    g_string_append(text, after);
    return number.kind == VALUE_NUMBER;
}

/* WKB has neither a circle nor an endless line, so Debezium gives their parameters. */
static bool append_parameters(const char *figure, const JsonToken *object, GString *text)
{
    if (g_str_equal(figure, "line"))
        return append_member(g_string_append_c(text, '{'), object, "a", ",") &&
               append_member(text, object, "b", ",") && append_member(text, object, "c", "}");

    JsonToken center = json_get(object, "center");
    return g_str_equal(figure, "circle") &&
           append_member(g_string_append(text, "<("), &center, "x", ",") &&
           append_member(text, &center, "y", "),") && append_member(text, object, "radius", ">");
}

static bool refuse_figure(const Conversion *conversion)
{
    return conversion_refuse(conversion, "is not a %s in two dimensions", conversion->type->format);
}

bool convert_figure(const Conversion *conversion)
{
    g_auto(Geometry) geometry = { 0 };
    g_autoptr(GString) text = g_string_new(NULL);
    JsonToken object;

    if (geometry_read_value(conversion, &geometry)) {
        if (geometry.srid && !geometry.srid_is_implied)
            return conversion_refuse(conversion, "has an SRID, which the column would lose");
        if (!append_figure(conversion, &geometry, text))
            return refuse_figure(conversion);
    } else if (!conversion_parse_json(conversion, VALUE_OBJECT, &object)) {
        return convert_text(conversion);
    } else if (!append_parameters(conversion->type->format, &object, text)) {
        return refuse_figure(conversion);
    }
    return conversion_set_copy(conversion, text);
}
