//! One item of a list, without a copy of it: a list can take tens of megabytes.

use std::ops::Deref;
use std::sync::Arc;

use serde_json::Value;

pub struct Definition {
    list: Arc<[Value]>,
    index: usize,
}

impl Definition {
    pub fn each_of(list: &Arc<[Value]>) -> impl Iterator<Item = Self> {
        (0..list.len()).map(|index| Self { list: list.clone(), index })
    }
}

impl From<Value> for Definition {
    fn from(value: Value) -> Self {
        Self { list: Arc::new([value]), index: 0 }
    }
}

impl Deref for Definition {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.list[self.index]
    }
}
