//! What every batch of a run shares: the options, the results so far, and what its servers were seen to do.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use futures_util::{StreamExt, stream};

use super::agent::Models;
use super::formats::{mcp_assert, mcpmark};
use super::providers::ModelSpec;
use super::recording::{self, Tapes};
use super::traffic::Traffic;
use crate::engine::progress::{Listener, Progress};
use crate::protocol::client::Revision;
use crate::protocol::target::Target;
use crate::report::EvalTest;
use crate::util::files::FileError;
use crate::util::secrets::Secrets;

#[derive(Clone, Default)]
pub struct Options {
    /// Files and folders, of any formats.
    pub paths: Vec<PathBuf>,
    /// From `--server`. Its words may hold `{{fixture}}`.
    pub target: Option<Target>,
    pub revision: Option<Revision>,
    pub fixture: Option<PathBuf>,
    /// From `--model`, for the tests that name none.
    pub models: Vec<ModelSpec>,
    pub seed: u64,
    /// Each of these is `None` unless the user gave it; a format has its own default.
    pub timeout: Option<Duration>,
    pub startup: Option<Duration>,
    pub trials: Option<u32>,
    pub max_turns: Option<u32>,
    /// Input and output tokens of one test.
    pub max_tokens: Option<u64>,
    /// How many independent tests run at once.
    pub jobs: usize,
    pub record: Option<PathBuf>,
    pub replay: Option<PathBuf>,
    pub mcp_assert: mcp_assert::Flags,
    pub mcpmark: mcpmark::Flags,
}

pub struct Context {
    pub options: Options,
    /// Masked in all output and in every model's input. Add what a file or a start state brings.
    pub secrets: Secrets,
    /// The share of tests that the files ask to pass; the strictest counts.
    pub success_rate: Cell<Option<f64>>,
    pub review: RefCell<Option<String>>,
    pub(super) traffic_by_server: RefCell<Vec<Rc<RefCell<Traffic>>>>,
    pub(super) models: Models,
    pub(super) tapes: Tapes,
    batch: Cell<usize>,
    results: RefCell<Vec<((usize, usize), EvalTest)>>,
    notices: RefCell<Vec<String>>,
    unsaved: RefCell<Option<FileError>>,
    listener: Listener,
}

impl Context {
    pub(super) fn new(options: Options, tapes: Tapes, secrets: Secrets, listener: Listener) -> Self {
        Self {
            options,
            secrets,
            success_rate: Cell::default(),
            review: RefCell::default(),
            traffic_by_server: RefCell::default(),
            models: Models::default(),
            tapes,
            batch: Cell::default(),
            results: RefCell::default(),
            notices: RefCell::default(),
            unsaved: RefCell::default(),
            listener,
        }
    }

    pub fn trials(&self) -> u32 {
        self.options.trials.unwrap_or(1)
    }

    /// `position` orders the batch's results in the report, whenever they finish.
    pub fn record(&self, position: usize, test: EvalTest) {
        let test = recording::fail_if_drifted(test);
        self.announce(Progress::Step(format!("evals: {}", test.name)));
        self.results.borrow_mut().push(((self.batch.get(), position), test));
    }

    /// Something that bears on how to read the results; said once.
    pub fn notice(&self, notice: String) {
        let mut notices = self.notices.borrow_mut();
        if !notices.contains(&notice) {
            notices.push(notice);
        }
    }

    /// A file that the user asked for could not be written. The run goes on, but cannot pass.
    pub fn not_kept(&self, what: &str, error: FileError) {
        self.notice(format!("{what} was not kept: {error}."));
        self.unsaved.borrow_mut().get_or_insert(error);
    }

    /// Fails if [`Self::not_kept`] was called.
    pub fn check_kept(&self) -> Result<(), FileError> {
        self.unsaved.take().map_or(Ok(()), Err)
    }

    /// Runs independent tests, `--jobs` at a time.
    pub async fn side_by_side(&self, tests: impl IntoIterator<Item = impl Future<Output = ()>>) {
        stream::iter(tests).for_each_concurrent(self.options.jobs.max(1), |test| test).await;
    }

    /// What each server was seen to do.
    pub fn traffic(&self) -> Vec<Traffic> {
        self.traffic_by_server.borrow().iter().map(|traffic| traffic.borrow().clone()).collect()
    }

    pub(super) fn announce(&self, progress: Progress) {
        (self.listener)(progress);
    }

    pub(super) fn begin_batch(&self) {
        self.batch.update(|batch| batch + 1);
    }

    pub(super) fn take_results(&self) -> (Vec<EvalTest>, Vec<String>) {
        let mut results = self.results.take();
        results.sort_by_key(|(position, _)| *position);
        (results.into_iter().map(|(_, test)| test).collect(), self.notices.take())
    }
}
