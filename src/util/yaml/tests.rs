use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::*;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Sample {
    name: String,
    max_turns: Option<Located<u32>>,
    words: Vec<String>,
    env: BTreeMap<String, String>,
    args: Value,
    mode: Option<Mode>,
    raw: Option<Node>,
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mode {
    GoOn,
}

fn read(text: &str) -> Result<(Sample, Vec<String>), String> {
    let mut warnings = Vec::new();
    let sample = Document::parse(Path::new("t.yaml"), text).and_then(|document| document.decode(&mut warnings));
    Ok((sample.map_err(|problem| problem.to_string())?, warnings.iter().map(Problem::to_string).collect()))
}

#[test]
fn text_is_as_written_and_free_values_are_typed() {
    let (sample, _) =
        read("words: [1.0, true, 007]\nenv: {A: 1.50}\nargs: {a: 1, b: '1', c: ~, d: no, e: 1e3}").unwrap();
    assert_eq!((sample.words.join(" "), sample.env["A"].as_str()), ("1.0 true 007".to_owned(), "1.50"));
    assert_eq!(sample.args, json!({"a": 1, "b": "1", "c": null, "d": "no", "e": 1000.0}));
}

#[test]
fn whole_numbers_take_the_prefixes_of_go() {
    let (sample, _) = read("args: [0644, 0o17, 0x1f, 0b11, 0, 09, -12, 0.5, 0-1, 2024-01-02]").unwrap();
    assert_eq!(sample.args, json!([420, 15, 31, 3, 0, 9, -12, 0.5, "0-1", "2024-01-02"]));
}

#[test]
fn keys_and_choices_take_any_case_and_keep_their_lines() {
    let (sample, warnings) = read("\nName: x\nMaxTurns: 3\nmode: GO-ON\nwords:\nraw: [a]").unwrap();
    assert_eq!((sample.name.as_str(), sample.mode, warnings.len()), ("x", Some(Mode::GoOn), 0));
    assert_eq!((sample.max_turns, sample.raw.unwrap().line), (Some(Located { line: 3, value: 3 }), 6));
}

#[test]
fn a_misspelt_key_warns_with_the_nearest() {
    assert_eq!(
        read("name: x\nwrds: [a]").unwrap().1,
        ["t.yaml:2: the unknown key `wrds` is ignored; the nearest is `words`"]
    );
}

#[test]
fn unquoted_templates_and_merges_are_read() {
    let (sample, _) = read("name: {{KEY}}\nwords:\n- {{{RAW}}}\nargs: &a {x: 1, y: 2}\nenv: {<<: *a, y: 3}").unwrap();
    assert_eq!((sample.name.as_str(), sample.words[0].as_str()), ("{{KEY}}", "{{{RAW}}}"));
    assert_eq!((sample.env["x"].as_str(), sample.env["y"].as_str()), ("1", "3"));
}

#[test]
fn json_may_have_tabs_and_surrogate_pairs() {
    let (sample, _) = read(&["{\n\t\"words\":\t", r#"["\ud83d\uDE00", "\\ud83d\\ude00", "a\/b"]}"#].concat()).unwrap();
    assert_eq!(sample.words, ["😀", r"\ud83d\ude00", "a/b"]);
}

#[test]
fn errors_give_line_and_cause() {
    let cases = [
        ("name: x\nwords:\n  - a\n  - [b]", "t.yaml:4: in `words`: expected text, found a list"),
        ("\nmax_turns: -1", "t.yaml:2: in `max_turns`: expected a whole number within range, found `-1`"),
        ("name: a\nname: b", "t.yaml:2: the key `name` is given twice"),
        ("name: a\nNAME: b", "t.yaml:1: the key `name` is given twice, in two spellings"),
        ("name: a\n---\nname: b", "t.yaml:3: a second document starts here; give each its own file"),
        ("mode: stop", "t.yaml:1: in `mode`: expected one of go_on, found `stop`"),
    ];
    for (text, error) in cases {
        assert_eq!(read(text).unwrap_err(), error);
    }
}

#[test]
fn slips_of_typing_and_pasting_are_named() {
    for (text, hint) in [
        ("name: a\nenv:\n\tA: b", "indent with spaces, not tabs"),
        ("```yaml\nname: a\n```", "remove the Markdown fence"),
        ("name:\u{a0}a\nwords: []", "line 1 has a no-break space"),
        ("// saved\n{\n  \"name\": \"a\"\n}", "line 1 has a // comment"),
    ] {
        assert!(read(text).unwrap_err().contains(hint), "{text}");
    }
}

#[test]
fn bombs_are_refused() {
    let levels = (1..40).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1));
    assert!(read(&format!("a0: &a0 x\n{}", levels.collect::<String>())).unwrap_err().contains("over 32 MiB"));
    assert!(read(&"- ".repeat(100_000)).unwrap_err().contains("nested more than 64 deep"));
    assert!(read("a: &a [*a]").unwrap_err().contains("its own parent"));
    assert!(read(&format!("[{}]", "&a ".repeat(500_000))).unwrap_err().contains("over 500,000 words"));
}

#[test]
fn small_lists_weigh_what_they_take() {
    let lists = |times| format!("a: &a [{}]\nb: [{}]", "[0],".repeat(300), "*a,".repeat(times));
    assert!(read(&lists(200)).is_ok());
    assert!(read(&lists(300)).unwrap_err().contains("over 32 MiB"));
}

#[test]
fn a_file_gives_few_warnings_however_often_it_is_decoded() {
    let keys: String = (0..40).map(|number| format!("key{number}: 0\n")).collect();
    let (document, mut warnings) = (Document::parse(Path::new("t.yaml"), &keys).unwrap(), Vec::new());
    (0..3).for_each(|_| drop(document.decode::<Sample>(&mut warnings).unwrap()));
    assert_eq!(warnings.len(), MOST_WARNINGS);
}
