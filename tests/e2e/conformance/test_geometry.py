"""Geometry in each usual spelling. The servers' own functions say what was stored."""

import base64
import json
import struct

import pytest

from .flavours import on
from .test_values import REFUSED, check_column

RING = [[0, 0], [0, 2], [3, 2], [3, 0], [0, 0]]
HOLE = [[1, 1], [1, 1.5], [2, 1], [1, 1]]
POINT = struct.pack("<BIdd", 1, 1, 1, 2)
EWKB_POINT = struct.pack("<BIIdd", 1, 0x20000001, 3857, 1, 2)


def geojson(kind, coordinates, **members):
    return {"type": kind, "coordinates": coordinates, **members}


def debezium(wkb, **members):
    return {"wkb": base64.b64encode(wkb).decode(), "srid": None, **members}


def line(*points):
    return struct.pack("<I", len(points)) + b"".join(struct.pack("<dd", *each) for each in points)


def as_cases(pairs):
    return {json.dumps(value): stored for value, stored in pairs}


TEXTS = [
    "POINT(1 2)", "LINESTRING(0.1 -2,3 4)", "POLYGON((0 0,0 2,3 2,0 0),(1 1,1 1.5,2 1,1 1))",
    "MULTIPOINT(1 2,3 4)", "MULTILINESTRING((1 2,3 4),(5 6,7 8))",
    "MULTIPOLYGON(((0 0,0 2,3 2,0 0)))", "GEOMETRYCOLLECTION(POINT(1 2),LINESTRING(1 2,3 4))",
]
SPELLINGS = [
    *((text, text, 0) for text in TEXTS),
    (" srid=3857; multipoint ( (1 2) , (3e0 +4) )", TEXTS[3], 3857),
    (POINT.hex(), TEXTS[0], 0), ("\\x" + POINT.hex(), TEXTS[0], 0),
    (struct.pack(">BIdd", 0, 1, 1, 2).hex(), TEXTS[0], 0), (EWKB_POINT.hex(), TEXTS[0], 3857),
    ((struct.pack("<I", 3857) + POINT).hex(), TEXTS[0], 3857),
    (debezium(POINT, srid=3857), TEXTS[0], 3857), (debezium(EWKB_POINT), TEXTS[0], 3857),
    ({"x": 1, "y": 2}, TEXTS[0], 0),
    (geojson("Point", [1, 1]), "POINT(1 1)", 4326),
    (json.dumps(geojson("MultiPolygon", [[HOLE[:1] + [[2, 2], [3, 3], [1, 1]]]])),
     "MULTIPOLYGON(((1 1,2 2,3 3,1 1)))", 4326),
    ({"type": "GeometryCollection", "geometries": [geojson("LineString", [[1, 1], [2, 2]])]},
     "GEOMETRYCOLLECTION(LINESTRING(1 1,2 2))", 4326),
    (geojson("Point", [1, 2], crs={"properties": {"name": "urn:ogc:def:crs:EPSG::3857"}}),
     TEXTS[0], 3857),
]
NONSENSE = [
    "POINT(1)", "POINT(1 2", "POINT(1 2) x", "", 5, [1, 2], POINT.hex()[:-2], POINT.hex() + "00",
    struct.pack("<BII", 1, 2, 2 ** 32 - 1).hex(), geojson("Point", ["1", "2"]),
    geojson("Circle", [1, 2]), geojson("LineString", [[1, 2], [1, 2, 3]]), {"x": 1, "y": 2, "z": 3},
    geojson("Point", [1, 2], crs={"properties": {"name": "mine"}}),
    {"type": "Feature", "geometry": geojson("Point", [1, 2]), "properties": {"a": 1}},
]


@on("postgres", "mariadb")
def test_each_spelling(db, write, flavour):
    if flavour.name == "postgres":
        db.execute("create extension postgis")
    cases = [(value, db.value(f"select concat(st_astext(st_geomfromtext('{text}')), ' {srid}')"))
             for value, text, srid in SPELLINGS]
    # Through ODBC, PostGIS's own refusal of a text does not show that the record is at fault.
    cases += [(bad, REFUSED) for bad in NONSENSE
              if db.engine != "odbc_postgres" or not str(bad).startswith("POINT")]
    check_column(db, write, "geometry", as_cases(cases),
                 select="concat(st_astext(v), ' ', st_srid(v))")

    beyond_mariadb = [
        (geojson("Point", [1, 2, 3]), "POINT Z (1 2 3)"), ("POINT M (1 2 3)", "POINT M (1 2 3)"),
        (struct.pack("<BI4d", 1, 3001, 1, 2, 3, 4).hex(), "POINT ZM (1 2 3 4)"),
        ((struct.pack("<BI", 1, 8) + line((0, 0), (1, 1), (2, 0))).hex(),
         "CIRCULARSTRING(0 0,1 1,2 0)")]
    check_column(db, write, "geometry", as_cases(
        (value, text if flavour.name == "postgres" else REFUSED) for value, text in beyond_mariadb),
        select="st_astext(v)")
    check_column(db, write, "geography(point)" if flavour.name == "postgres" else "point",
                 as_cases([(geojson("Point", [1, 1]), "POINT(1 1)"), (TEXTS[1], REFUSED)]),
                 select="st_astext(v)")


@pytest.mark.engines("postgres")
def test_between_postgis_and_mariadb(db, new_db, penstock):
    other = new_db("mariadb")
    db.execute("create extension postgis; create table t (v geometry);"
               f"insert into t values ('SRID=3857;{TEXTS[2]}')")
    other.execute("create table t (v geometry)")
    assert penstock("copy", db.url, other.url, "t").status == 0
    assert other.rows("select st_astext(v), st_srid(v) from t") == [(TEXTS[2], 3857)]
    assert penstock("copy", other.url, db.url, "t", "--existing", "append").status == 0
    assert db.rows("select st_asewkt(v) from t") == [(f"SRID=3857;{TEXTS[2]}",)] * 2


@on("postgres")
def test_postgres_own_figures(db, write):
    polygon = struct.pack("<BII", 1, 3, 1) + line(*RING)
    path = struct.pack("<BI", 1, 2) + line((1, 2), (3, 4))
    for column, cases in {
        "point": [("(1,2)", "(1,2)"), ("POINT(1 0.1)", "(1,0.1)"), ({"x": 1, "y": 2}, "(1,2)"),
                  (debezium(POINT, x=1, y=2), "(1,2)"), (geojson("Point", [1, 2]), "(1,2)"),
                  (geojson("Point", [1, 2, 3]), REFUSED), ("SRID=3857;POINT(1 2)", REFUSED),
                  (TEXTS[1], REFUSED)],
        "lseg": [(debezium(path), "[(1,2),(3,4)]"), ("LINESTRING(1 2,3 4,5 6)", REFUSED)],
        "path": [(debezium(path, extensions={"closed": "true"}), "((1,2),(3,4))"),
                 (debezium(path, extensions={"closed": "false"}), "[(1,2),(3,4)]")],
        "box": [(debezium(polygon), "(3,2),(0,0)"), (geojson("Polygon", [HOLE]), REFUSED)],
        "polygon": [(debezium(polygon), "((0,0),(0,2),(3,2),(3,0))"),
                    (geojson("Polygon", [RING, HOLE]), REFUSED), ("POLYGON EMPTY", REFUSED)],
        "circle": [({"center": debezium(POINT, x=1, y=2), "radius": 3}, "<(1,2),3>"),
                   ({"radius": 3}, REFUSED)],
        "line": [({"a": 1, "b": -1, "c": 0.5}, "{1,-1,0.5}"), ("{1,2,3}", "{1,2,3}")],
    }.items():
        check_column(db, write, column, as_cases(cases), select="v::text")
