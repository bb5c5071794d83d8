/* Well-known binary: ISO's, and PostGIS's extension of it. */
#include <math.h>

#include "src/value/cursor.h"
#include "src/value/geometry/geometry.h"

#define EWKB_Z UINT32_C(0x80000000)
#define EWKB_M UINT32_C(0x40000000)
#define EWKB_SRID UINT32_C(0x20000000)

enum {
    LITTLE_ENDIAN_MARK = 1,
    ISO_DIMENSION_STEP = 1000, /* 1001 is a point with Z, 2001 with M, 3001 with both */
    WKB_CIRCULAR_STRING = 8,
    WKB_TRIANGLE = 17,
};

void geometry_reset(Geometry *geometry)
{
    GString *wkb = geometry->wkb ? g_string_truncate(geometry->wkb, 0) : g_string_new(NULL);

    *geometry = (Geometry){ wkb };
}

void wkb_add_uint32(GString *wkb, uint32_t number)
{
    uint32_t bytes = GUINT32_TO_LE(number);

    g_string_append_len(wkb, (const char *)&bytes, sizeof bytes);
}

uint32_t wkb_uint32_at(const char *at)
{
    uint32_t bytes;

    memcpy(&bytes, at, sizeof bytes);
    return GUINT32_FROM_LE(bytes);
}

static void add_double(GString *wkb, double number)
{
    uint64_t bits;

    memcpy(&bits, &number, sizeof bits);
    bits = GUINT64_TO_LE(bits);
    g_string_append_len(wkb, (const char *)&bits, sizeof bits);
}

double wkb_double_at(const char *at)
{
    uint64_t bits;
    double number;

    memcpy(&bits, at, sizeof bits);
    bits = GUINT64_FROM_LE(bits);
    memcpy(&number, &bits, sizeof number);
    return number;
}

void wkb_add_header(Geometry *geometry, GeometryKind kind)
{
    g_string_append_c(geometry->wkb, LITTLE_ENDIAN_MARK);
    wkb_add_uint32(geometry->wkb,
                   kind | (geometry->has_z ? EWKB_Z : 0) | (geometry->has_m ? EWKB_M : 0));
}

bool wkb_add_coordinate(Geometry *geometry, Span text)
{
    if (text.size == 0)
        return false;

    g_autofree char *copy = g_strndup(text.data, text.size);
    char *end;
    double number = g_ascii_strtod(copy, &end);

    add_double(geometry->wkb, number);
    return end == copy + text.size && isfinite(number);
}

void wkb_add_empty_point(Geometry *geometry)
{
    for (int i = 0; i < 2 + geometry->has_z; i++)
        add_double(geometry->wkb, NAN);
}

size_t wkb_add_count(Geometry *geometry)
{
    wkb_add_uint32(geometry->wkb, 0);
    return geometry->wkb->len - sizeof(uint32_t);
}

void wkb_increment(Geometry *geometry, size_t place)
{
    char *at = geometry->wkb->str + place;
    uint32_t bytes = GUINT32_TO_LE(wkb_uint32_at(at) + 1);

    memcpy(at, &bytes, sizeof bytes);
}

void geometry_append_ewkb(GString *out, const Geometry *geometry)
{
    const GString *wkb = geometry->wkb;

    g_string_append_c(out, LITTLE_ENDIAN_MARK);
    wkb_add_uint32(out, wkb_uint32_at(wkb->str + 1) | (geometry->srid ? EWKB_SRID : 0));
    if (geometry->srid)
        wkb_add_uint32(out, geometry->srid);
    g_string_append_len(out, wkb->str + WKB_HEADER_SIZE, (gssize)(wkb->len - WKB_HEADER_SIZE));
}

typedef struct {
    Cursor cursor;
    bool is_big_endian;
    Geometry *geometry;
} WkbReader;

/* Takes a number of `size` bytes, and leaves it in little-endian order. */
static bool take_number(WkbReader *reader, size_t size, char *bytes)
{
    if (cursor_rest(&reader->cursor).size < size)
        return false;
    for (size_t i = 0; i < size; i++)
        bytes[i] = reader->cursor.at[reader->is_big_endian ? size - 1 - i : i];
    reader->cursor.at += size;
    return true;
}

static bool take_uint32(WkbReader *reader, uint32_t *number)
{
    char bytes[sizeof *number];

    if (!take_number(reader, sizeof bytes, bytes))
        return false;
    *number = wkb_uint32_at(bytes);
    return true;
}

static bool copy_count(WkbReader *reader, uint32_t *count)
{
    if (!take_uint32(reader, count))
        return false;
    wkb_add_uint32(reader->geometry->wkb, *count);
    return true;
}

static bool copy_points(WkbReader *reader, uint32_t count)
{
    Geometry *geometry = reader->geometry;
    char bytes[sizeof(double)];

    for (uint64_t left = (uint64_t)count * (2 + geometry->has_z + geometry->has_m); left; left--) {
        if (!take_number(reader, sizeof bytes, bytes))
            return false;
        g_string_append_len(geometry->wkb, bytes, sizeof bytes);
    }
    return true;
}

static bool copy_line(WkbReader *reader)
{
    uint32_t count;

    return copy_count(reader, &count) && copy_points(reader, count);
}

/* The outermost header sets the dimensions and the SRID, and the others must agree. */
static bool copy_header(WkbReader *reader, bool is_outermost, uint32_t *kind)
{
    Geometry *geometry = reader->geometry;
    uint32_t code;

    reader->is_big_endian = !cursor_take(&reader->cursor, LITTLE_ENDIAN_MARK);
    if ((reader->is_big_endian && !cursor_take(&reader->cursor, 0)) || !take_uint32(reader, &code))
        return false;

    uint32_t iso = code & ~(EWKB_Z | EWKB_M | EWKB_SRID);
    uint32_t dimensions = iso / ISO_DIMENSION_STEP;
    bool has_z = (code & EWKB_Z) || (dimensions & 1);
    bool has_m = (code & EWKB_M) || (dimensions & 2);
    *kind = iso % ISO_DIMENSION_STEP;
    if (dimensions > 3 || *kind < GEOMETRY_POINT || *kind > WKB_TRIANGLE)
        return false;
    if ((code & EWKB_SRID) && !(is_outermost && take_uint32(reader, &geometry->srid)))
        return false;
    if (!is_outermost && (has_z != geometry->has_z || has_m != geometry->has_m))
        return false;

    geometry->has_z = has_z;
    geometry->has_m = has_m;
    geometry->has_curves |= *kind > GEOMETRY_COLLECTION;
    wkb_add_header(geometry, *kind);
    return true;
}

static bool copy_geometry(WkbReader *reader, int depth)
{
    uint32_t kind, count;

    if (depth > GEOMETRY_MAX_DEPTH || !copy_header(reader, depth == 0, &kind))
        return false;
    if (kind == GEOMETRY_POINT)
        return copy_points(reader, 1);
    if (kind == GEOMETRY_LINE_STRING || kind == WKB_CIRCULAR_STRING)
        return copy_line(reader);
    if (!copy_count(reader, &count))
        return false;

    bool has_rings = kind == GEOMETRY_POLYGON || kind == WKB_TRIANGLE;
    for (; count > 0; count--) {
        if (has_rings ? !copy_line(reader) : !copy_geometry(reader, depth + 1))
            return false;
    }
    return true;
}

bool geometry_read_wkb(Geometry *geometry, Span bytes)
{
    WkbReader reader = { cursor_over(bytes), .geometry = geometry };

    geometry_reset(geometry);
    return copy_geometry(&reader, 0) && cursor_done(&reader.cursor);
}
