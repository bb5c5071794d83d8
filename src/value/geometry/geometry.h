/* Points, lines and polygons, read from their usual spellings into WKB. */
#pragma once

#include "src/core/json_scan.h"

/* WKB's numbers for them. Higher ones, such as curves, are read only from WKB. */
typedef enum {
    GEOMETRY_POINT = 1,
    GEOMETRY_LINE_STRING,
    GEOMETRY_POLYGON,
    GEOMETRY_MULTI_POINT,
    GEOMETRY_MULTI_LINE_STRING,
    GEOMETRY_MULTI_POLYGON,
    GEOMETRY_COLLECTION,
} GeometryKind;

enum {
    GEOMETRY_MAX_DEPTH = 32, /* of collections within collections */
    SRID_WGS84 = 4326,
};

typedef struct {
    GString *wkb; /* little-endian and without an SRID. Z and M are flagged as PostGIS does it */
    uint32_t srid;
    bool srid_is_implied; /* by the format, and not stated by the sender */
    bool has_z;
    bool has_m;
    bool has_curves;
} Geometry;

static inline void geometry_clear(Geometry *geometry)
{
    if (geometry->wkb)
        g_string_free(geometry->wkb, true);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Geometry, geometry_clear)

/* Each replaces what `geometry` held, and returns false if the input is not wholly of its form. */

/* ISO's WKB or PostGIS's, in either byte order. */
bool geometry_read_wkb(Geometry *geometry, Span bytes);
/* In two dimensions, and with or without SRID=4326; before it. */
bool geometry_read_wkt(Geometry *geometry, Span text);
/* A geometry object of RFC 7946. */
bool geometry_read_geojson(Geometry *geometry, const JsonToken *object);

/* Appends the geometry in PostGIS's WKB, which holds the SRID. */
void geometry_append_ewkb(GString *out, const Geometry *geometry);

/* For the readers, which build `wkb` from left to right. */
void geometry_reset(Geometry *geometry);
void wkb_add_header(Geometry *geometry, GeometryKind kind);
void wkb_add_uint32(GString *wkb, uint32_t number);
/* False unless the text is a finite number. */
bool wkb_add_coordinate(Geometry *geometry, Span text);
/* Adds a count of 0, and returns its place for wkb_increment. */
size_t wkb_add_count(Geometry *geometry);
void wkb_increment(Geometry *geometry, size_t place);
/* WKB has no count in a point, so an empty one is spelt with NaN. */
void wkb_add_empty_point(Geometry *geometry);

/* For those who take `wkb` apart. */
enum {
    WKB_HEADER_SIZE = 1 + sizeof(uint32_t)
};
uint32_t wkb_uint32_at(const char *at);
double wkb_double_at(const char *at);

/* The kind of a multi-part kind's parts. */
static inline GeometryKind geometry_part_kind(GeometryKind kind)
{
    return kind - GEOMETRY_MULTI_POINT + GEOMETRY_POINT;
}
