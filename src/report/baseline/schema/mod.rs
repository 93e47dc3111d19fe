//! Changes to a tool's schemas that break callers. What cannot be told for sure is not one.

mod bounds;
#[cfg(test)]
mod tests;
mod view;

use serde_json::Value;

use crate::report::Schemas;
use crate::schema::Kind;
use crate::util::json;
use crate::util::secrets::MASK;
use crate::util::text::clip;
use view::{Branch, branches};

/// References can make a small schema stand for a vast one.
const MOST_STEPS: usize = 20_000;
const DEEPEST: usize = 64;
const MOST_CHANGES: usize = 50;
const SHOWN_LENGTH: usize = 120;

pub fn breaks(old: &Schemas, new: &Schemas) -> Vec<String> {
    let mut changes = Walk::run(Side::Input, &old.input, &new.input);
    if new.output.is_null() && old.output["properties"].as_object().is_some_and(|known| !known.is_empty()) {
        changes.push("the tool no longer declares its output".to_owned());
    }
    changes.extend(Walk::run(Side::Output, &old.output, &new.output));
    let mut seen = std::collections::HashSet::new();
    // A redacted name or value may be the same one as before.
    changes.retain(|change| !change.contains(MASK) && seen.insert(change.clone()));
    changes.truncate(MOST_CHANGES);
    changes
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Input,
    Output,
}

struct Walk<'a> {
    side: Side,
    roots: (&'a Value, &'a Value),
    /// The pairs that are being compared, so that a recursive schema ends.
    open: Vec<(&'a Value, &'a Value)>,
    steps: usize,
}

impl<'a> Walk<'a> {
    fn run(side: Side, old: &'a Value, new: &'a Value) -> Vec<String> {
        if old == new {
            Vec::new()
        } else {
            Self { side, roots: (old, new), open: Vec::new(), steps: 0 }.compare("", old, new)
        }
    }

    fn say(&self, path: &str, change: &str) -> String {
        match (self.side, clip(path, SHOWN_LENGTH).as_str()) {
            (Side::Input, "") => format!("the input {change}"),
            (Side::Input, path) => format!("the argument `{path}` {change}"),
            (Side::Output, "") => format!("the output {change}"),
            (Side::Output, path) => format!("the output property `{path}` {change}"),
        }
    }

    fn has_steps_left(&mut self) -> bool {
        self.steps += 1;
        self.steps <= MOST_STEPS
    }

    fn compare(&mut self, path: &str, old: &'a Value, new: &'a Value) -> Vec<String> {
        let is_open = self.open.iter().any(|pair| std::ptr::eq(pair.0, old) && std::ptr::eq(pair.1, new));
        if is_open || self.open.len() > DEEPEST || !self.has_steps_left() {
            return Vec::new();
        }
        let Some((before, now)) = branches(self.roots.0, old).zip(branches(self.roots.1, new)) else {
            return Vec::new();
        };
        self.open.push((old, new));
        let changes = match self.side {
            Side::Input => self.input(path, &before, &now),
            Side::Output => self.output(path, &before, &now),
        };
        self.open.pop();
        changes
    }

    fn input(&mut self, path: &str, before: &[Branch<'a>], now: &[Branch<'a>]) -> Vec<String> {
        let (mut refused, mut changes) = (Vec::new(), Vec::new());
        for old in before {
            if let Some(values) = old.values() {
                let lost = values.iter().filter(|value| takes(old, value) && !now.iter().any(|new| takes(new, value)));
                refused.extend(lost.map(Value::to_string));
                continue;
            }
            // Arguments have always had to be an object.
            for kind in old.types().into_iter().filter(|kind| !path.is_empty() || *kind == "object") {
                match &now.iter().filter(|new| new.allows(kind)).collect::<Vec<_>>()[..] {
                    [] if kind == "number" && now.iter().any(|new| new.allows("integer")) => {
                        refused.push("fractions".to_owned());
                    }
                    [] => refused.push(if kind == "null" { kind.to_owned() } else { format!("{kind}s") }),
                    [new] => changes.extend(self.narrowed(path, old, new, kind)),
                    // The alternative that breaks least is the one that took this one's place.
                    several if kind == "object" => {
                        let outcomes = several.iter().map(|new| self.narrowed(path, old, new, kind));
                        changes.extend(outcomes.min_by_key(Vec::len).unwrap_or_default());
                    }
                    _ => {}
                }
            }
        }
        let refusal = format!("no longer accepts {}", clip(&refused.join(", "), SHOWN_LENGTH));
        (!refused.is_empty()).then(|| self.say(path, &refusal)).into_iter().chain(changes).collect()
    }

    fn narrowed(&mut self, path: &str, old: &Branch<'a>, new: &Branch<'a>, kind: &str) -> Vec<String> {
        if !self.has_steps_left() {
            return Vec::new();
        }
        let mut changes = bounds::tightened(old, new, kind);
        // A list may only spell out the few values that were allowed before.
        let was_few = ["null", "boolean"].contains(&kind)
            || old.get("pattern").is_some()
            || (kind == "integer" && old.get("maximum").or(old.get("exclusiveMaximum")).is_some());
        if let Some(values) = new.values()
            && !was_few
        {
            changes.push(format!("now accepts only {}", clip(&Value::from(values).to_string(), SHOWN_LENGTH)));
        }
        let mut changes: Vec<_> = changes.iter().map(|change| self.say(path, change)).collect();
        if kind == "object" {
            let was_required: std::collections::HashSet<_> = old.required().collect();
            let required = new.required().filter(|name| !was_required.contains(name));
            changes.extend(required.map(|name| self.say(&child(path, name), "is now required")));
        }
        changes.extend(self.members(path, old, new, kind));
        changes
    }

    fn output(&mut self, path: &str, before: &[Branch<'a>], now: &[Branch<'a>]) -> Vec<String> {
        let types = |branches: &[Branch<'a>]| -> std::collections::BTreeSet<&'a str> {
            branches.iter().flat_map(Branch::types).filter(|kind| *kind != "null").collect()
        };
        let (then, is) = (types(before), types(now));
        let is_kept = then.iter().any(|kind| now.iter().any(|new| new.allows(kind)))
            || is.iter().any(|kind| before.iter().any(|old| old.allows(kind)));
        if !is_kept && !then.is_empty() && !is.is_empty() {
            let [then, is] = [then, is].map(|types| clip(&Vec::from_iter(types).join(" or "), SHOWN_LENGTH));
            return vec![self.say(path, &format!("changed from {then} to {is}"))];
        }
        let mut changes = Vec::new();
        for kind in ["object", "array"] {
            let [before, now] = [before, now].map(|all| all.iter().filter(|one| one.allows(kind)).collect::<Vec<_>>());
            if let ([old], [new]) = (&before[..], &now[..]) {
                changes.extend(self.members(path, old, new, kind));
            }
        }
        changes
    }

    /// Compares what an object or an array holds.
    fn members(&mut self, path: &str, old: &Branch<'a>, new: &Branch<'a>, kind: &str) -> Vec<String> {
        let (mut changes, mut pairs) = (Vec::new(), Vec::new());
        let both = |keyword: &str| old.get(keyword).zip(new.get(keyword));
        if kind == "object" {
            let drops_the_unnamed = match self.side {
                Side::Input => new.forbids_extras(),
                Side::Output => {
                    new.forbids_extras() || (new.get("properties").is_some() && new.get("patternProperties").is_none())
                }
            };
            for (name, schema) in old.properties().filter(|(_, schema)| **schema != false) {
                match new.property(name) {
                    Some(successor) => pairs.push((child(path, name), (schema, successor))),
                    None if drops_the_unnamed => changes.push(self.say(&child(path, name), "was removed")),
                    None => {}
                }
            }
            let values = both("additionalProperties").filter(|(old, new)| old.is_object() && new.is_object());
            pairs.extend(values.map(|pair| (child(path, "*"), pair)));
        } else if kind == "array" {
            let length = |schema: &Branch| schema.get("prefixItems").map(|prefix| json::items(prefix).len());
            if length(old) == length(new) {
                pairs.extend(both("items").map(|pair| (format!("{path}[]"), pair)));
            }
            for (old, new) in both("prefixItems").into_iter().chain(both("items")) {
                let items = json::items(old).iter().zip(json::items(new)).enumerate();
                pairs.extend(items.map(|(index, pair)| (format!("{path}[{index}]"), pair)));
            }
        }
        for (path, (old, new)) in pairs {
            changes.extend(self.compare(&path, old, new));
        }
        changes
    }
}

fn takes(schema: &Branch, value: &Value) -> bool {
    let is_same = |own: &Value| {
        own == value || own.as_f64().is_some_and(|own| Some(own) == value.as_f64()) || json::text(own).contains(MASK)
    };
    let kind = Kind::of(value).name();
    schema.allows(kind)
        && schema.values().is_none_or(|all| all.iter().any(is_same))
        && bounds::admit(schema, kind, value)
}

fn child(path: &str, name: &str) -> String {
    if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") }
}
