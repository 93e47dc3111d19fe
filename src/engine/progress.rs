//! Progress events, which the drivers send to a listener.

use std::sync::Arc;
use std::time::Duration;

use crate::report::{Severity, Tally};

/// What a run is doing. Drivers print nothing themselves.
pub enum Progress {
    Connected {
        server: String,
        tools: usize,
    },
    /// The user is about to be asked about these tools, each with why it is left out.
    Asking {
        left_out: Vec<(String, String)>,
    },
    /// These tools may be called with no sandbox.
    Uncontained {
        tools: Vec<String>,
        left_out: usize,
    },
    Planned {
        steps: usize,
    },
    Step(String),
    Called,
    Load(Box<Pulse>),
    Found {
        rule: &'static str,
        severity: Severity,
        tool: Option<String>,
    },
}

pub type Listener = Arc<dyn Fn(Progress) + Send + Sync>;

/// How a load run is going.
pub struct Pulse {
    pub tick: usize,
    pub ticks: usize,
    pub elapsed: Duration,
    pub sessions: u64,
    /// Over about the last second.
    pub per_second: f64,
    pub recent: Tally,
    pub errors: u64,
    /// The successes of the last ticks.
    pub trend: Vec<u64>,
}
