use regex::Regex;
use serde_json::json;

use super::*;
use crate::sandbox::Scratch;
use crate::util::json;

/// The first value of the right type for the first argument. `tool` is a name, perhaps with `: ` and a description.
fn first(tool: &str, arguments: &str, description: &str, is_text: bool) -> Option<Value> {
    let (name, about) = tool.split_once(": ").unwrap_or((tool, ""));
    let argument = arguments.split(' ').next().unwrap();
    let mut schema = json!({"type": "object", "properties": {}});
    for name in arguments.split(' ') {
        schema["properties"][name] = json!({"type": if is_text { "string" } else { "array" }});
    }
    schema["properties"][argument]["description"] = description.into();
    let tool = Tool::new(json!({"name": name, "description": about, "inputSchema": schema}));
    let location = tool.input().unwrap().location_at(&format!("/{argument}")).unwrap();
    let mut values = of(&tool, location).into_iter().flat_map(|meaning| &meaning.valid);
    values.find(|value| if is_text { value.is_string() } else { value.is_array() }).cloned()
}

/// Each case is a tool, its arguments, the first one's description, and how its first value starts.
fn check(cases: &[(&str, &str, &str, &str)]) {
    let wrong = cases.iter().filter_map(|(tool, arguments, description, expected)| {
        let found = first(tool, arguments, description, true).unwrap_or_default();
        let text = json::text(&found).trim_start_matches("{{fixture}}");
        let is_right = if expected.is_empty() { found == "{{fixture}}" } else { text.starts_with(expected) };
        (!is_right).then(|| format!("{tool} ({arguments}): {found}, not {expected}"))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_path_gets_a_file_of_its_kind() {
    check(&[
        ("read_file: Works only in allowed directories", "path", "", "/notes.txt"),
        ("show", "path", "Path of the file, below the working directory", "/notes.txt"),
        ("list_directory: Returns JSON", "path", "", ""),
        ("list_pdfs", "path", "Directory that holds the PDF files", ""),
        ("search_files", "path pattern", "", ""),
        ("git_log", "repo_path", "", ""),
        ("sum_column", "file_path", "Path to the Excel file", "/book.xlsx"),
        ("create_chart", "filepath sheet_name", "", "/book.xlsx"),
        ("count_slides", "path", "", "/slides.pptx"),
        ("get_document_info: Describes a PDF", "path", "", "/document.pdf"),
        ("add_picture: Puts an image in a Word document", "filename image_path", "", "/letter.docx"),
        ("add_picture: Puts an image in a Word document", "image_path filename", "", "/image.png"),
        ("convert_to_pdf: Turns a Word document into a PDF", "filename", "", "/letter.docx"),
        ("open", "db_path", "", "/store.db"),
        ("count_words", "file", "", "/notes.txt"),
    ]);
}

#[test]
fn an_output_gets_a_path_that_is_free() {
    check(&[
        ("move_file", "destination source", "", "/new.txt"),
        ("move_file", "source destination", "", "/notes.txt"),
        ("create_directory", "path", "", "/new"),
        ("create_workbook", "filepath", "", "/new.xlsx"),
        ("save_presentation", "file_path", "", "/new.pptx"),
        ("convert_to_pdf: Turns a Word document into a PDF", "output_filename", "", "/new.pdf"),
        ("resize_image", "output_path input_path", "", "/new.png"),
    ]);
}

#[test]
fn text_gets_the_form_that_is_asked_for() {
    check(&[
        ("fetch", "url", "", "{{decoy}}/"),
        ("describe", "image_url", "", "{{decoy}}/image.png"),
        ("shift", "source_timezone", "", "Europe/London"),
        ("shift", "time", "24-hour time (HH:MM)", "10:30"),
        ("shift", "time", "In ISO 8601", "2024-03-15T10:30:00Z"),
        ("book", "start", "As YYYY-MM-DD HH:MM", "2024-03-15 10:30"),
        ("between", "date1", "", "2024-03-15"),
        ("book", "end_date", "", "2024-03-20"),
        ("show", "date_format", "", "%Y"),
        ("schedule", "expression", "A cron expression", "*/5"),
        ("calculate", "expression", "", "2 + 3"),
        ("differentiate", "expression", "", "x**2"),
        ("fill", "start_cell", "", "A1"),
        ("fill", "end_cell", "", "C4"),
        ("fill", "sheet_name", "", "Sheet1"),
        ("style_sheet", "font_name", "", "Arial"),
        ("style", "bg_color", "", "#3366CC"),
        ("read_query: Runs a SELECT, never an INSERT", "query", "", "SELECT"),
        ("write_query: Runs an INSERT or UPDATE", "query", "", "INSERT"),
        ("create_table", "query", "SQL to run", "CREATE TABLE"),
        ("search", "query", "Words to look for", "sample"),
        ("run_python", "code", "", "print("),
        ("render_mermaid", "code", "", "graph TD"),
        ("yaml_to_json", "input", "", "name: sample"),
        ("format_json", "text", "", "{"),
        ("shout: Makes text louder, and gives the outcome back to you as JSON", "text", "", "sample"),
        ("base64_decode", "data", "", "c2FtcGxl"),
        ("look_up", "country_code", "", "US"),
        ("run", "command", "", "echo sample"),
        ("git_checkout", "branch_name", "", "sample"),
    ]);
    assert_eq!(first("invert", "matrix_a", "", false), Some(json!([[2, 1], [1, 3]])));
    assert_eq!(first("describe", "database_id", "", true), None);
}

fn texts(values: &[Value]) -> impl Iterator<Item = &str> {
    values.iter().flat_map(json::strings)
}

#[test]
fn every_meaning_can_be_matched() {
    for meaning in MEANINGS.iter() {
        let direct = [&meaning.names, &meaning.mentions, &meaning.titles, &meaning.subjects, &meaning.formats];
        assert!(!meaning.valid.is_empty());
        assert!(meaning.role.is_some() || direct.iter().any(|list| !list.is_empty()), "{:?}", meaning.valid);
        assert!(meaning.new.is_empty() || matches!(meaning.role, Some(RoleName::Path)), "{:?}", meaning.new);
        for phrase in direct.into_iter().chain([&meaning.context, &meaning.hints, &meaning.unless]).flatten() {
            assert!(!index::terms(phrase).is_empty(), "{phrase:?} has no words");
        }
    }
}

#[test]
fn valid_paths_exist_and_new_ones_do_not() {
    let scratch = Scratch::new(None, 9).unwrap();
    let exists = |path: &str| {
        std::path::Path::new(&scratch.placeholders.fixture).join(scratch.placeholders.expand(path)).exists()
    };
    for meaning in MEANINGS.iter().filter(|meaning| matches!(meaning.role, Some(RoleName::Path))) {
        assert!(texts(&meaning.valid).take(1).all(exists), "{:?}", meaning.valid);
        assert!(texts(&meaning.valid).all(|path| exists(path) || path.contains("new")), "{:?}", meaning.valid);
        assert!(!texts(&meaning.new).any(exists), "{:?}", meaning.new);
    }
}

#[test]
fn every_value_is_harmless() {
    let regex = |source| Regex::new(source).unwrap();
    let forbidden = regex(
        r"(?i)\b(drop|delete|truncate|rm|remove|unlink|kill|exit|exec|system|import|require|attach|sudo|localhost)\b|error|exception|fail|fatal|invalid|not found|cannot|unable|denied|unknown|\.\./|^~|\w\.(com|org|net|io|dev)\b",
    );
    let (host, address) = (regex(r"(?:://|\w@)([\w.-]+)"), regex(r"\b\d+\.\d+\.\d+\.\d+"));
    for meaning in MEANINGS.iter() {
        for text in [&meaning.new, &meaning.valid, &meaning.near, &meaning.costly].into_iter().flat_map(|l| texts(l)) {
            assert!(!forbidden.is_match(&text.replace(".invalid", "")), "{text}");
            assert!(host.captures_iter(text).all(|found| found[1].ends_with(".invalid")), "{text}");
            assert!(address.find_iter(text).all(|found| found.as_str().starts_with("127.")), "{text}");
            match meaning.role {
                Some(RoleName::Path) => assert!(!text.starts_with(['/', '\\']), "{text}"),
                Some(RoleName::Command) => assert!(["echo sample", "true"].contains(&text), "{text}"),
                _ => {}
            }
        }
    }
}
