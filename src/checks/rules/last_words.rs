//! Reads from a dead server's stderr what stays the same each time that it dies of one fault.

use std::sync::LazyLock;

use regex::Regex;

use crate::util::text::{pattern, signature};

/// Of a line that announces no error, and so may be an ordinary log line with details after its opening.
const PLAIN_WORDS: usize = 3;

#[derive(Debug, PartialEq, Eq)]
pub struct Death {
    /// The exception's type, its message without the input, and the top frame without its line number.
    pub cause: String,
    /// Whether the server said why it died. If not, the same cause in two tools means nothing.
    pub is_explained: bool,
}

/// The end of stderr, from the last line that announces an error; empty if none does.
pub fn last_words(stderr: &str) -> &str {
    static LAST_WORDS: LazyLock<Regex> =
        pattern!(r"(?i)^\W*[\w.]*(error|exception|fatal|panic|SystemExit)|panicked at|segmentation fault");
    let lines = stderr.match_indices('\n').map(|(newline, _)| newline + 1).rev().chain([0]);
    lines
        .map(|start| &stderr[start..])
        .find(|rest| rest.lines().next().is_some_and(|line| LAST_WORDS.is_match(line)))
        .unwrap_or_default()
}

/// `sent` has the strings of the call.
pub fn read(stderr: &str, sent: &[&str]) -> Death {
    // Quoted, but the program's own names and not the input.
    static NAME: LazyLock<Regex> = pattern!(r#"(?:reading|setting|attribute|name|variable) '(\w+)'"#);
    let words = last_words(stderr);
    let frame = top_frame(&stderr[..stderr.len() - words.len()], words);
    // An error that was logged some lines ago is not what it died of.
    if words.is_empty() || (frame.is_none() && words.lines().count() > 3) {
        let line = without_input(stderr.lines().last().unwrap_or_default(), sent);
        return Death { cause: line.split(' ').take(PLAIN_WORDS).collect::<Vec<_>>().join(" "), is_explained: false };
    }
    // Rust prints the panic message on the line after its source location.
    let mut lines = words.lines().skip_while(|line| line.contains("panicked at") && line.ends_with(':'));
    let message = lines.next().unwrap_or_default();
    let name = NAME.captures(message).map(|found| found[1].to_owned()).filter(|name| !sent.contains(&name.as_str()));
    let parts = [Some(without_input(message, sent)), name, frame];
    Death { cause: parts.into_iter().flatten().collect::<Vec<_>>().join(" "), is_explained: true }
}

/// Whether stderr ends in a traceback that came all the way up through a Python program.
pub fn ends_in_fatal_traceback(stderr: &str) -> bool {
    static FROM_THE_TOP: LazyLock<Regex> =
        pattern!(r#"\A.*\n[ |]*File ".*", line \d+, in (<module>|_run_module_as_main)"#);
    static END_OF_GROUP: LazyLock<Regex> = pattern!(r"\n +\+-{20,}(\n.*)?\z");
    let last = stderr.rfind("Traceback (most recent call last)").map(|start| &stderr[start..]);
    END_OF_GROUP.is_match(stderr) || last.is_some_and(|trace| FROM_THE_TOP.is_match(trace))
}

fn without_input(line: &str, sent: &[&str]) -> String {
    static SETTING: LazyLock<Regex> = pattern!(r"\w+=\S*");
    // The line ends where the input has a line break, and `signature` leaves very short input in.
    let sent: Vec<_> = sent.iter().filter_map(|text| text.lines().next()).collect();
    let words = signature(&SETTING.replace_all(line, " "), &sent);
    let kept = words.split(' ').filter(|word| !sent.iter().any(|text| text.eq_ignore_ascii_case(word)));
    kept.collect::<Vec<_>>().join(" ")
}

/// Python prints its frames before the message, and the other runtimes after it.
fn top_frame(before: &str, words: &str) -> Option<String> {
    static PYTHON: LazyLock<Regex> =
        pattern!(r#"File "(?:[^"\n]*[/\\])?([^"\n]+)", line \d+, in (\S+)\n(?:[ |]*(.*)\n)?(?:[ |]*[~^]+\n)?\z"#);
    static OTHERS: LazyLock<Regex> = pattern!(
        r"(?m)(?:^\s+at (?:async )?(?:([\w.$<>]+) ?\()?|panicked at |^([\w.*()/]+)\(.*\)\n\t)(?:[^\n]*?[/\\])?([\w.-]+\.[a-z]+):\d+"
    );
    let found = PYTHON.captures(before).or_else(|| OTHERS.captures(words))?;
    Some(found.iter().skip(1).flatten().map(|part| part.as_str()).collect::<Vec<_>>().join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn node(message: &str, function: &str, line: u32) -> String {
        format!(
            "ready\n{message}\n    at {function} (file:///app/index.js:{line}:5)\n    at run (/app/sdk.js:1:1)\n\nNode.js v20"
        )
    }

    fn python(code: &str, line: u32) -> String {
        let frame = format!("  File \"/app/server.py\", line {line}, in add\n    {code}\n    ~~~^^^\nKeyError: 'x'");
        format!(
            "Traceback (most recent call last):\n  File \"/app/server.py\", line 9, in <module>\n    main()\n{frame}"
        )
    }

    #[test]
    fn the_input_and_the_line_number_are_no_part_of_the_cause() {
        let with = |text, line| read(&node(&format!("Error: unknown colour {text}"), "paint", line), &[text]);
        assert_eq!(with("blue", 3).cause, "error unknown colour paint index.js");
        for text in ["", "ab", "dark red\nand more"] {
            assert_eq!(with(text, 40), with("blue", 3), "{text}");
        }
        assert_eq!(read(&python("a[key]", 3), &[]), read(&python("a[key]", 4), &[]));
    }

    #[test]
    fn another_message_name_or_frame_is_another_cause() {
        let rust =
            |message| format!("thread 'main' panicked at src/main.rs:3:5:\n{message}\nnote: run with a backtrace");
        let go = |name| format!("panic: nil map\n\ngoroutine 1 [running]:\nmain.{name}(0x1)\n\t/app/main.go:3 +0x1d");
        let undefined =
            |name| node(&format!("TypeError: Cannot read properties of undefined (reading '{name}')"), "f", 1);
        for (one, other) in [
            (node("Error: no", "add", 1), node("Error: no", "list", 1)),
            (undefined("x"), undefined("y")),
            (python("a[key]", 3), python("b[key]", 3)),
            (rust("empty title"), rust("bad limit")),
            (go("add"), go("list")),
            ("empty title".to_owned(), "bad limit".to_owned()),
        ] {
            assert_ne!(read(&one, &[]).cause, read(&other, &[]).cause, "{one}");
        }
        assert!(!read("listening on stdio", &[]).is_explained);
    }

    #[test]
    fn a_logged_traceback_is_not_fatal() {
        assert!(ends_in_fatal_traceback(&python("a[key]", 3)));
        assert!(!ends_in_fatal_traceback(&python("a[key]", 3).replace("<module>", "handle")));
    }
}
