/* GeoJSON's geometry objects. */
#include "src/value/cursor.h"
#include "src/value/geometry/geometry.h"

static bool add_position(Geometry *geometry, const JsonToken *position)
{
    JsonCursor axes = json_elements(position);
    int count = 0;

    for (JsonToken axis; json_next_element(&axes, &axis); count++) {
        if (axis.kind != VALUE_NUMBER || !wkb_add_coordinate(geometry, axis.text))
            return false;
    }
    return count == 2 + geometry->has_z;
}

static bool add_object(Geometry *geometry, const JsonToken *object, int depth);
static bool add_body(Geometry *geometry, GeometryKind kind, const JsonToken *array, int depth);

/* One element of the array of a `kind` that is not a point. */
static bool add_item(Geometry *geometry, GeometryKind kind, const JsonToken *item, int depth)
{
    if (kind == GEOMETRY_LINE_STRING)
        return add_position(geometry, item);
    if (kind == GEOMETRY_POLYGON)
        return add_body(geometry, GEOMETRY_LINE_STRING, item, depth);
    if (kind == GEOMETRY_COLLECTION)
        return add_object(geometry, item, depth + 1);
    wkb_add_header(geometry, geometry_part_kind(kind));
    return add_body(geometry, geometry_part_kind(kind), item, depth);
}

static bool add_body(Geometry *geometry, GeometryKind kind, const JsonToken *array, int depth)
{
    JsonCursor items = json_elements(array);
    JsonToken item;

    if (array->kind != VALUE_ARRAY)
        return false;
    if (kind == GEOMETRY_POINT && json_next_element(&items, &item))
        return add_position(geometry, array);
    if (kind == GEOMETRY_POINT) {
        wkb_add_empty_point(geometry);
        return true;
    }

    size_t count = wkb_add_count(geometry);
    while (json_next_element(&items, &item)) {
        if (!add_item(geometry, kind, &item, depth))
            return false;
        wkb_increment(geometry, count);
    }
    return true;
}

static bool add_object(Geometry *geometry, const JsonToken *object, int depth)
{
    static const char *const names[] = {
        [GEOMETRY_POINT] = "Point",
        [GEOMETRY_LINE_STRING] = "LineString",
        [GEOMETRY_POLYGON] = "Polygon",
        [GEOMETRY_MULTI_POINT] = "MultiPoint",
        [GEOMETRY_MULTI_LINE_STRING] = "MultiLineString",
        [GEOMETRY_MULTI_POLYGON] = "MultiPolygon",
        [GEOMETRY_COLLECTION] = "GeometryCollection",
    };
    JsonToken type = json_get(object, "type");

    for (GeometryKind kind = GEOMETRY_POINT; kind <= GEOMETRY_COLLECTION; kind++) {
        if (depth <= GEOMETRY_MAX_DEPTH && json_is_string(&type, names[kind])) {
            JsonToken parts =
                json_get(object, kind == GEOMETRY_COLLECTION ? "geometries" : "coordinates");
            wkb_add_header(geometry, kind);
            return add_body(geometry, kind, &parts, depth);
        }
    }
    return false;
}

/* Before RFC 7946, an object could name its system: EPSG:3857, or urn:ogc:def:crs:EPSG::3857. */
static bool read_srid(Geometry *geometry, const JsonToken *object)
{
    JsonToken crs = json_get(object, "crs");
    JsonToken properties = json_get(&crs, "properties");
    JsonToken name = json_get(&properties, "name");
    g_autofree char *text = g_strndup(name.text.data, name.text.size);
    guint64 srid = SRID_WGS84;

    geometry->srid_is_implied = crs.kind == VALUE_NULL || (text && g_str_has_suffix(text, "CRS84"));
    bool is_known =
        geometry->srid_is_implied ||
        (text && strstr(text, "EPSG:") &&
         g_ascii_string_to_unsigned(strrchr(text, ':') + 1, 10, 0, INT32_MAX, &srid, NULL));
    geometry->srid = (uint32_t)srid;
    return is_known;
}

bool geometry_read_geojson(Geometry *geometry, const JsonToken *object)
{
    /* Only the positions show whether there is an altitude, and the headers come before them. */
    for (int has_z = 0; has_z <= 1; has_z++) {
        geometry_reset(geometry);
        geometry->has_z = has_z;
        if (add_object(geometry, object, 0))
            return read_srid(geometry, object);
    }
    return false;
}
