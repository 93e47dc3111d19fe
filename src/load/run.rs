//! Conducts a load run: starts and retires sessions as the profile says, and watches the server.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures_util::stream::{self, FuturesUnordered, StreamExt};
use tokio::time::{sleep_until, timeout};

use super::clock::Clock;
use super::lines::AT_ONCE;
use super::recorder::Recorder;
use super::session::Session;
use super::strain::Strain;
use super::{Offered, Script, Settings, Stage};
use crate::checks::rules;
use crate::engine::progress::{Listener, Progress};
use crate::protocol::client::ConnectError;
use crate::protocol::transport::Stop;
use crate::report::{ErrorCategory, Load, PatternShare};

/// How long a server may stay down before the run ends.
const LONGEST_OUTAGE: Duration = Duration::from_secs(30);
const OPENING_LIMIT: Duration = Duration::from_secs(120);

/// What the sessions share. [`Self::drive`] may be dropped at any point; [`Self::finish`] still reports.
pub struct Run {
    pub settings: Settings,
    pub stage: Stage,
    pub offered: Offered,
    pub scripts: Vec<Script>,
    /// The running sum of the scripts' weights.
    pub weights: Vec<f64>,
    /// How often each script was begun.
    pub began: Vec<Cell<u64>>,
    pub keeps_previous: bool,
    pub seed: u64,
    pub clock: Clock,
    pub recorder: RefCell<Recorder>,
    /// How many sessions should be running; those with this index or a higher one stop.
    pub wanted: Cell<usize>,
    strain: RefCell<Strain>,
    ended_early: Cell<Option<&'static str>>,
}

impl Run {
    pub fn new(settings: Settings, stage: Stage, offered: Offered, scripts: Vec<Script>, seed: u64) -> Self {
        let add_up = |sum: &mut f64, script: &Script| {
            *sum += script.weight;
            Some(*sum)
        };
        Self {
            weights: scripts.iter().scan(0.0, add_up).collect(),
            began: vec![Cell::default(); scripts.len()],
            keeps_previous: !settings.is_of_our_choosing(),
            clock: Clock::start(Duration::ZERO, None),
            recorder: RefCell::new(Recorder::new(settings.profile.length())),
            wanted: Cell::default(),
            strain: RefCell::default(),
            ended_early: Cell::default(),
            settings,
            stage,
            offered,
            scripts,
            seed,
        }
    }

    pub async fn drive(&mut self, listener: &Listener) {
        let Self { settings, stage, .. } = &*self;
        let first = 0..stage.lines.needed_by(settings.profile.sessions_at(Duration::ZERO));
        // Failures are ignored here: the session tries again during the run, where its failure is counted.
        let opening =
            stream::iter(first).for_each_concurrent(AT_ONCE, |index| async move { drop(stage.line(index).await) });
        timeout(OPENING_LIMIT, opening).await.ok();
        self.clock = Clock::start(settings.profile.length(), settings.rate.map(|rate| rate.per_second));
        self.conduct(listener).await;
        self.check_for_death().await;
        self.stage.lines.close(Stop::Gently).await;
        self.stage.hear_last_events();
    }

    /// The section, and why the run ended early, if it did.
    pub fn finish(self) -> (Load, Option<&'static str>) {
        self.clock.stop();
        let share = |(script, runs): (&Script, &Cell<u64>)| PatternShare {
            name: script.name.clone(),
            weight: script.weight,
            runs: runs.get(),
        };
        let Settings { profile, rate, thresholds, .. } = self.settings;
        let mut load = Load {
            profile: profile.title,
            rate: rate.map(|rate| rate.per_second),
            patterns: self.scripts.iter().zip(&self.began).map(share).collect(),
            thresholds,
            ..self.recorder.into_inner().section(self.clock.length())
        };
        load.generator_limit = self.strain.into_inner().limit(&load);
        load.summarise();
        (load, self.ended_early.get())
    }

    pub fn is_over(&self) -> bool {
        self.clock.is_over() || self.stage.halt().is_some()
    }

    async fn conduct(&self, listener: &Listener) {
        let (mut sessions, mut is_live) = (FuturesUnordered::new(), vec![false; self.settings.most_sessions()]);
        let (tick, ticks) = (self.recorder.borrow().tick, self.recorder.borrow().timeline.len());
        self.strain.replace(Strain::from_now());
        for index in 0..ticks {
            let at = tick * index as u32;
            self.wanted.set(self.sessions_wanted(at).min(is_live.len()));
            let entry = |recorder: &mut Recorder| {
                let entry = &mut recorder.timeline[index];
                (entry.sessions, entry.warm_up) = (self.wanted.get() as u64, at < self.settings.profile.warm_up);
            };
            entry(&mut self.recorder.borrow_mut());
            for (session, is_live) in is_live.iter_mut().enumerate().take(self.wanted.get()) {
                sessions.extend((!std::mem::replace(is_live, true)).then(|| Session::new(self, session, index).live()));
            }
            let mut tick_ends = std::pin::pin!(sleep_until(self.clock.began + (at + tick).min(self.clock.length())));
            loop {
                tokio::select! {
                    biased;
                    () = &mut tick_ends => break,
                    Some(session) = sessions.next() => is_live[session] = false,
                }
            }
            self.end_tick(index);
            listener(Progress::Load(Box::new(self.recorder.borrow().pulse(index))));
            let is_down =
                (at + tick).saturating_sub(self.recorder.borrow().last_reply) > LONGEST_OUTAGE + self.stage.timeout;
            let is_down =
                is_down && self.recorder.borrow().timeline[index].failed_sessions + self.connection_errors(index) > 0;
            if let Some(reason) = self.stage.halt().or(is_down.then_some("the server stayed down")) {
                self.ended_early.set(Some(reason));
                self.clock.stop();
                break;
            }
        }
        // A request that was due at the end may wait for its turn, and then for its reply.
        timeout(self.stage.timeout * 2 + Duration::from_secs(1), sessions.count()).await.ok();
    }

    fn connection_errors(&self, tick: usize) -> u64 {
        self.recorder.borrow().timeline[tick].tally.count(ErrorCategory::Connection)
    }

    fn sessions_wanted(&self, at: Duration) -> usize {
        let planned = self.settings.profile.sessions_at(at);
        if self.clock.is_paced() { planned.max(self.wanted.get() + self.clock.backlog()) } else { planned }
    }

    fn end_tick(&self, index: usize) {
        let mut recorder = self.recorder.borrow_mut();
        recorder.timeline[index].memory_bytes = self.stage.lines.memory();
        let is_out_of_sessions = self.clock.backlog() > 0 && self.wanted.get() == self.settings.most_sessions();
        self.strain.borrow_mut().end_tick(recorder.tick, is_out_of_sessions);
    }

    /// A server behind a URL has crashed if, twice in a row, nothing accepts a connection any more.
    async fn check_for_death(&self) {
        let ticks = 0..self.recorder.borrow().timeline.len();
        if !self.stage.lines.is_remote() || ticks.into_iter().all(|tick| self.connection_errors(tick) == 0) {
            return;
        }
        for _ in 0..2 {
            tokio::time::sleep(Duration::from_millis(500)).await;
            match self.stage.lines.open().await {
                Err(ConnectError::Unreachable(cause)) if cause.to_lowercase().contains("refused") => {
                    self.stage
                        .judge
                        .borrow_mut()
                        .raise(vec![rules::CRASH.candidate("", "the server stopped accepting connections")], None);
                }
                Ok(line) => return line.client.close(Stop::Now).await,
                Err(_) => return,
            }
        }
    }
}
