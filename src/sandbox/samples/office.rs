//! The container that Word, Excel and PowerPoint files share: XML parts and their relationships, in a ZIP archive.

use super::zip;

pub const SCHEMAS: &str = "http://schemas.openxmlformats.org";
pub const RELATIONSHIPS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
const DECLARATION: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\" standalone=\"yes\"?>\n";

#[derive(Default)]
pub struct Package {
    parts: Vec<(String, String)>,
    content_types: String,
}

impl Package {
    /// `kind` is the end of the part's content type.
    pub fn part(&mut self, name: &str, kind: &str, xml: &str) {
        self.typed_part(name, &format!("officedocument.{kind}"), xml);
    }

    /// Relates the part to targets, each given with its kind. Their ids are `rId1`, `rId2` and so on.
    pub fn relate(&mut self, part: &str, targets: &[(&str, impl AsRef<str>)]) {
        let (folder, name) = part.rsplit_once('/').unwrap_or_default();
        let targets = targets.iter().map(|(kind, target)| (format!("{RELATIONSHIPS}/{kind}"), target.as_ref()));
        self.relationships(&format!("{folder}/_rels/{name}.rels"), targets);
    }

    pub fn finish(mut self, main_part: &str) -> Vec<u8> {
        let properties = format!(
            r#"<cp:coreProperties xmlns:cp="{SCHEMAS}/package/2006/metadata/core-properties"
 xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:dcterms="http://purl.org/dc/terms/"
 xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"><dc:title>Sample</dc:title><dc:creator>Sample</dc:creator>
<dcterms:created xsi:type="dcterms:W3CDTF">2024-03-15T10:30:00Z</dcterms:created>
<dcterms:modified xsi:type="dcterms:W3CDTF">2024-03-15T10:30:00Z</dcterms:modified></cp:coreProperties>"#
        );
        self.typed_part("docProps/core.xml", "package.core-properties", &properties);
        let targets = [
            (format!("{RELATIONSHIPS}/officeDocument"), main_part),
            (format!("{SCHEMAS}/package/2006/relationships/metadata/core-properties"), "docProps/core.xml"),
        ];
        self.relationships("_rels/.rels", targets);
        let types = format!(
            r#"<Types xmlns="{SCHEMAS}/package/2006/content-types"><Default Extension="xml" ContentType="application/xml"/>
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{}</Types>"#,
            self.content_types
        );
        // Programs that guess a file's type look for this part first.
        self.parts.insert(0, ("[Content_Types].xml".to_owned(), format!("{DECLARATION}{}", one_line(&types))));
        zip::archive(self.parts.iter().map(|(name, xml)| (name.as_str(), xml.as_str())))
    }

    fn typed_part(&mut self, name: &str, kind: &str, xml: &str) {
        self.content_types +=
            &format!(r#"<Override PartName="/{name}" ContentType="application/vnd.openxmlformats-{kind}+xml"/>"#);
        self.push(name, xml);
    }

    fn relationships<'a>(&mut self, name: &str, targets: impl IntoIterator<Item = (String, &'a str)>) {
        let list: String = (1..)
            .zip(targets)
            .map(|(id, (kind, target))| format!(r#"<Relationship Id="rId{id}" Type="{kind}" Target="{target}"/>"#))
            .collect();
        self.push(
            name,
            &format!(r#"<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{list}</Relationships>"#),
        );
    }

    fn push(&mut self, name: &str, xml: &str) {
        self.parts.push((name.to_owned(), format!("{DECLARATION}{}", one_line(xml))));
    }
}

/// Office writes no space between elements, and some readers count on that.
fn one_line(xml: &str) -> String {
    xml.replace('\n', "")
}
