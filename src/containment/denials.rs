//! What the sandbox refused a server.

use std::sync::Arc;

use parking_lot::Mutex;

/// Shared by the launches of one instance.
#[derive(Debug, Clone, Default)]
pub struct Denials(Arc<Mutex<Vec<String>>>);

impl Denials {
    /// What kept a server from starting and the flag to use, if the record or its stderr shows a refusal.
    pub fn explain_start(&self, _stderr: &str) -> Option<String> {
        self.0.lock().last().cloned()
    }

    pub fn clear(&self) {
        self.0.lock().clear();
    }
}
