//! Guesses which cases would only repeat a known crash. They go last, since a tool that crashes too often is dropped.

use serde_json::Value;

use crate::util::json;

/// Whether `case` shares the values in which a crash's shrunk call differs from the working call.
pub fn is_like(case: &Value, crash: &Value, working: &Value) -> bool {
    let nodes = json::nodes(crash);
    let mut added = nodes.iter().filter(|(pointer, _)| working.pointer(pointer).is_none()).peekable();
    if added.peek().is_some() {
        return added.all(|(pointer, _)| case.pointer(pointer).is_some());
    }
    let mut changed = nodes.iter().filter(|(pointer, value)| working.pointer(pointer) != Some(value));
    changed.any(|(pointer, value)| case.pointer(pointer) == Some(value))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_case_is_like_a_crash_by_an_added_argument_or_a_changed_value() {
        let working = json!({"title": "sample"});
        let cases = [json!({"title": "b", "limit": 7}), json!({"title": "", "tag": "x"}), json!({"title": "a"})];
        let like = |crash: Value| cases.each_ref().map(|case| is_like(case, &crash, &working));
        assert_eq!(like(json!({"title": "a", "limit": 0})), [true, false, false]);
        assert_eq!(like(json!({"title": ""})), [false, true, false]);
    }
}
