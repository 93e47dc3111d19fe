//! The checks on what a server said unasked: log messages and other notifications.

use serde::Deserialize;
use serde_json::Value;

use super::checks::{Checks, at_least, at_most, require};
use super::values::{shown, sorted_go_json};
use crate::evals::formats::go;
use crate::util::json;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct LogExpect {
    min_messages: Option<i64>,
    contains_level: Vec<String>,
    contains_data: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct NotificationExpect {
    min_count: Option<i64>,
    max_count: Option<i64>,
    methods: Vec<String>,
    not_methods: Vec<String>,
    contains_data: Vec<String>,
    not_contains_data: Vec<String>,
}

impl LogExpect {
    pub fn check(&self, heard: &[Value], checks: &mut Checks) {
        let logs = heard.iter().filter(|message| message["method"] == "notifications/message");
        let levels: Vec<_> = logs.clone().map(|log| json::text(&log["params"]["level"]).to_owned()).collect();
        let data: Vec<_> = logs.map(|log| go::text(&log["params"]["data"])).collect();
        checks.each("min_messages", self.min_messages, |least| at_least(least, levels.len()));
        checks.each("contains_level", &self.contains_level, |level| among(levels.contains(level), level, &levels));
        checks.each("contains_data", &self.contains_data, |part| among(any_holds(&data, part), part, &data));
    }
}

impl NotificationExpect {
    pub fn check(&self, heard: &[Value], checks: &mut Checks) {
        let methods: Vec<_> = heard.iter().map(|message| json::text(&message["method"]).to_owned()).collect();
        let data: Vec<_> = heard.iter().map(data_of).collect();
        let unwanted = |is_there: bool, what: &str| require(!is_there, || format!("the server sent {}", shown(what)));
        checks.each("min_count", self.min_count, |least| at_least(least, heard.len()));
        checks.each("max_count", self.max_count, |most| at_most(most, heard.len()));
        checks.each("methods", &self.methods, |method| among(methods.contains(method), method, &methods));
        checks.each("not_methods", &self.not_methods, |method| unwanted(methods.contains(method), method));
        checks.each("contains_data", &self.contains_data, |part| among(any_holds(&data, part), part, &data));
        checks.each("not_contains_data", &self.not_contains_data, |part| unwanted(any_holds(&data, part), part));
    }
}

fn data_of(notification: &Value) -> String {
    let mut params = notification["params"].as_object().cloned().unwrap_or_default();
    params.shift_remove("_meta");
    sorted_go_json(&params.into())
}

fn any_holds(texts: &[String], part: &str) -> bool {
    texts.iter().any(|text| text.contains(part))
}

fn among(is_there: bool, wanted: &str, found: &[String]) -> Result<(), String> {
    require(is_there, || format!("expected {}, found {}", shown(wanted), shown(&found.join(", "))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::util::yaml::Document;
    use serde_json::json;

    fn verdicts<T: serde::de::DeserializeOwned>(expect: &str, check: fn(&T, &[Value], &mut Checks)) -> Vec<bool> {
        let heard = [
            json!({"method": "notifications/message", "params": {"level": "info", "data": {"b": 1, "a": "x"}}}),
            json!({"method": "notifications/progress", "params": {"total": 2, "progress": 1.0}}),
        ];
        let expect = Document::parse("test".as_ref(), expect).unwrap().decode(&mut Vec::new()).unwrap();
        let mut checks = Checks::default();
        check(&expect, &heard, &mut checks);
        checks.0.iter().map(|check| check.passed).collect()
    }

    #[test]
    fn only_log_messages_count_as_logs() {
        let expect = "{min_messages: 2, contains_level: [info, debug], contains_data: ['a:x b:1', total]}";
        assert_eq!(verdicts(expect, LogExpect::check), [false, true, false, true, false]);
    }

    #[test]
    fn notifications_are_counted_and_searched() {
        let expect = r#"{min_count: 2, max_count: 1, methods: [notifications/progress, progress],
            not_methods: [other, notifications/message], contains_data: ['"progress":1,"total"', y],
            not_contains_data: [y, info]}"#;
        assert_eq!(verdicts(expect, NotificationExpect::check), [true, false].repeat(5));
    }
}
