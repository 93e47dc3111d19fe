//! Rewrites every string and key of a report, so that a new field is masked without anyone's remembering it.

use std::collections::HashSet;
use std::mem::take;
use std::sync::LazyLock;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Finding, Passed, Report};
use crate::util::json;
use crate::util::secrets::mask_unknown;

/// Fields that hold only our own ids and figures, by which reports are compared and read back.
const OWN_FIELDS: [&str; 9] =
    ["id", "rule", "reported_as", "passed", "failed", "failed_by_sdk", "revision", "auditor_version", "histogram"];
/// Fields that hold any JSON at all, in which no key is ours.
const FREE_FIELDS: [&str; 3] = ["arguments", "input", "output"];
/// Fields that quote the server, which may know credentials that we do not.
const QUOTING_FIELDS: [&str; 7] = ["reply", "stdout", "stderr", "message", "reason", "first_error", "notices"];

/// The names of the report's fields and of its enums' variants.
static VOCABULARY: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let schema = schemars::schema_for!(Report).to_value();
    let mut words = HashSet::new();
    for (_, node) in [(String::new(), &schema)].into_iter().chain(json::nodes(&schema)) {
        words.extend(node["properties"].as_object().into_iter().flat_map(|fields| fields.keys().cloned()));
        words.extend([&node["enum"], &node["const"]].into_iter().flat_map(json::strings).map(str::to_owned));
    }
    words
});

type Rewrite<'a> = &'a dyn Fn(&str) -> String;

impl Report {
    /// Rewrites all text but the report's own ids and vocabulary.
    pub fn rewrite_text(&mut self, rewrite: &impl Fn(&str) -> String) {
        // The long lists go an item at a time, so that the report is never held twice.
        let (mut tools, mut findings) = (take(&mut self.tools), take(&mut self.findings));
        let rewritten = tools.iter_mut().try_for_each(|tool| rewrite_all(tool, rewrite));
        let rewritten = rewritten.and(findings.iter_mut().try_for_each(|finding| rewrite_all(finding, rewrite)));
        match rewritten.and(rewrite_all(self, rewrite)) {
            Ok(()) => (self.tools, self.findings) = (tools, findings),
            Err(_) => {
                let reason = "the results were withheld, since they could not be masked".to_owned();
                let (gate, notices) = (Some(Passed::Undecided(reason.clone())), vec![reason]);
                *self = Self { gate, notices, tested_nothing: true, ..Self::new(Default::default(), self.seed) };
            }
        }
    }
}

impl Finding {
    pub fn rewrite_text(&mut self, rewrite: &impl Fn(&str) -> String) {
        rewrite_all(self, rewrite).expect("a finding reads back, whatever its text");
    }
}

fn rewrite_all<T: Serialize + DeserializeOwned>(item: &mut T, rewrite: Rewrite) -> serde_json::Result<()> {
    let mut value = serde_json::to_value(&*item)?;
    if visit("", &mut value, rewrite) {
        *item = serde_json::from_value(value)?;
    }
    Ok(())
}

/// Returns whether anything changed.
fn visit(field: &str, value: &mut Value, rewrite: Rewrite) -> bool {
    let new = match value {
        _ if FREE_FIELDS.contains(&field) => json::map_text(value, &rewrite),
        Value::String(text) if OWN_FIELDS.contains(&field) || VOCABULARY.contains(text) => return false,
        Value::String(text) if QUOTING_FIELDS.contains(&field) => mask_unknown(&rewrite(text)).into(),
        Value::String(text) => rewrite(text).into(),
        Value::Array(items) => return items.iter_mut().fold(false, |any, item| visit(field, item, rewrite) | any),
        Value::Object(members) => {
            let changed = members.iter_mut().fold(false, |any, (key, member)| visit(key, member, rewrite) | any);
            if members.keys().all(|key| VOCABULARY.contains(key) || rewrite(key) == *key) {
                return changed;
            }
            let key = |key: String| if VOCABULARY.contains(&key) { key } else { rewrite(&key) };
            *members = take(members).into_iter().map(|(old, member)| (key(old), member)).collect();
            return true;
        }
        _ => return false,
    };
    std::mem::replace(value, new) != *value
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::report::{Load, Severity};

    #[test]
    fn all_text_is_rewritten_and_ids_and_enums_survive() {
        let finding = json!({
            "id": "0a1b", "rule": "crash", "severity": "error", "message": "m", "evidence": {"pointers": ["p"]},
            "arguments": {"id": ["error"]},
        });
        let mut load = Load { profile: "ramp".to_owned(), ..Load::default() };
        load.total.record(std::time::Duration::from_millis(2), None, String::new);
        let mut report = Report { gate: Some(Passed::No("why".to_owned())), ..Report::default() };
        (report.findings, report.sections.load) = (vec![Finding::sample(finding)], Some(load));
        report.rewrite_text(&|text| format!("<{text}>"));

        let finding = &report.findings[0];
        assert_eq!((finding.id.as_str(), finding.rule.as_str(), finding.severity), ("0a1b", "crash", Severity::Error));
        assert_eq!((finding.message.as_str(), finding.evidence.pointers[0].as_str()), ("<m>", "<p>"));
        assert_eq!(finding.arguments, Some(json!({"<id>": ["<error>"]})));
        assert_eq!(report.gate, Some(Passed::No("<why>".to_owned())));
        assert_eq!(report.sections.load.unwrap().profile, "<ramp>");
    }
}
