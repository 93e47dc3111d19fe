//! The one shrinker. Walked, harvested and model-written inputs have no value tree, so it works on plain JSON.

use serde_json::{Value, json};

use crate::util::json;

/// How hard to try. The caller's test ends the search early by refusing everything.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Drop parts and try the simplest values, for a fault that is costly to provoke.
    Coarse,
    /// Also search for the shortest text and the smallest number.
    Fine,
}

const SINGLE_CHARACTERS: usize = 5;
const BISECTIONS: usize = 12;
const REMOVALS: usize = 40;

/// The smallest value found for which `fails` holds. Values for which `is_fixed` holds are kept or dropped whole.
pub async fn shrink(
    mut best: Value,
    depth: Depth,
    is_fixed: impl Fn(&str, &Value) -> bool,
    mut fails: impl AsyncFnMut(&Value) -> bool,
) -> Value {
    let mut pending = vec![String::new()];
    while let Some(pointer) = pending.pop() {
        let Some(current) = best.pointer(&pointer).cloned() else { continue };
        let mut fails_with = async |value: Value| match json::replaced(&best, &pointer, value) {
            Some(candidate) => fails(&candidate).await,
            None => false,
        };
        let smaller = match current {
            Value::Object(map) => Value::Object(
                minimise(map.into_iter().collect(), async |kept| {
                    fails_with(Value::Object(kept.iter().cloned().collect())).await
                })
                .await
                .into_iter()
                .collect(),
            ),
            Value::Array(items) => minimise(items, async |kept| fails_with(kept.into()).await).await.into(),
            fixed if is_fixed(&pointer, &fixed) => fixed,
            Value::String(text) => shrink_text(text, depth, fails_with).await.into(),
            Value::Number(_) => shrink_number(current, depth, fails_with).await,
            other => other,
        };
        match &smaller {
            Value::Object(map) => pending.extend(map.keys().rev().map(|key| json::pointer::child(&pointer, key))),
            Value::Array(items) => pending.extend((0..items.len()).rev().map(|index| format!("{pointer}/{index}"))),
            _ => {}
        }
        best = json::replaced(&best, &pointer, smaller).unwrap_or(best);
    }
    best
}

/// Removes ever smaller runs of items while `fails` holds.
pub async fn minimise<T: Clone>(mut items: Vec<T>, mut fails: impl AsyncFnMut(&[T]) -> bool) -> Vec<T> {
    let (mut run, mut tries) = (items.len(), 0);
    while run > 0 && !items.is_empty() {
        let mut start = 0;
        while start < items.len() && tries < REMOVALS {
            let end = (start + run).min(items.len());
            let rest = [&items[..start], &items[end..]].concat();
            tries += 1;
            if fails(&rest).await { items = rest } else { start = end }
        }
        run = if run == 1 { 0 } else { run.min(items.len()).div_ceil(2) };
    }
    items
}

async fn shrink_text(text: String, depth: Depth, mut fails: impl AsyncFnMut(Value) -> bool) -> String {
    let mut characters: Vec<char> = text.chars().collect();
    if characters.is_empty() || fails(json!("")).await {
        return String::new();
    }
    // The unusual characters are the likeliest cause.
    let mut singles = vec!['a'];
    for character in characters.iter().filter(|c| !c.is_ascii_alphanumeric()).chain(&characters) {
        if singles.len() <= SINGLE_CHARACTERS && !singles.contains(character) {
            singles.push(*character);
        }
    }
    for single in singles.into_iter().map(String::from) {
        if single == text || fails(single.as_str().into()).await {
            return single;
        }
    }
    if depth == Depth::Coarse {
        return text;
    }
    let shortest = bisect(1, characters.len() as i128, async |length| {
        fails(characters[..length as usize].iter().collect::<String>().into()).await
    })
    .await;
    characters.truncate(shortest as usize);
    if characters.len() <= REMOVALS {
        characters =
            minimise(characters, async |kept| kept.len() > 1 && fails(kept.iter().collect::<String>().into()).await)
                .await;
    }
    characters.into_iter().collect()
}

async fn shrink_number(original: Value, depth: Depth, mut fails: impl AsyncFnMut(Value) -> bool) -> Value {
    let number = original.as_f64().unwrap_or_default();
    let sign: i64 = if number < 0.0 { -1 } else { 1 };
    let ladder: &[i64] =
        if depth == Depth::Coarse { &[0, 1] } else { &[0, 1, 10, 100, 1000, 1_000_000, 1_000_000_000] };
    let mut passing = 0;
    let mut failing = if depth == Depth::Fine {
        original.as_i64().and_then(i64::checked_abs).filter(|size| *size <= 1_000_000)
    } else {
        None
    };
    for &size in
        ladder.iter().take_while(|size| (**size as f64) < number.abs() || (**size == 1 && number.fract() != 0.0))
    {
        if fails(json!(size * sign)).await {
            failing = Some(size);
            break;
        }
        passing = size;
    }
    match failing {
        Some(size) => json!(
            bisect(passing.into(), size.into(), async |size| fails(json!(size as i64 * sign)).await).await as i64
                * sign
        ),
        None => original,
    }
}

/// The smallest size found that fails, given one that passes and a larger one that fails.
async fn bisect(mut passing: i128, mut failing: i128, mut fails: impl AsyncFnMut(i128) -> bool) -> i128 {
    for _ in 0..BISECTIONS {
        if failing - passing <= 1 {
            break;
        }
        let middle = (passing + failing) / 2;
        if fails(middle).await { failing = middle } else { passing = middle }
    }
    failing
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn smallest(start: Value, fails: impl Fn(&Value) -> bool) -> Value {
        shrink(start, Depth::Fine, |_, _| false, async |value| fails(value)).await
    }

    #[tokio::test]
    async fn everything_but_the_cause_goes() {
        let start = json!({"keep": {"list": [1, "hello wörld", 3]}, "noise": [true, 7]});
        let shrunk = smallest(start, |value| json::strings(value).iter().any(|text| !text.is_ascii())).await;
        assert_eq!(shrunk, json!({"keep": {"list": ["ö"]}}));
    }

    #[tokio::test]
    async fn thresholds_are_found() {
        assert_eq!(
            smallest(json!({"n": 2147483647}), |value| value["n"].as_i64().is_some_and(|n| n > 255)).await,
            json!({"n": 256})
        );
        assert_eq!(
            smallest(json!({"n": -273.15}), |value| value["n"].as_f64().is_some_and(|n| n < 0.0)).await,
            json!({"n": -1})
        );
        let long = smallest(json!({"s": "a".repeat(300)}), |value| json::text(&value["s"]).len() > 64).await;
        assert_eq!(json::text(&long["s"]).len(), 65);
    }

    #[tokio::test]
    async fn a_sequence_keeps_what_it_needs() {
        assert_eq!(minimise((0..16).collect(), async |kept| kept.contains(&3) && kept.contains(&12)).await, [3, 12]);
    }
}
