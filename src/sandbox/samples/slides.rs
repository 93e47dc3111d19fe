//! A PowerPoint presentation with two slides, and layouts in the order that the usual template has them.

use super::office::{Package, RELATIONSHIPS, SCHEMAS};

pub const MEDIA_TYPE: &str = "application/vnd.openxmlformats-officedocument.presentationml.presentation";
const MAIN: &str = "ppt/presentation.xml";
const MASTER: &str = "ppt/slideMasters/slideMaster1.xml";
/// The lowest id that a master or a layout may have.
const MASTER_ID: usize = 1 << 31;

/// Name, type, and the types of the placeholders.
const LAYOUTS: [(&str, &str, &[&str]); 9] = [
    ("Title Slide", "title", &["ctrTitle", "subTitle"]),
    ("Title and Content", "obj", &["title", "obj"]),
    ("Section Header", "secHead", &["title", "body"]),
    ("Two Content", "twoObj", &["title", "obj", "obj"]),
    ("Comparison", "twoTxTwoObj", &["title", "body", "obj", "body", "obj"]),
    ("Title Only", "titleOnly", &["title"]),
    ("Blank", "blank", &[]),
    ("Content with Caption", "objTx", &["title", "obj", "body"]),
    ("Picture with Caption", "picTx", &["title", "pic", "body"]),
];
/// Each slide has the layout of the same number.
const SLIDES: [[&str; 2]; 2] = [["Sample slides", "sample text"], ["Second slide", "second line"]];

const COLOUR_MAP: &str = r#"<p:clrMap bg1="lt1" tx1="dk1" bg2="lt2" tx2="dk2" accent1="accent1" accent2="accent2"
 accent3="accent3" accent4="accent4" accent5="accent5" accent6="accent6" hlink="hlink" folHlink="folHlink"/>"#;

pub fn presentation() -> Vec<u8> {
    let mut package = Package::default();
    let mut targets = vec![("slideMaster", "slideMasters/slideMaster1.xml".to_owned())];
    let mut list = String::new();
    for (number, (texts, (.., placeholders))) in (1..).zip(SLIDES.iter().zip(LAYOUTS)) {
        let part = format!("ppt/slides/slide{number}.xml");
        package.part(&part, "presentationml.slide", &root("sld", "", &shapes("", placeholders, texts)));
        package.relate(&part, &[("slideLayout", format!("../slideLayouts/slideLayout{number}.xml"))]);
        targets.push(("slide", format!("slides/slide{number}.xml")));
        list += &format!(r#"<p:sldId id="{}" r:id="rId{}"/>"#, 255 + number, targets.len());
    }
    let body = format!(
        r#"<p:sldMasterIdLst><p:sldMasterId id="{MASTER_ID}" r:id="rId1"/></p:sldMasterIdLst>
<p:sldIdLst>{list}</p:sldIdLst><p:sldSz cx="9144000" cy="6858000"/><p:notesSz cx="6858000" cy="9144000"/>"#
    );
    package.part(MAIN, "presentationml.presentation.main", &root("presentation", "", &body));
    targets.push(("theme", "theme/theme1.xml".to_owned()));
    package.relate(MAIN, &targets);
    add_master(&mut package);
    package.part("ppt/theme/theme1.xml", "theme", &theme());
    package.finish(MAIN)
}

fn add_master(package: &mut Package) {
    let (mut targets, mut list) = (Vec::new(), String::new());
    for (number, (name, kind, placeholders)) in (1..).zip(LAYOUTS) {
        let part = format!("ppt/slideLayouts/slideLayout{number}.xml");
        let layout = root("sldLayout", &format!(r#" type="{kind}""#), &shapes(name, placeholders, &[]));
        package.part(&part, "presentationml.slideLayout", &layout);
        package.relate(&part, &[("slideMaster", "../slideMasters/slideMaster1.xml")]);
        targets.push(("slideLayout", format!("../slideLayouts/slideLayout{number}.xml")));
        list += &format!(r#"<p:sldLayoutId id="{}" r:id="rId{number}"/>"#, MASTER_ID + number);
    }
    let body =
        format!("{}{COLOUR_MAP}<p:sldLayoutIdLst>{list}</p:sldLayoutIdLst>", shapes("", &["title", "body"], &[]));
    package.part(MASTER, "presentationml.slideMaster", &root("sldMaster", "", &body));
    targets.push(("theme", "../theme/theme1.xml".to_owned()));
    package.relate(MASTER, &targets);
}

fn root(tag: &str, attributes: &str, body: &str) -> String {
    format!(
        r#"<p:{tag} xmlns:a="{SCHEMAS}/drawingml/2006/main" xmlns:p="{SCHEMAS}/presentationml/2006/main"
 xmlns:r="{RELATIONSHIPS}"{attributes}>{body}</p:{tag}>"#
    )
}

/// The first placeholder goes across the top, and the others side by side below it.
fn shapes(name: &str, placeholders: &[&str], texts: &[&str]) -> String {
    const MARGIN: usize = 457_200;
    const WIDTH: usize = 8_229_600;
    let shape = |(index, kind): (usize, &&str)| {
        let (label, x, y, width, height) = if index == 0 {
            ("Title", MARGIN, MARGIN, WIDTH, 1_000_000)
        } else {
            let width = WIDTH / (placeholders.len() - 1);
            ("Content", MARGIN + (index - 1) * width, 1_600_000, width, 4_500_000)
        };
        let run = texts.get(index).map(|text| format!("<a:r><a:t>{text}</a:t></a:r>")).unwrap_or_default();
        format!(
            r#"<p:sp><p:nvSpPr><p:cNvPr id="{id}" name="{label} {id}"/><p:cNvSpPr/>
<p:nvPr><p:ph type="{kind}" idx="{index}"/></p:nvPr></p:nvSpPr>
<p:spPr><a:xfrm><a:off x="{x}" y="{y}"/><a:ext cx="{width}" cy="{height}"/></a:xfrm></p:spPr>
<p:txBody><a:bodyPr/><a:lstStyle/><a:p>{run}</a:p></p:txBody></p:sp>"#,
            id = index + 2
        )
    };
    format!(
        r#"<p:cSld name="{name}"><p:spTree><p:nvGrpSpPr><p:cNvPr id="1" name=""/><p:cNvGrpSpPr/><p:nvPr/></p:nvGrpSpPr>
<p:grpSpPr/>{}</p:spTree></p:cSld>"#,
        placeholders.iter().enumerate().map(shape).collect::<String>()
    )
}

fn theme() -> String {
    let names = "dk1 lt1 dk2 lt2 accent1 accent2 accent3 accent4 accent5 accent6 hlink folHlink".split(' ');
    let values = "000000 FFFFFF 333333 EEEEEE 3366CC CC6633 339966 9966CC 33AACC CCAA33 0000CC 660099".split(' ');
    let colours: String =
        names.zip(values).map(|(name, value)| format!(r#"<a:{name}><a:srgbClr val="{value}"/></a:{name}>"#)).collect();
    let font = r#"<a:latin typeface="Calibri"/><a:ea typeface=""/><a:cs typeface=""/>"#;
    let fill = r#"<a:solidFill><a:schemeClr val="phClr"/></a:solidFill>"#;
    // The format demands three of each.
    let fills = fill.repeat(3);
    let lines = format!("<a:ln>{fill}</a:ln>").repeat(3);
    let effects = "<a:effectStyle><a:effectLst/></a:effectStyle>".repeat(3);
    format!(
        r#"<a:theme xmlns:a="{SCHEMAS}/drawingml/2006/main" name="Sample"><a:themeElements>
<a:clrScheme name="Sample">{colours}</a:clrScheme>
<a:fontScheme name="Sample"><a:majorFont>{font}</a:majorFont><a:minorFont>{font}</a:minorFont></a:fontScheme>
<a:fmtScheme name="Sample"><a:fillStyleLst>{fills}</a:fillStyleLst><a:lnStyleLst>{lines}</a:lnStyleLst>
<a:effectStyleLst>{effects}</a:effectStyleLst><a:bgFillStyleLst>{fills}</a:bgFillStyleLst></a:fmtScheme>
</a:themeElements></a:theme>"#
    )
}
