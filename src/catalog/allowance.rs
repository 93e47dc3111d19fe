//! The memory that one list's tools share for their schemas, which stay compiled once they are used.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::schema::Cost;
use crate::util::json::footprint;

const BYTES: usize = 96 << 20;
/// A probe reads the list again: the reply, and the items that it keeps.
const COPIES_OF_LIST: usize = 2;

/// One tool's part, taken on first use, so that the tools that are called come first.
#[derive(Default)]
pub struct Share {
    reserved: usize,
    used: Arc<AtomicUsize>,
    is_taken: OnceLock<bool>,
}

impl Share {
    /// Of what is left beside the list itself.
    pub fn beside(list: &[Value]) -> Self {
        Self { reserved: COPIES_OF_LIST * list.iter().map(footprint).sum::<usize>(), ..Self::default() }
    }

    /// Of the same allowance.
    pub fn another(&self) -> Self {
        Self { reserved: self.reserved, used: self.used.clone(), is_taken: OnceLock::new() }
    }

    /// The first tool always fits, since a schema has limits of its own.
    pub fn covers(&self, definition: &Value) -> bool {
        *self.is_taken.get_or_init(|| {
            let (used, cost) = (self.used.load(Relaxed), cost(definition));
            let fits = used == 0 || self.reserved + used + cost <= BYTES;
            if fits {
                self.used.fetch_add(cost, Relaxed);
            }
            fits
        })
    }
}

pub fn cost(definition: &Value) -> usize {
    ["inputSchema", "outputSchema"].into_iter().map(|key| Cost::of(&definition[key]).total()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_tool_that_does_not_fit_leaves_room_for_one_that_does() {
        let heavy = json!({"outputSchema": {"pattern": ".{10000}"}});
        let first = Share::default();
        assert!(first.covers(&heavy) && first.another().covers(&heavy));
        assert!(!first.another().covers(&heavy));
        assert!(first.covers(&heavy) && first.another().covers(&json!({"inputSchema": {}})));
    }

    #[test]
    fn a_large_list_leaves_less_room() {
        let heavy = json!({"outputSchema": {"pattern": ".{10000}"}});
        let first = Share::beside(&[json!("a".repeat(16 << 20))]);
        assert!(first.covers(&heavy) && !first.another().covers(&heavy));
    }
}
