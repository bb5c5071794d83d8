/* Geometry columns of PostGIS, MariaDB and MySQL. */
#include "src/value/geometry/column.h"

#include "src/core/text.h"
#include "src/value/cursor.h"

/* As MariaDB stores it. No such bytes are also WKB, whose sizes they do not fit. */
static bool read_srid_and_wkb(Geometry *geometry, Span bytes)
{
    const size_t size = sizeof geometry->srid;

    if (bytes.size < size ||
        !geometry_read_wkb(geometry, (Span){ bytes.data + size, bytes.size - size }))
        return false;
    geometry->srid = wkb_uint32_at(bytes.data);
    return true;
}

static bool read_bytes(Geometry *geometry, Span bytes)
{
    return read_srid_and_wkb(geometry, bytes) || geometry_read_wkb(geometry, bytes);
}

/* Debezium's structure: {"wkb": BASE64, "srid": NUMBER}. */
static bool read_wkb_member(Geometry *geometry, const JsonToken *object, Arena *arena)
{
    JsonToken wkb = json_get(object, "wkb");
    JsonToken srid = json_get(object, "srid");
    int64_t number;
    Span bytes;

    if (wkb.kind != VALUE_STRING ||
        !base64_decode(json_text(&wkb, arena, NULL), BASE64_STRICT, arena, &bytes) ||
        !geometry_read_wkb(geometry, bytes))
        return false;
    if (srid.kind == VALUE_NULL)
        return true;
    if (!json_integer(srid, &number) || number < 0 || number > UINT32_MAX)
        return false;
    geometry->srid = (uint32_t)number;
    return true;
}

/* {"x": 1, "y": 2}, and nothing else that is not null. */
static bool read_x_and_y(Geometry *geometry, const JsonToken *object)
{
    g_auto(JsonMembers) members = { 0 };
    size_t values = 0;

    json_list_members(object, &members);
    for (size_t i = 0; i < members.count; i++)
        values += members.items[i].value.kind != VALUE_NULL;
    geometry_reset(geometry);
    wkb_add_header(geometry, GEOMETRY_POINT);
    return values == 2 && wkb_add_coordinate(geometry, json_member(&members, "x").text) &&
           wkb_add_coordinate(geometry, json_member(&members, "y").text);
}

bool geometry_read_value(const Conversion *conversion, Geometry *geometry)
{
    Conversion quiet = *conversion;
    Span text = conversion_text(conversion);
    JsonToken object;
    Span bytes;

    if (conversion->value.kind == VALUE_BYTES)
        return read_bytes(geometry, value_span(conversion->value));
    if (conversion_parse_json(conversion, VALUE_OBJECT, &object))
        return geometry_read_geojson(geometry, &object) ||
               read_wkb_member(geometry, &object, conversion->arena) ||
               read_x_and_y(geometry, &object);
    if (geometry_read_wkt(geometry, text))
        return true;
    if (hex_decode(text, conversion->arena, &bytes) && read_bytes(geometry, bytes))
        return true;
    quiet.fault = NULL;
    return binary_decode(&quiet, &bytes) && read_bytes(geometry, bytes);
}

static bool refuse_geometry(const Conversion *conversion)
{
    conversion_refuse(conversion, "is not a geometry that the column can take");
    return fault_hint(conversion->fault, "write it as POINT(1 2) or SRID=4326;POINT(1 2), as a "
                                         "GeoJSON geometry, or as WKB in hexadecimal");
}

static bool convert_for_postgis(const Conversion *conversion)
{
    g_auto(Geometry) geometry = { 0 };
    Cursor text = cursor_over(conversion_text(conversion));

    if (!geometry_read_value(conversion, &geometry)) {
        /* The server knows more of WKT, such as curves and a third dimension. */
        bool may_be_wkt =
            conversion->value.kind != VALUE_BYTES && g_ascii_isalpha(cursor_peek(&text));
        return may_be_wkt ? convert_text(conversion) : refuse_geometry(conversion);
    }

    g_autoptr(GString) ewkb = g_string_new(NULL);
    g_autoptr(GString) hex = g_string_new(NULL);
    geometry_append_ewkb(ewkb, &geometry);
    hex_append(hex, (Span){ ewkb->str, ewkb->len });
    return conversion_set_copy(conversion, hex);
}

static bool convert_for_mysql(const Conversion *conversion)
{
    g_auto(Geometry) geometry = { 0 };

    if (!geometry_read_value(conversion, &geometry))
        return refuse_geometry(conversion);
    if (geometry.has_z || geometry.has_m)
        return conversion_refuse(conversion, "has more dimensions than the column's two");
    if (geometry.has_curves)
        return conversion_refuse(conversion, "has curves or surfaces, which the column cannot");

    g_autoptr(GString) bytes = g_string_new(NULL);
    wkb_add_uint32(bytes, geometry.srid);
    g_string_append_len(bytes, geometry.wkb->str, (gssize)geometry.wkb->len);
    return conversion_set_copy(conversion, bytes);
}

bool convert_geometry(const Conversion *conversion)
{
    return conversion->type->kind == TYPE_BINARY ? convert_for_mysql(conversion)
                                                 : convert_for_postgis(conversion);
}
