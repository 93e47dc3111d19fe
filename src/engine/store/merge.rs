//! Makes one finding of the findings that have one cause.

use std::collections::{BTreeMap, BTreeSet};

use crate::report::{Finding, finding_id};

/// `cause` is set for a finding that other tools could share. Its id then omits the tool, so that it stays the same
/// when another tool shows the fault.
pub fn by_cause(findings: impl IntoIterator<Item = (Finding, Option<String>)>) -> Vec<Finding> {
    let (mut groups, mut positions) = (Vec::<Vec<Finding>>::new(), BTreeMap::new());
    for (mut finding, cause) in findings {
        let Some(cause) = cause else {
            groups.push(vec![finding]);
            continue;
        };
        let kind = if finding.tool.is_some() { "tools" } else { "prompts and resources" };
        finding.id = finding_id(&finding.rule, None, &format!("{kind} {} {cause}", finding.severity.title()));
        let position = *positions.entry(finding.id.clone()).or_insert(groups.len());
        match groups.get_mut(position) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    groups.into_iter().filter_map(merged).collect()
}

fn merged(group: Vec<Finding>) -> Option<Finding> {
    let tools: BTreeSet<_> = group.iter().filter_map(|finding| finding.called.clone()).collect();
    // Ordinary input comes first, so the result is extreme only if all are.
    let simplest = group.into_iter().min_by_key(|finding| {
        let size = finding.arguments.as_ref().map_or(0, |arguments| arguments.to_string().len());
        (finding.extreme, finding.before.len(), size)
    })?;
    Some(if tools.len() > 1 {
        Finding { tool: None, tools: tools.into_iter().collect(), ..simplest }
    } else {
        simplest
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::checks::rules::CRASH;

    fn crash(tool: &str, text: &str, cause: Option<&str>) -> (Finding, Option<String>) {
        let finding = Finding {
            called: Some(tool.to_owned()),
            arguments: Some(json!({"text": text})),
            extreme: text.contains('\0'),
            ..CRASH.candidate("", "").into_finding(Some(tool.to_owned()))
        };
        (finding, cause.map(str::to_owned))
    }

    #[test]
    fn a_tool_joins_a_finding_and_its_id_stays() {
        let alone = by_cause([crash("b", "\0", Some("one"))]).remove(0);
        assert_eq!((alone.tool.as_deref(), alone.tools.join(" "), alone.extreme), (Some("b"), "b".into(), true));
        let all = [("b", "\0"), ("c", "a much longer text"), ("a", "shorter text")];
        let [joined] = &by_cause(all.map(|(tool, text)| crash(tool, text, Some("one"))))[..] else { panic!() };
        assert_eq!((&joined.id, &joined.tool, joined.tools.join(" ")), (&alone.id, &None, "a b c".into()));
        assert_eq!((joined.called.as_deref(), joined.extreme), (Some("a"), false));
    }

    #[test]
    fn other_causes_and_unknown_ones_stay_apart() {
        let all = [("a", Some("one")), ("b", Some("two")), ("c", None), ("d", None)];
        let found = by_cause(all.map(|(tool, cause)| crash(tool, "", cause)));
        assert_eq!(found.iter().map(|finding| &finding.id).collect::<BTreeSet<_>>().len(), 4);
    }
}
