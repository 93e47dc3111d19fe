//! Reads the questions from their XML.

use std::path::Path;

use roxmltree::{Document, Error, Node, ParsingOptions};

use crate::util::text::{count, excerpt};
use crate::util::yaml::Problem;

const PAIR: &str = "qa_pair";
const PARTS: [&str; 2] = ["question", "answer"];
/// Finding a line takes a pass over the file, and nobody reads more.
const MOST_WARNINGS: usize = 50;
/// The parser makes room for a node at each `<`, and for an attribute at each `=`.
const MARK_LIMIT: usize = 500_000;
/// An element that declares a namespace gets a copy of all those above it.
const NAMESPACE_LIMIT: usize = 2000;
/// How many nodes into an element its first pair is looked for.
const LOOK_AHEAD: usize = 100;

#[derive(Debug, PartialEq, Eq)]
pub struct Pair {
    pub question: String,
    pub answer: String,
}

struct Reader<'a> {
    path: &'a Path,
    /// Blank lines before the XML, which may not have them before its declaration.
    skipped_lines: usize,
    warnings: Vec<Problem>,
}

/// `None` for XML that has no `qa_pair`.
pub fn pairs(path: &Path, text: &str, warnings: &mut Vec<Problem>) -> Result<Option<Vec<Pair>>, Problem> {
    let xml = text.trim_start();
    let skipped_lines = text[..text.len() - xml.len()].matches('\n').count();
    let mut reader = Reader { path, skipped_lines, warnings: Vec::new() };
    let document = reader.parse(xml)?;
    let (mut pairs, mut has_pair) = (Vec::new(), false);
    for element in document.descendants().filter(Node::is_element) {
        if is_named(element, PAIR) {
            has_pair = true;
            pairs.extend(reader.pair(element));
        } else if resembles(element, PAIR) || PARTS.iter().all(|part| child(element, part).is_some()) {
            reader.warn(element, format!("<{}> is left out; did you mean <{PAIR}>?", name(element)));
        }
    }
    warnings.append(&mut reader.warnings);
    Ok(has_pair.then_some(pairs))
}

impl Reader<'_> {
    fn parse<'x>(&self, xml: &'x str) -> Result<Document<'x>, Problem> {
        let line_at = |offset: usize| self.skipped_lines + xml[..offset].matches('\n').count() + 1;
        let counts = [
            (xml.matches(['<', '=']).count(), MARK_LIMIT, "tag", " and attributes"),
            (xml.matches("xmlns").count(), NAMESPACE_LIMIT, "namespace", ""),
        ];
        if let Some((_, limit, noun, rest)) = counts.into_iter().find(|(found, limit, ..)| found > limit) {
            return Err(Problem::new(self.path, None, format!("it has over {}{rest}", count(limit, noun))));
        }
        // A bare DOCTYPE is harmless; only with an entity can a small file become a huge one.
        let entity = xml.find("<!ENTITY");
        let options = ParsingOptions { allow_dtd: entity.is_none(), ..ParsingOptions::default() };
        Document::parse_with_options(xml, options).map_err(|error| {
            let (line, cause) = match error {
                Error::DtdDetected => {
                    (line_at(entity.unwrap_or(0)), "entity declarations are refused; write the text out".to_owned())
                }
                Error::UnclosedRootNode | Error::UnexpectedEndOfStream => (
                    line_at(xml.trim_end().len()),
                    "not valid XML: the file ends before its tags are closed".to_owned(),
                ),
                _ => {
                    let hint = match error {
                        Error::MalformedEntityReference(_) => "; write & as &amp;",
                        Error::InvalidName(_) => "; write < as &lt;",
                        _ => "",
                    };
                    let cause = error.to_string().replace(&format!(" at {}", error.pos()), "");
                    let line = self.skipped_lines + error.pos().row as usize;
                    (line, format!("not valid XML: {}{hint}", excerpt(&cause, 200)))
                }
            };
            Problem::new(self.path, line, cause)
        })
    }

    fn pair(&mut self, pair: Node) -> Option<Pair> {
        let [question, answer] = PARTS.map(|part| self.part(pair, part));
        Some(Pair { question: question?, answer: answer? })
    }

    fn part(&mut self, pair: Node, part: &str) -> Option<String> {
        let Some(element) = child(pair, part) else {
            let misspelt = pair.children().find(|other| resembles(*other, part));
            let hint = misspelt.map(|other| format!("; is <{}> meant to be one?", name(other))).unwrap_or_default();
            self.warn(misspelt.unwrap_or(pair), format!("a <{PAIR}> with no <{part}> is left out{hint}"));
            return None;
        };
        if let Some(second) = pair.children().filter(|other| is_named(*other, part)).nth(1) {
            self.warn(second, format!("only the first <{part}> of a <{PAIR}> counts"));
        }
        if let Some(nested) = element.first_element_child() {
            self.warn(nested, format!("the <{part}> ends at <{}>; write < as &lt; to keep the rest", name(nested)));
        }
        let texts = element.children().take_while(|node| !node.is_element()).filter(Node::is_text);
        let text = texts.filter_map(|node| node.text()).collect::<String>().trim().to_owned();
        if text.is_empty() {
            self.warn(element, format!("a <{PAIR}> with an empty <{part}> is left out"));
        }
        Some(text).filter(|text| !text.is_empty())
    }

    fn warn(&mut self, node: Node, cause: String) {
        if self.warnings.len() < MOST_WARNINGS {
            let line = self.skipped_lines + node.document().text_pos_at(node.range().start).row as usize;
            self.warnings.push(Problem::new(self.path, line, cause));
        }
    }
}

fn name(node: Node) -> String {
    excerpt(node.tag_name().name(), 60)
}

fn is_named(node: Node, tag: &str) -> bool {
    node.tag_name().name().eq_ignore_ascii_case(tag)
}

/// A parent of pairs, such as `<qa_pairs>`, is no misspelling.
fn resembles(node: Node, tag: &str) -> bool {
    strsim::damerau_levenshtein(&name(node).to_lowercase(), tag) <= 2
        && !node.descendants().take(LOOK_AHEAD).any(|inner| is_named(inner, PAIR))
}

fn child<'a, 'x>(parent: Node<'a, 'x>, tag: &str) -> Option<Node<'a, 'x>> {
    parent.children().find(|node| is_named(*node, tag))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> (Vec<Pair>, Vec<String>) {
        let mut warnings = Vec::new();
        let pairs = pairs(Path::new("e.xml"), text, &mut warnings).unwrap().unwrap();
        (pairs, warnings.iter().map(Problem::to_string).collect())
    }

    fn refusal(text: &str) -> String {
        pairs(Path::new("e.xml"), text, &mut Vec::new()).unwrap_err().to_string()
    }

    #[test]
    fn pairs_are_read_at_any_depth_and_in_any_case() {
        let (pairs, warnings) = read(
            "\n<?xml version='1.0' encoding='UTF-16'?><!DOCTYPE e><e><qa_pairs><QA_Pair>\
             <Question> a &amp; <!-- c -->b </Question><ANSWER><![CDATA[<é>]]></ANSWER></QA_Pair></qa_pairs></e>",
        );
        assert_eq!(pairs, [Pair { question: "a & b".to_owned(), answer: "<é>".to_owned() }]);
        assert_eq!(warnings, [""; 0]);
    }

    #[test]
    fn what_is_left_out_is_warned_of() {
        let (pairs, warnings) = read(
            "<e>\n<qa_pair><question>q</question><anwser>a</anwser></qa_pair>\n<qa-pair/>\n\
             <qa_pair><question>q <b>r</b></question><answer/></qa_pair></e>",
        );
        assert_eq!(pairs, []);
        let expected = [
            "e.xml:2: a <qa_pair> with no <answer> is left out; is <anwser> meant to be one?",
            "e.xml:3: <qa-pair> is left out; did you mean <qa_pair>?",
            "e.xml:4: the <question> ends at <b>; write < as &lt; to keep the rest",
            "e.xml:4: a <qa_pair> with an empty <answer> is left out",
        ];
        assert_eq!(warnings, expected);
    }

    #[test]
    fn broken_xml_and_entities_are_refused_with_their_line() {
        assert_eq!(refusal("\n<e>\nR & D</e>"), "e.xml:3: not valid XML: malformed entity reference; write & as &amp;");
        assert_eq!(refusal("<e>\n<a>\n"), "e.xml:2: not valid XML: the file ends before its tags are closed");
        assert!(refusal("<!DOCTYPE e [\n<!ENTITY a 'b'>]><e>&a;</e>").starts_with("e.xml:2: entity declarations"));
    }

    #[test]
    fn what_would_take_too_much_memory_is_refused() {
        assert_eq!(refusal(&"<a/>".repeat(MARK_LIMIT + 1)), "e.xml: it has over 500,000 tags and attributes");
        assert_eq!(refusal(&"<a xmlns:b='c'>".repeat(NAMESPACE_LIMIT + 1)), "e.xml: it has over 2,000 namespaces");
    }
}
