//! Looking up an object's member on the path that every call takes.

use serde_json::{Map, Value};

/// Up to here, comparing keys is quicker than hashing one.
const FEW: usize = 12;

pub trait Members {
    /// As `Value::get`.
    fn member(&self, key: &str) -> Option<&Value>;

    /// As indexing: null where there is no such member.
    fn at(&self, key: &str) -> &Value {
        self.member(key).unwrap_or(&Value::Null)
    }

    fn has(&self, key: &str) -> bool {
        self.member(key).is_some()
    }
}

impl Members for Map<String, Value> {
    #[inline]
    fn member(&self, key: &str) -> Option<&Value> {
        if self.len() > FEW { self.get(key) } else { self.iter().find(|(own, _)| *own == key).map(|(_, value)| value) }
    }
}

impl Members for Value {
    #[inline]
    fn member(&self, key: &str) -> Option<&Value> {
        self.as_object()?.member(key)
    }
}
