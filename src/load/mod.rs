//! Load: many sessions that make calls which really succeed, and what they measure.

mod clock;
pub mod config;
mod discover;
mod judge;
mod lines;
mod machine;
mod pattern;
mod profile;
mod recorder;
mod run;
mod script;
mod sequence;
mod session;
mod stage;
mod strain;
pub mod template;

use std::time::Duration;

pub use discover::Sequences;
pub use pattern::{Builtin, Pattern};
pub use profile::{MOST_SESSIONS, Profile};
pub use run::Run;
pub use script::{Offered, Script, scripts};
pub use stage::Stage;

use crate::report::Thresholds;

#[derive(Debug, Clone)]
pub struct Settings {
    /// Empty for the calls that discovery finds.
    pub patterns: Vec<Pattern>,
    pub profile: Profile,
    pub rate: Option<Rate>,
    /// How many processes the sessions of a stdio server share.
    pub processes: usize,
    /// Overrides the patterns' think time.
    pub think_time: Option<Duration>,
    pub thresholds: Thresholds,
    pub allows_remote: bool,
}

/// Requests are due at fixed times, whether or not earlier ones have been answered.
#[derive(Debug, Clone, Copy)]
pub struct Rate {
    pub per_second: f64,
    /// Sessions are added, up to this many, while requests wait for one.
    pub most_sessions: usize,
}

impl Settings {
    pub fn most_sessions(&self) -> usize {
        self.rate.map_or(self.profile.peak(), |rate| rate.most_sessions)
    }

    /// Whether the fuzzer has to find the arguments of any call.
    pub fn needs_discovery(&self) -> bool {
        self.is_of_our_choosing() || self.patterns.iter().any(Pattern::needs_discovery)
    }

    pub fn is_of_our_choosing(&self) -> bool {
        self.patterns.is_empty()
    }

    /// Whether the user wrote out a call, and so has allowed it.
    pub fn names_a_tool(&self) -> bool {
        self.patterns.iter().any(Pattern::names_a_tool)
    }
}
