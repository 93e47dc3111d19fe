"""The parts of the Excel, Word and PowerPoint samples.

The usual libraries would bring their own templates, which are many times as large and slow every call that opens one.
"""

import zipfile
from pathlib import Path

Rows = list[tuple[int, str, float]]
Parts = dict[str, str]

COLUMNS = ["id", "name", "value"]
SCHEMAS = "http://schemas.openxmlformats.org"
RELATIONSHIPS = f"{SCHEMAS}/officeDocument/2006/relationships"
PROPERTIES = f"""<cp:coreProperties xmlns:cp="{SCHEMAS}/package/2006/metadata/core-properties"
 xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:dcterms="http://purl.org/dc/terms/"
 xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"><dc:title>Sample</dc:title><dc:creator>Sample</dc:creator>
<dcterms:created xsi:type="dcterms:W3CDTF">2024-03-15T10:30:00Z</dcterms:created>
<dcterms:modified xsi:type="dcterms:W3CDTF">2024-03-15T10:30:00Z</dcterms:modified></cp:coreProperties>"""
SHEET_STYLES = """<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>
<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>
<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
<cellXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/></cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>"""
SECTION = """<w:sectPr><w:pgSz w:w="12240" w:h="15840"/><w:pgMar w:top="1440" w:right="1440"
 w:bottom="1440" w:left="1440" w:header="720" w:footer="720" w:gutter="0"/></w:sectPr>"""
COLOUR_MAP = """<p:clrMap bg1="lt1" tx1="dk1" bg2="lt2" tx2="dk2" accent1="accent1" accent2="accent2"
 accent3="accent3" accent4="accent4" accent5="accent5" accent6="accent6" hlink="hlink" folHlink="folHlink"/>"""
# Name, type, and the types of the placeholders, in the order of the usual template.
LAYOUTS: list[tuple[str, str, list[str]]] = [
    ("Title Slide", "title", ["ctrTitle", "subTitle"]),
    ("Title and Content", "obj", ["title", "obj"]),
    ("Section Header", "secHead", ["title", "body"]),
    ("Two Content", "twoObj", ["title", "obj", "obj"]),
    ("Comparison", "twoTxTwoObj", ["title", "body", "obj", "body", "obj"]),
    ("Title Only", "titleOnly", ["title"]),
    ("Blank", "blank", []),
    ("Content with Caption", "objTx", ["title", "obj", "body"]),
    ("Picture with Caption", "picTx", ["title", "pic", "body"]),
]
# The lowest id that a master or a layout may have.
MASTER_ID = 1 << 31


def write_zip(path: Path, parts: Parts) -> None:
    """Uncompressed, so that a test can search the words in it."""
    with zipfile.ZipFile(path, "w") as file:
        for name, text in parts.items():
            entry = zipfile.ZipInfo(name, (2024, 3, 15, 10, 30, 0))
            entry.external_attr = 0o644 << 16
            file.writestr(entry, text)


class Package:
    """XML parts and their relationships."""

    def __init__(self) -> None:
        # Programs that guess a file's type look for this part first.
        self.parts = {"[Content_Types].xml": ""}
        self.types = ""

    def put(self, name: str, xml: str) -> None:
        self.parts[name] = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n' + xml.replace("\n", "")

    def part(self, name: str, kind: str, xml: str, family: str = "officedocument") -> None:
        self.types += f'<Override PartName="/{name}" ContentType="application/vnd.openxmlformats-{family}.{kind}+xml"/>'
        self.put(name, xml)

    def relate(self, part: str, targets: list[tuple[str, str]]) -> None:
        """Each target comes with its kind. Their ids are `rId1`, `rId2` and so on."""
        folder, slash, name = part.rpartition("/")
        listed = ""
        for number, (kind, target) in enumerate(targets, 1):
            address = kind if "/" in kind else f"{RELATIONSHIPS}/{kind}"
            listed += f'<Relationship Id="rId{number}" Type="{address}" Target="{target}"/>'
        xml = f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{listed}</Relationships>'
        self.put(f"{folder}{slash}_rels/{name}.rels", xml)

    def finish(self, main: str) -> Parts:
        self.part("docProps/core.xml", "core-properties", PROPERTIES, "package")
        properties = f"{SCHEMAS}/package/2006/relationships/metadata/core-properties"
        self.relate("", [("officeDocument", main), (properties, "docProps/core.xml")])
        types = f"""<Types xmlns="{SCHEMAS}/package/2006/content-types">
<Default Extension="xml" ContentType="application/xml"/>
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{self.types}</Types>"""
        self.put("[Content_Types].xml", types)
        return self.parts


def workbook(rows: Rows) -> Parts:
    """A header and three rows in `Sheet1!A1:C4`."""

    def root(tag: str, body: str) -> str:
        return f'<{tag} xmlns="{SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{RELATIONSHIPS}">{body}</{tag}>'

    # A cell of type `s` holds the number of a shared string.
    texts = COLUMNS + [name for _, name, _ in rows]
    header = "".join(f'<c r="{column}1" t="s"><v>{text}</v></c>' for text, column in enumerate("ABC"))
    cells = "".join(
        f"""<row r="{row}"><c r="A{row}"><v>{key}</v></c><c r="B{row}" t="s"><v>{texts.index(name)}</v></c>
<c r="C{row}"><v>{value}</v></c></row>"""
        for row, (key, name, value) in enumerate(rows, 2)
    )
    sheet = f"""<dimension ref="A1:C4"/><sheetViews><sheetView workbookViewId="0"/></sheetViews>
<sheetFormatPr defaultRowHeight="15"/><sheetData><row r="1">{header}</row>{cells}</sheetData>"""
    sheets = '<bookViews><workbookView/></bookViews><sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets>'
    parts = [
        ("worksheet", "worksheets/sheet1.xml", root("worksheet", sheet)),
        ("styles", "styles.xml", root("styleSheet", SHEET_STYLES)),
        ("sharedStrings", "sharedStrings.xml", root("sst", "".join(f"<si><t>{text}</t></si>" for text in texts))),
    ]
    package = Package()
    package.part("xl/workbook.xml", "spreadsheetml.sheet.main", root("workbook", sheets))
    for kind, name, xml in parts:
        package.part(f"xl/{name}", f"spreadsheetml.{kind}", xml)
    package.relate("xl/workbook.xml", [(kind, name) for kind, name, _ in parts])
    return package.finish("xl/workbook.xml")


def letter(rows: Rows) -> Parts:
    """Headings, paragraphs and a table."""

    def root(tag: str, body: str) -> str:
        return f'<w:{tag} xmlns:w="{SCHEMAS}/wordprocessingml/2006/main" xmlns:r="{RELATIONSHIPS}">{body}</w:{tag}>'

    def paragraph(text: object, style: str = "Normal") -> str:
        return f'<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>'

    grid = '<w:gridCol w:w="3120"/>' * len(COLUMNS)
    cells = ["".join(f"<w:tc>{paragraph(cell)}</w:tc>" for cell in row) for row in [COLUMNS, *rows]]
    body = f"""<w:body>{paragraph("Sample letter", "Heading1")}{paragraph("sample text")}{paragraph("second line")}
{paragraph("Values", "Heading2")}<w:tbl><w:tblPr><w:tblStyle w:val="TableGrid"/><w:tblW w:w="0" w:type="auto"/></w:tblPr>
<w:tblGrid>{grid}</w:tblGrid>{"".join(f"<w:tr>{row}</w:tr>" for row in cells)}</w:tbl>
{paragraph("third line")}{SECTION}</w:body>"""
    numbering = "".join(
        f"""<w:abstractNum w:abstractNumId="{key}"><w:lvl w:ilvl="0"><w:start w:val="1"/>
<w:numFmt w:val="{form}"/><w:lvlText w:val="{text}"/></w:lvl></w:abstractNum>"""
        for key, form, text in [(1, "bullet", "•"), (2, "decimal", "%1.")]
    ) + "".join(f'<w:num w:numId="{key}"><w:abstractNumId w:val="{key}"/></w:num>' for key in [1, 2])
    parts = {"styles": letter_styles(), "numbering": numbering, "settings": ""}
    package = Package()
    package.part("word/document.xml", "wordprocessingml.document.main", root("document", body))
    for name, xml in parts.items():
        package.part(f"word/{name}.xml", f"wordprocessingml.{name}", root(name, xml))
    package.relate("word/document.xml", [(name, f"{name}.xml") for name in parts])
    return package.finish("word/document.xml")


def letter_styles() -> str:
    """Those that editing tools ask for by name."""

    def style(name: str, properties: str = "", kind: str = "paragraph") -> str:
        # Word stores some built-in names in lower case, though their ids begin with a capital.
        key = name.title().replace(" ", "")
        return f'<w:style w:type="{kind}" w:styleId="{key}"><w:name w:val="{name}"/>{properties}</w:style>'

    def bold(size: int) -> str:
        return f'<w:rPr><w:b/><w:sz w:val="{size}"/></w:rPr>'

    sides = ["top", "left", "bottom", "right", "insideH", "insideV"]
    borders = "".join(f'<w:{side} w:val="single" w:sz="4" w:space="0" w:color="auto"/>' for side in sides)
    styles = [
        '<w:style w:type="paragraph" w:default="1" w:styleId="Normal"><w:name w:val="Normal"/></w:style>',
        style("Title", bold(52)),
        style("List Bullet", '<w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr>'),
        style("List Number", '<w:pPr><w:numPr><w:numId w:val="2"/></w:numPr></w:pPr>'),
        style("Strong", "<w:rPr><w:b/></w:rPr>", "character"),
        style("Emphasis", "<w:rPr><w:i/></w:rPr>", "character"),
        style("Hyperlink", '<w:rPr><w:u w:val="single"/></w:rPr>', "character"),
        style("Table Grid", f"<w:tblPr><w:tblBorders>{borders}</w:tblBorders></w:tblPr>", "table"),
    ]
    for level in range(9):
        styles.append(style(f"heading {level + 1}", f'<w:pPr><w:outlineLvl w:val="{level}"/></w:pPr>{bold(36 - 2 * level)}'))
    plain = ["Subtitle", "Quote", "Intense Quote", "List Paragraph", "Body Text", "caption", "header", "footer"]
    return "".join(styles + [style(name) for name in plain])


def slides() -> Parts:
    """Two slides, each with the layout of the same number."""

    def root(tag: str, body: str, attributes: str = "") -> str:
        return f"""<p:{tag} xmlns:a="{SCHEMAS}/drawingml/2006/main" xmlns:p="{SCHEMAS}/presentationml/2006/main"
 xmlns:r="{RELATIONSHIPS}"{attributes}>{body}</p:{tag}>"""

    package, master = Package(), "slideMasters/slideMaster1.xml"
    targets, listed = [("slideMaster", master)], ""
    for number, texts in enumerate([["Sample slides", "sample text"], ["Second slide", "second line"]], 1):
        part = f"slides/slide{number}.xml"
        package.part(f"ppt/{part}", "presentationml.slide", root("sld", shapes("", LAYOUTS[number - 1][2], texts)))
        package.relate(f"ppt/{part}", [("slideLayout", f"../slideLayouts/slideLayout{number}.xml")])
        targets.append(("slide", part))
        listed += f'<p:sldId id="{255 + number}" r:id="rId{len(targets)}"/>'
    body = f"""<p:sldMasterIdLst><p:sldMasterId id="{MASTER_ID}" r:id="rId1"/></p:sldMasterIdLst>
<p:sldIdLst>{listed}</p:sldIdLst><p:sldSz cx="9144000" cy="6858000"/><p:notesSz cx="6858000" cy="9144000"/>"""
    package.part("ppt/presentation.xml", "presentationml.presentation.main", root("presentation", body))
    package.relate("ppt/presentation.xml", [*targets, ("theme", "theme/theme1.xml")])

    targets, listed = [], ""
    for number, (name, kind, placeholders) in enumerate(LAYOUTS, 1):
        part = f"slideLayouts/slideLayout{number}.xml"
        layout = root("sldLayout", shapes(name, placeholders, []), f' type="{kind}"')
        package.part(f"ppt/{part}", "presentationml.slideLayout", layout)
        package.relate(f"ppt/{part}", [("slideMaster", f"../{master}")])
        targets.append(("slideLayout", f"../{part}"))
        listed += f'<p:sldLayoutId id="{MASTER_ID + number}" r:id="rId{number}"/>'
    body = f"{shapes('', ['title', 'body'], [])}{COLOUR_MAP}<p:sldLayoutIdLst>{listed}</p:sldLayoutIdLst>"
    package.part(f"ppt/{master}", "presentationml.slideMaster", root("sldMaster", body))
    package.relate(f"ppt/{master}", [*targets, ("theme", "../theme/theme1.xml")])
    package.part("ppt/theme/theme1.xml", "theme", theme())
    return package.finish("ppt/presentation.xml")


def shapes(name: str, placeholders: list[str], texts: list[str]) -> str:
    """The first placeholder goes across the top, and the others side by side below it."""
    margin, full_width, xml = 457_200, 8_229_600, ""
    for index, kind in enumerate(placeholders):
        if index == 0:
            label, x, y, width, height = "Title", margin, margin, full_width, 1_000_000
        else:
            width = full_width // (len(placeholders) - 1)
            label, x, y, height = "Content", margin + (index - 1) * width, 1_600_000, 4_500_000
        run = f"<a:r><a:t>{texts[index]}</a:t></a:r>" if texts else ""
        xml += f"""<p:sp><p:nvSpPr><p:cNvPr id="{index + 2}" name="{label} {index + 2}"/><p:cNvSpPr/>
<p:nvPr><p:ph type="{kind}" idx="{index}"/></p:nvPr></p:nvSpPr>
<p:spPr><a:xfrm><a:off x="{x}" y="{y}"/><a:ext cx="{width}" cy="{height}"/></a:xfrm></p:spPr>
<p:txBody><a:bodyPr/><a:lstStyle/><a:p>{run}</a:p></p:txBody></p:sp>"""
    return f"""<p:cSld name="{name}"><p:spTree><p:nvGrpSpPr><p:cNvPr id="1" name=""/><p:cNvGrpSpPr/><p:nvPr/>
</p:nvGrpSpPr><p:grpSpPr/>{xml}</p:spTree></p:cSld>"""


def theme() -> str:
    accents = ["3366CC", "CC6633", "339966", "9966CC", "33AACC", "CCAA33"]
    named = {"dk1": "000000", "lt1": "FFFFFF", "dk2": "333333", "lt2": "EEEEEE"}
    named |= {f"accent{number}": value for number, value in enumerate(accents, 1)}
    named |= {"hlink": "0000CC", "folHlink": "660099"}
    colours = "".join(f'<a:{name}><a:srgbClr val="{value}"/></a:{name}>' for name, value in named.items())
    font = '<a:latin typeface="Calibri"/><a:ea typeface=""/><a:cs typeface=""/>'
    fill = '<a:solidFill><a:schemeClr val="phClr"/></a:solidFill>'
    # The format demands three of each.
    fills, lines, effects = fill * 3, f"<a:ln>{fill}</a:ln>" * 3, "<a:effectStyle><a:effectLst/></a:effectStyle>" * 3
    return f"""<a:theme xmlns:a="{SCHEMAS}/drawingml/2006/main" name="Sample"><a:themeElements>
<a:clrScheme name="Sample">{colours}</a:clrScheme>
<a:fontScheme name="Sample"><a:majorFont>{font}</a:majorFont><a:minorFont>{font}</a:minorFont></a:fontScheme>
<a:fmtScheme name="Sample"><a:fillStyleLst>{fills}</a:fillStyleLst><a:lnStyleLst>{lines}</a:lnStyleLst>
<a:effectStyleLst>{effects}</a:effectStyleLst><a:bgFillStyleLst>{fills}</a:bgFillStyleLst></a:fmtScheme>
</a:themeElements></a:theme>"""
