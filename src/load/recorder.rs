//! Records what the sessions see, in memory that does not grow with the requests.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::engine::progress::Pulse;
use crate::report::{ErrorCategory, Load, Operation, Tally, Tick};
use crate::util::text::excerpt;

const USUAL_TICKS: u32 = 60;
const MOST_TICKS: u32 = 240;
const TREND_LENGTH: usize = 20;

pub struct Recorder {
    pub tick: Duration,
    pub timeline: Vec<Tick>,
    tools: BTreeMap<String, Tally>,
    methods: BTreeMap<&'static str, Tally>,
    /// When a reply last came, since the start.
    pub last_reply: Duration,
}

/// One request, with times since the start of the run.
pub struct Sample<'a> {
    pub method: &'static str,
    pub tool: Option<&'a str>,
    pub due: Duration,
    pub done: Duration,
    pub error: Option<ErrorCategory>,
}

impl Recorder {
    pub fn new(length: Duration) -> Self {
        let usual = (length / USUAL_TICKS).clamp(Duration::from_millis(100), Duration::from_secs(1));
        let tick_ms = usual.max(length / MOST_TICKS).as_millis() as u64;
        let ticks = (length.as_millis() as u64).div_ceil(tick_ms).max(1);
        Self {
            tick: Duration::from_millis(tick_ms),
            timeline: (0..ticks).map(|index| Tick { at_ms: index * tick_ms, ..Tick::default() }).collect(),
            tools: BTreeMap::new(),
            methods: BTreeMap::new(),
            last_reply: Duration::ZERO,
        }
    }

    fn index_at(&self, time: Duration) -> usize {
        (time.as_millis() / self.tick.as_millis()) as usize
    }

    /// The tick that holds `time`, or the last tick if `time` is past the end.
    fn tick_at(&mut self, time: Duration) -> &mut Tick {
        let index = self.index_at(time).min(self.timeline.len() - 1);
        &mut self.timeline[index]
    }

    pub fn record(&mut self, Sample { method, tool, due, done, error }: Sample, reply: impl Fn() -> String) {
        let latency = done.saturating_sub(due);
        let describe = || excerpt(&reply(), 200);
        let tally = match tool {
            Some(tool) => match self.tools.get_mut(tool) {
                Some(tally) => tally,
                None => self.tools.entry(tool.to_owned()).or_default(),
            },
            None => self.methods.entry(method).or_default(),
        };
        tally.record(latency, error, describe);
        self.tick_at(due).tally.record(latency, error, || format!("{}: {}", tool.unwrap_or(method), describe()));
        let index = self.index_at(done);
        self.timeline.get_mut(index).into_iter().for_each(|tick| tick.answered += u64::from(error.is_none()));
        if error != Some(ErrorCategory::Connection) {
            self.last_reply = done;
        }
    }

    pub fn record_failed_start(&mut self, at: Duration, cause: &str) {
        let tick = self.tick_at(at);
        tick.failed_sessions += 1;
        tick.tally.first_error.get_or_insert_with(|| format!("a new session: {}", excerpt(cause, 200)));
    }

    /// The progress figures as of the end of this tick.
    pub fn pulse(&self, tick: usize) -> Pulse {
        let past = &self.timeline[..=tick];
        let last = |count: usize| &past[past.len().saturating_sub(count.max(1))..];
        let recent = last(self.index_at(Duration::from_secs(1)));
        let answered: u64 = recent.iter().map(|tick| tick.answered).sum();
        Pulse {
            tick,
            ticks: self.timeline.len(),
            elapsed: self.tick * past.len() as u32,
            sessions: past[tick].sessions,
            per_second: answered as f64 / (self.tick * recent.len() as u32).as_secs_f64(),
            recent: Tally::of(recent.iter().map(|tick| &tick.tally)),
            errors: past.iter().map(|tick| tick.tally.errors + tick.failed_sessions).sum(),
            trend: last(TREND_LENGTH).iter().map(|tick| tick.answered).collect(),
        }
    }

    /// What was measured in a run of this length, not yet summarised.
    pub fn section(mut self, length: Duration) -> Load {
        let tick_ms = self.tick.as_millis() as u64;
        self.timeline.truncate((length.as_millis() as u64).div_ceil(tick_ms).max(1) as usize);
        let tools = self.tools.into_iter().map(|(tool, tally)| ("tools/call", Some(tool), tally));
        let all = tools.chain(self.methods.into_iter().map(|(method, tally)| (method, None, tally)));
        Load {
            duration_ms: length.as_millis() as u64,
            operations: all.map(|(method, tool, tally)| Operation { method: method.to_owned(), tool, tally }).collect(),
            tick_ms,
            timeline: self.timeline,
            ..Load::default()
        }
    }
}
