"""Workbooks written part by part, for what no library would write."""

import io
import zipfile
from collections.abc import Iterable, Mapping

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
RELATIONSHIPS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def zip_of(parts: Mapping[str, str | bytes]) -> bytes:
    body = io.BytesIO()
    with zipfile.ZipFile(body, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return body.getvalue()


def relationships(targets: Mapping[str, str], schema: str = RELATIONSHIPS) -> str:
    """`targets` has a target for each type, which is also the relationship's id."""
    items = "".join(f'<Relationship Id="{kind}" Type="{schema}/{kind}" Target="{target}"/>'
                    for kind, target in targets.items())
    return f"<Relationships>{items}</Relationships>"


def text_cell(text: str) -> str:
    return f'<c t="inlineStr"><is><t>{text}</t></is></c>'


def workbook_parts(rows: Iterable[str], strings: Iterable[str] = (),
                   formats: Iterable[str | int] = (), properties: str = "",
                   after_rows: str = "") -> dict[str, str]:
    """Rows and strings are the XML inside their elements. Style N has the Nth format, from 1."""
    numbered = list(enumerate([0, *formats], 200))
    codes = "".join(f"<numFmt numFmtId='{number}' formatCode='{code}'/>"
                    for number, code in numbered if isinstance(code, str))
    styles = "".join(f'<xf numFmtId="{number if isinstance(code, str) else code}"/>'
                     for number, code in numbered)
    data = "".join(f"<row>{row}</row>" for row in rows)
    table = "".join(f"<si>{string}</si>" for string in strings)
    return {
        "[Content_Types].xml": "<Types/>",
        "_rels/.rels": relationships({"officeDocument": "xl/workbook.xml"}),
        "xl/workbook.xml": f'<workbook xmlns="{MAIN}" xmlns:r="{RELATIONSHIPS}">{properties}'
                           '<sheets><sheet name="Data" r:id="worksheet"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": relationships(
            {"worksheet": "sheet.xml", "styles": "styles.xml", "sharedStrings": "strings.xml"}),
        "xl/sheet.xml": f"<worksheet><sheetData>{data}</sheetData>{after_rows}</worksheet>",
        "xl/styles.xml": f'<styleSheet><numFmts>{codes}</numFmts><cellStyleXfs><xf numFmtId="14"/>'
                         f"</cellStyleXfs><cellXfs>{styles}</cellXfs></styleSheet>",
        "xl/strings.xml": f"<sst>{table}</sst>",
    }
