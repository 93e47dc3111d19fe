//! An Excel workbook with a header and three rows in `Sheet1!A1:C4`.

use super::office::{Package, RELATIONSHIPS, SCHEMAS};
use super::{COLUMNS, ROWS};

pub const MEDIA_TYPE: &str = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet";
const MAIN: &str = "xl/workbook.xml";

const STYLES: &str = r#"<fonts count="1"><font><sz val="11"/><name val="Calibri"/></font></fonts>
<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>
<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
<cellXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/></cellXfs>
<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>"#;

pub fn workbook() -> Vec<u8> {
    let root = |tag: &str, body: &str| {
        format!(r#"<{tag} xmlns="{SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{RELATIONSHIPS}">{body}</{tag}>"#)
    };
    let texts = COLUMNS.into_iter().chain(ROWS.map(|(_, name, _)| name));
    let strings: String = texts.map(|text| format!("<si><t>{text}</t></si>")).collect();
    let sheets = r#"<bookViews><workbookView/></bookViews>
<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets>"#;
    let mut package = Package::default();
    package.part(MAIN, "spreadsheetml.sheet.main", &root("workbook", sheets));
    package.part("xl/worksheets/sheet1.xml", "spreadsheetml.worksheet", &root("worksheet", &cells()));
    package.part("xl/styles.xml", "spreadsheetml.styles", &root("styleSheet", STYLES));
    package.part("xl/sharedStrings.xml", "spreadsheetml.sharedStrings", &root("sst", &strings));
    package.relate(
        MAIN,
        &[("worksheet", "worksheets/sheet1.xml"), ("styles", "styles.xml"), ("sharedStrings", "sharedStrings.xml")],
    );
    package.finish(MAIN)
}

/// A cell of type `s` holds the number of a shared string: the headers, then the names.
fn cells() -> String {
    let header: String =
        ('A'..='C').zip(0..).map(|(column, text)| format!(r#"<c r="{column}1" t="s"><v>{text}</v></c>"#)).collect();
    let row = |(index, (id, _, value)): (usize, (u8, &str, f64))| {
        let (row, name) = (index + 2, index + COLUMNS.len());
        format!(
            r#"<row r="{row}"><c r="A{row}"><v>{id}</v></c><c r="B{row}" t="s"><v>{name}</v></c>
<c r="C{row}"><v>{value}</v></c></row>"#
        )
    };
    let rows: String = ROWS.into_iter().enumerate().map(row).collect();
    format!(
        r#"<dimension ref="A1:C4"/><sheetViews><sheetView workbookViewId="0"/></sheetViews>
<sheetFormatPr defaultRowHeight="15"/><sheetData><row r="1">{header}</row>{rows}</sheetData>"#
    )
}
