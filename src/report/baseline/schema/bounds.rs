//! Bounds that were added or drawn in.

use serde_json::Value;

use super::view::Branch;

/// Generators write the limits of their integer types, which no caller's value has passed.
const SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// A limit, signed so that the higher is the tighter, and whether it excludes itself.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Limit(f64, bool);

struct Bound {
    keyword: &'static str,
    exclusive: Option<&'static str>,
    /// 1 for a lower bound and -1 for an upper one.
    sign: f64,
}

fn bounds(kind: &str) -> Vec<Bound> {
    let (lower, upper) = match kind {
        "integer" | "number" => (("minimum", Some("exclusiveMinimum")), ("maximum", Some("exclusiveMaximum"))),
        "string" => (("minLength", None), ("maxLength", None)),
        "array" => (("minItems", None), ("maxItems", None)),
        "object" => (("minProperties", None), ("maxProperties", None)),
        _ => return Vec::new(),
    };
    [(lower, 1.0), (upper, -1.0)].map(|((keyword, exclusive), sign)| Bound { keyword, exclusive, sign }).into()
}

impl Bound {
    fn limit(&self, schema: &Branch, kind: &str) -> Option<Limit> {
        let exclusive = self.exclusive.and_then(|keyword| schema.get(keyword));
        let given = [
            schema.number(self.keyword).map(|number| Limit(number * self.sign, exclusive == Some(&Value::Bool(true)))),
            exclusive.and_then(Value::as_f64).map(|number| Limit(number * self.sign, true)),
        ];
        let limit = given.into_iter().flatten().reduce(|one, other| if one > other { one } else { other })?;
        let says_nothing =
            limit.0 <= -SAFE_INTEGER || (self.keyword.starts_with("min") && self.exclusive.is_none() && limit.0 <= 0.0);
        match limit {
            _ if says_nothing => None,
            Limit(number, true) if kind == "integer" => Some(Limit(number.floor() + 1.0, false)),
            Limit(number, false) if kind == "integer" => Some(Limit(number.ceil(), false)),
            limit => Some(limit),
        }
    }

    fn show(&self, Limit(number, is_exclusive): Limit) -> String {
        // Adding zero drops the sign of -0.
        format!("{}{}", number * self.sign + 0.0, if is_exclusive { " (exclusive)" } else { "" })
    }
}

/// How the bounds on values of this type were tightened.
pub fn tightened(old: &Branch, new: &Branch, kind: &str) -> Vec<String> {
    // A new bound may only spell out what one of these implied.
    let may_be_implied =
        ["format", "pattern", "prefixItems"].iter().any(|keyword| old.get(keyword).is_some()) || kind == "object";
    let change = |bound: Bound| {
        let now = bound.limit(new, kind)?;
        match bound.limit(old, kind) {
            Some(then) if now > then => {
                Some(format!("has a {} of {}, which was {}", bound.keyword, bound.show(now), bound.show(then)))
            }
            None if !may_be_implied => Some(format!("has a new {} of {}", bound.keyword, bound.show(now))),
            _ => None,
        }
    };
    bounds(kind).into_iter().filter_map(change).collect()
}

pub fn admit(schema: &Branch, kind: &str, value: &Value) -> bool {
    let Some(size) = value.as_f64().or(value.as_str().map(|text| text.chars().count() as f64)) else { return true };
    let holds = |bound: &Bound| bound.limit(schema, kind).is_none_or(|limit| Limit(size * bound.sign, false) >= limit);
    bounds(kind).iter().all(holds)
}
