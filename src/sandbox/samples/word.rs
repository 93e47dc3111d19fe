//! A Word document with headings, paragraphs, a table, and the styles that editing tools ask for by name.

use super::office::{Package, RELATIONSHIPS, SCHEMAS};
use super::{COLUMNS, ROWS};

pub const MEDIA_TYPE: &str = "application/vnd.openxmlformats-officedocument.wordprocessingml.document";
const MAIN: &str = "word/document.xml";

const SECTION: &str = r#"<w:sectPr><w:pgSz w:w="12240" w:h="15840"/><w:pgMar w:top="1440" w:right="1440"
 w:bottom="1440" w:left="1440" w:header="720" w:footer="720" w:gutter="0"/></w:sectPr>"#;

pub fn document() -> Vec<u8> {
    let root = |tag: &str, body: &str| {
        format!(r#"<w:{tag} xmlns:w="{SCHEMAS}/wordprocessingml/2006/main" xmlns:r="{RELATIONSHIPS}">{body}</w:{tag}>"#)
    };
    let body = [
        paragraph("Heading1", "Sample letter"),
        paragraph("Normal", "sample text"),
        paragraph("Normal", "second line"),
        paragraph("Heading2", "Values"),
        table(),
        paragraph("Normal", "third line"),
    ]
    .concat();
    let mut package = Package::default();
    package.part(
        MAIN,
        "wordprocessingml.document.main",
        &root("document", &format!("<w:body>{body}{SECTION}</w:body>")),
    );
    let parts = [("styles", styles()), ("numbering", numbering()), ("settings", String::new())];
    for (name, body) in &parts {
        package.part(&format!("word/{name}.xml"), &format!("wordprocessingml.{name}"), &root(name, body));
    }
    package.relate(MAIN, &parts.map(|(name, _)| (name, format!("{name}.xml"))));
    package.finish(MAIN)
}

fn paragraph(style: &str, text: &str) -> String {
    format!(r#"<w:p><w:pPr><w:pStyle w:val="{style}"/></w:pPr><w:r><w:t>{text}</w:t></w:r></w:p>"#)
}

fn table() -> String {
    let row = |cells: [&str; 3]| {
        format!("<w:tr>{}</w:tr>", cells.map(|text| format!("<w:tc>{}</w:tc>", paragraph("Normal", text))).concat())
    };
    format!(
        r#"<w:tbl><w:tblPr><w:tblStyle w:val="TableGrid"/><w:tblW w:w="0" w:type="auto"/></w:tblPr>
<w:tblGrid>{}</w:tblGrid>{}{}</w:tbl>"#,
        r#"<w:gridCol w:w="3120"/>"#.repeat(COLUMNS.len()),
        row(COLUMNS),
        ROWS.map(|(id, name, value)| row([&id.to_string(), name, &value.to_string()])).concat()
    )
}

fn styles() -> String {
    let bold = |size: u8| format!(r#"<w:rPr><w:b/><w:sz w:val="{size}"/></w:rPr>"#);
    let list = |id: u8| format!(r#"<w:pPr><w:numPr><w:numId w:val="{id}"/></w:numPr></w:pPr>"#);
    let borders = ["top", "left", "bottom", "right", "insideH", "insideV"]
        .map(|side| format!(r#"<w:{side} w:val="single" w:sz="4" w:space="0" w:color="auto"/>"#));
    let mut styles = vec![
        r#"<w:style w:type="paragraph" w:default="1" w:styleId="Normal"><w:name w:val="Normal"/></w:style>"#.to_owned(),
        style("paragraph", "Title", &bold(52)),
        style("paragraph", "List Bullet", &list(1)),
        style("paragraph", "List Number", &list(2)),
        style("character", "Strong", "<w:rPr><w:b/></w:rPr>"),
        style("character", "Emphasis", "<w:rPr><w:i/></w:rPr>"),
        style("character", "Hyperlink", r#"<w:rPr><w:u w:val="single"/></w:rPr>"#),
        style("table", "Table Grid", &format!("<w:tblPr><w:tblBorders>{}</w:tblBorders></w:tblPr>", borders.concat())),
    ];
    for level in 0..9 {
        let outline = format!(r#"<w:pPr><w:outlineLvl w:val="{level}"/></w:pPr>{}"#, bold(36 - 2 * level));
        styles.push(style("paragraph", &format!("heading {}", level + 1), &outline));
    }
    let plain = ["Subtitle", "Quote", "Intense Quote", "List Paragraph", "Body Text", "caption", "header", "footer"];
    styles.extend(plain.map(|name| style("paragraph", name, "")));
    styles.concat()
}

/// Word stores some built-in names in lower case, though their ids begin with a capital.
fn style(kind: &str, name: &str, properties: &str) -> String {
    let id = name[..1].to_uppercase() + &name[1..].replace(' ', "");
    format!(r#"<w:style w:type="{kind}" w:styleId="{id}"><w:name w:val="{name}"/>{properties}</w:style>"#)
}

fn numbering() -> String {
    let lists = [(1, "bullet", "•"), (2, "decimal", "%1.")];
    let definitions = lists.map(|(id, format, text)| {
        format!(
            r#"<w:abstractNum w:abstractNumId="{id}"><w:lvl w:ilvl="0"><w:start w:val="1"/>
<w:numFmt w:val="{format}"/><w:lvlText w:val="{text}"/></w:lvl></w:abstractNum>"#
        )
    });
    let uses = lists.map(|(id, ..)| format!(r#"<w:num w:numId="{id}"><w:abstractNumId w:val="{id}"/></w:num>"#));
    definitions.concat() + &uses.concat()
}
