//! Values that are known to differ from run to run, stored as `{{name}}`.

use serde_json::Value;

use crate::util::json;

pub struct Varying {
    /// From value to name.
    contractions: Vec<(String, String)>,
    expansions: Vec<(String, String)>,
}

impl Varying {
    pub fn new(named: &[(String, String)]) -> Self {
        let expansions: Vec<_> = named.iter().map(|(name, value)| (format!("{{{{{name}}}}}"), value.clone())).collect();
        let contractions = expansions.iter().map(|(name, value)| (value.clone(), name.clone())).collect();
        Self { contractions, expansions }
    }

    pub fn contract(&self, text: &str) -> String {
        substitute(text, &self.contractions)
    }

    pub fn contract_value(&self, value: &Value) -> Value {
        json::map_text(value, &|text| self.contract(text))
    }

    pub fn expand(&self, text: &str) -> String {
        substitute(text, &self.expansions)
    }
}

/// Replaces in one pass, the longest match first. A short text is not replaced inside a longer word or number.
pub fn substitute(text: &str, pairs: &[(String, String)]) -> String {
    const DISTINCTIVE: usize = 8;
    let is_joined = |one: Option<char>, other: Option<char>| {
        one.is_some_and(char::is_alphanumeric) && other.is_some_and(char::is_alphanumeric)
    };
    let mut found = Vec::new();
    for (old, new) in pairs.iter().filter(|(old, _)| !old.is_empty()) {
        let spans = text.match_indices(old.as_str()).map(|(start, _)| (start, start + old.len(), new));
        found.extend(spans.filter(|&(start, end, _)| {
            old.len() >= DISTINCTIVE
                || !(is_joined(text[..start].chars().next_back(), old.chars().next())
                    || is_joined(old.chars().next_back(), text[end..].chars().next()))
        }));
    }
    found.sort_by_key(|&(start, end, _)| (start, std::cmp::Reverse(end)));
    let (mut replaced, mut done) = (String::new(), 0);
    for (start, end, new) in found {
        if start >= done {
            replaced.extend([&text[done..start], new]);
            done = end;
        }
    }
    replaced + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_stored_by_name_and_come_back() {
        let named = [("root", "/tmp/a1b2c3"), ("file", "/tmp/a1b2c3/x"), ("n", "7"), ("none", "")];
        let varying = Varying::new(&named.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let text = "/tmp/a1b2c3/x, /tmp/a1b2c3/y, 7 of 170";
        assert_eq!(varying.contract(text), "{{file}}, {{root}}/y, {{n}} of 170");
        assert_eq!(varying.expand(&varying.contract(text)), text);
    }
}
