//! Lets the command lines of other tools through.

use std::ffi::OsString;
use std::path::Path;

use super::run::is_xml;

pub fn adapt(words: Vec<OsString>) -> Vec<OsString> {
    of_load_tests(of_eval_tools(words))
}

/// Go's flags with one dash, and no subcommand before their own flags.
fn of_eval_tools(mut words: Vec<OsString>) -> Vec<OsString> {
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    for word in &mut words[..end] {
        let Some(text) = word.to_str() else { continue };
        let (flag, value) = text.find('=').map_or((text, ""), |at| text.split_at(at));
        match flag {
            "-reportType" | "--reportType" => *word = format!("--report-type{value}").into(),
            "-verbose" => *word = "--verbose".into(),
            _ => {}
        }
    }
    let is_flag = |word: &OsString| word.as_encoded_bytes().starts_with(b"-") || is_xml(Path::new(word));
    let is_theirs = |word: &OsString| ["-f", "-s", "-c", "-u", "--command", "--url"].iter().any(|flag| word == flag);
    if words.get(1).is_some_and(is_flag) && words[..end].iter().any(is_theirs) {
        words.insert(1, "run".into());
    }
    if words.get(1).is_some_and(|word| word == "snapshot") {
        words.insert(2, "--snapshot".into());
    }
    words
}

/// mcp-load-test's commands, with their defaults and units.
fn of_load_tests(mut words: Vec<OsString>) -> Vec<OsString> {
    let command = words.get(1).and_then(|word| word.to_str()).unwrap_or_default().to_owned();
    let defaults: &[(&[&str], &str)] = match command.as_str() {
        "load" | "ramp" => &[],
        "soak" => &[(&["--duration"], "1800")],
        "spike" => &[(&["--duration"], "300"), (&["--spike", "--max-concurrency"], "100"), (&["--baseline"], "10")],
        _ => return words,
    };
    let command_words = words.split_off(words.iter().position(|word| word == "--").unwrap_or(words.len()));
    let mut words: Vec<OsString> = words.into_iter().flat_map(without_equals).collect();
    for (flags, value) in defaults {
        if !words.iter().any(|word| flags.iter().any(|flag| word == flag)) {
            words.extend([flags[0], value].map(OsString::from));
        }
    }
    let value_of = |words: &[OsString], flag: &str| {
        Some(words.iter().position(|word| word == flag)? + 1).filter(|at| *at < words.len())
    };
    if let Some(at) = value_of(&words, "--transport").filter(|at| words[*at].eq_ignore_ascii_case("auto")) {
        words.drain(at - 1..=at);
    }
    let is_number = |word: &OsString| word.to_str().is_some_and(|text| text.parse::<u64>().is_ok());
    if let Some(at) = value_of(&words, "--baseline").filter(|at| command == "spike" && is_number(&words[*at])) {
        words[at - 1] = "--min-concurrency".into();
    }
    // Its bare timeout is in milliseconds, and ours in seconds.
    if let Some(at) =
        value_of(&words, "--timeout").filter(|at| is_number(&words[*at]) && value_of(&words, "--endpoint").is_some())
    {
        words[at].push("ms");
    }
    if command != "load" {
        words.splice(1..2, ["load", "--profile", &command].map(OsString::from));
    }
    [words, command_words].concat()
}

/// Splits those `--flag=value` that are looked at above.
fn without_equals(word: OsString) -> Vec<OsString> {
    let flags = ["--transport", "--baseline", "--timeout", "--endpoint", "--duration", "--spike", "--max-concurrency"];
    match word.to_str().and_then(|text| text.split_once('=')).filter(|(flag, _)| flags.contains(flag)) {
        Some((flag, value)) => vec![flag.into(), value.into()],
        None => vec![word],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_originals_command_lines_become_ours() {
        let adapted = |line: &str| adapt(line.split(' ').map(OsString::from).collect()).join(" ".as_ref());
        assert_eq!(
            adapted("x spike --endpoint s --baseline=3 --transport auto --timeout 500"),
            "x load --profile spike --endpoint s --min-concurrency 3 --timeout 500ms --duration 300 --spike 100"
        );
        assert_eq!(adapted("x load --timeout 5 -- s --transport auto"), "x load --timeout 5 -- s --transport auto");
    }
}
