//! `expect`: the checks on a reply's text, and on the files that the call left behind.

use std::collections::BTreeMap;
use std::{fs, io};

use serde::Deserialize;
use serde_json::Value;

use super::checks::{Checks, at_least, at_most, require};
use super::values::{Names, json_in, lookup, same, shown};
use crate::evals::formats::go;
use crate::util::text::excerpt;
use crate::util::yaml::Located;

const RESULT_KEYS: [&str; 5] = ["locations", "items", "results", "references", "symbols"];
const FILE_LIMIT: u64 = 256 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Expect {
    pub not_error: Option<bool>,
    pub is_error: Option<bool>,
    not_empty: bool,
    equals: Option<String>,
    contains: Vec<String>,
    contains_any: Vec<String>,
    not_contains: Vec<String>,
    pub matches_regex: Vec<Located<String>>,
    json_path: BTreeMap<String, Value>,
    min_results: Option<i64>,
    max_results: Option<i64>,
    net_delta: Option<i64>,
    file_contains: BTreeMap<String, String>,
    file_not_contains: BTreeMap<String, String>,
    file_not_exists: Vec<String>,
    in_order: Vec<String>,
    file_unchanged: Vec<String>,
    pub min_progress: Option<i64>,
}

pub struct Reply {
    pub text: String,
    pub is_error: bool,
}

/// Each path under `file_unchanged`, with what it held before the call.
pub type Before = Vec<(String, Result<Vec<u8>, String>)>;

impl Expect {
    pub fn before(&self, names: &Names) -> Before {
        self.file_unchanged.iter().map(|path| (path.clone(), read(path, names))).collect()
    }

    pub fn check(&self, reply: &Reply, before: Before, names: &Names, checks: &mut Checks) {
        self.check_text(reply, checks);
        self.check_json(&reply.text, checks);
        self.check_files(names, checks);
        checks.each("in_order", given(&self.in_order), |parts| in_order(parts, &reply.text));
        checks.each("file_unchanged", before, |(path, content)| {
            require(content? == read(&path, names)?, || format!("{path} was changed"))
        });
    }

    fn check_text(&self, Reply { text, is_error }: &Reply, checks: &mut Checks) {
        let wanted = |holds, what: &str| require(holds, || format!("expected {what}, found {}", shown(text)));
        if self.not_error == Some(true) {
            checks.add("not_error", wanted(!is_error, "no isError"));
        }
        if self.is_error == Some(true) {
            checks.add("is_error", wanted(*is_error, "isError"));
        }
        if self.not_empty {
            checks.add("not_empty", wanted(!["", "null", "[]", "{}"].contains(&text.trim()), "some content"));
        }
        checks.each("equals", &self.equals, |whole| wanted(whole.trim() == text.trim(), &shown(whole)));
        checks.each("contains", &self.contains, |part| wanted(text.contains(part), &shown(part)));
        checks.each("contains_any", given(&self.contains_any), |parts| {
            wanted(parts.iter().any(|part| text.contains(part)), &format!("one of {}", Value::from(parts)))
        });
        checks.each("not_contains", &self.not_contains, |part| {
            wanted(!text.contains(part), &format!("no {}", shown(part)))
        });
        checks.each("matches_regex", &self.matches_regex, |Located { value: pattern, .. }| {
            let regex = go::regex(pattern).map_err(|error| error.to_string())?;
            wanted(regex.is_match(text), &format!("a match of `{pattern}`"))
        });
    }

    fn check_json(&self, text: &str, checks: &mut Checks) {
        let parsed = std::cell::LazyCell::new(|| json_in(text));
        let json = || parsed.as_ref().map_err(String::clone);
        checks.each("json_path", &self.json_path, |(path, expected)| {
            let found = lookup(json()?, path)?;
            require(same(expected, found), || {
                format!("expected {expected} at {path}, found {}", excerpt(&found.to_string(), 300))
            })
        });
        let results = || {
            let json = json()?;
            let list = json.as_array().or_else(|| RESULT_KEYS.iter().find_map(|key| json[key].as_array()));
            list.map(Vec::len).ok_or_else(|| format!("expected a list of results, found {}", shown(text)))
        };
        checks.each("min_results", self.min_results, |least| at_least(least, results()?));
        checks.each("max_results", self.max_results, |most| at_most(most, results()?));
        checks.each("net_delta", self.net_delta, |expected| {
            let found = lookup(json()?, "net_delta")?;
            let is_equal = found.as_f64().is_some_and(|delta| delta as i64 == expected);
            require(is_equal, || format!("expected {expected}, found {}", excerpt(&found.to_string(), 300)))
        });
    }

    fn check_files(&self, names: &Names, checks: &mut Checks) {
        let holds = |path, part: &String| read(path, names).map(|bytes| memchr::memmem::find(&bytes, part.as_bytes()));
        checks.each("file_contains", &self.file_contains, |(path, part)| {
            require(holds(path, part)?.is_some(), || format!("{path} does not hold {}", shown(part)))
        });
        checks.each("file_not_contains", &self.file_not_contains, |(path, part)| {
            require(holds(path, part)?.is_none(), || format!("{path} holds {}", shown(part)))
        });
        checks.each("file_not_exists", &self.file_not_exists, |path| match fs::exists(names.fill(path)) {
            Ok(exists) => require(!exists, || format!("{path} exists")),
            Err(error) => Err(format!("could not look for {path}: {error}")),
        });
    }
}

fn given(list: &[String]) -> Option<&[String]> {
    Some(list).filter(|list| !list.is_empty())
}

fn in_order(parts: &[String], text: &str) -> Result<(), String> {
    let mut rest = text;
    for part in parts {
        let missing = || format!("expected {} next, found {}", shown(part), shown(rest));
        rest = rest.split_once(part.as_str()).ok_or_else(missing)?.1;
    }
    Ok(())
}

/// The server may have left anything there: a pipe would never end.
fn read(path: &str, names: &Names) -> Result<Vec<u8>, String> {
    let read = |path: String| match fs::metadata(&path)? {
        found if !found.is_file() => Err(io::Error::other("it is not a file")),
        found if found.len() > FILE_LIMIT => Err(io::Error::other(format!("it is over {} MiB", FILE_LIMIT >> 20))),
        _ => fs::read(path),
    };
    read(names.fill(path)).map_err(|error| format!("could not read {path}: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::yaml::Document;

    fn passes(expect: &str, text: &str) -> bool {
        let expect: Expect = Document::parse("test".as_ref(), expect).unwrap().decode(&mut Vec::new()).unwrap();
        let (reply, mut checks) = (Reply { text: text.to_owned(), is_error: text == "error" }, Checks::default());
        expect.check(&reply, Vec::new(), &Names::new(""), &mut checks);
        checks.0.iter().all(|check| check.passed)
    }

    #[test]
    fn each_expectation_tells_a_right_text_from_a_wrong_one() {
        for (expect, right, wrong) in [
            ("not_error: true", "", "error"),
            ("is_error: true", "error", ""),
            ("not_empty: true", "0", " [] "),
            ("equals: ' 1.0'", "1.0\n", "1"),
            ("contains: [a, 5000]", "5000a", "5000A"),
            ("contains_any: [a, b]", "b", "c"),
            ("not_contains: [a, b]", "c", "b"),
            (r"matches_regex: ['^\d+$', '2']", "12", "13"),
            ("json_path: {'$.a[1].b': '3', c: 1000000}", "Done:\n{\"a\":[0,{\"b\":3.0}],\"c\":1e6}", "{\"a\":[]}"),
            ("min_results: 2", r#"{"items": 1, "symbols": [1, 2]}"#, "[1]"),
            ("max_results: 0", "[]", "{}"),
            ("max_results: 1", "[1]", "[1, 2]"),
            ("net_delta: -1", r#"{"net_delta": -1.9}"#, r#"{"net_delta": "-1"}"#),
            ("in_order: [ab, bé, c]", "abbéc", "abéc"),
        ] {
            assert!(passes(expect, right) && !passes(expect, wrong), "{expect}");
        }
        assert!(passes("{is_error: false, not_error: false, contains_any: []}", "error"));
    }
}
