//! All the evals of one pass, from the files to the report's section.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::recording::Tapes;
use super::traffic::Traffic;
use super::{Batch, Context, Options, discover};
use crate::engine::progress::{Listener, Progress};
use crate::report::{EvalTest, Evals, TestStatus};
use crate::util::secrets::Secrets;
use crate::util::yaml::{Problem, ReadError};

pub struct Evaluation {
    pub context: Rc<Context>,
    batches: Vec<Box<dyn Batch>>,
}

impl Evaluation {
    /// Reads every file, and launches and asks nothing.
    pub fn load(
        mut options: Options,
        secrets: Secrets,
        listener: Listener,
        warnings: &mut Vec<Problem>,
    ) -> Result<Self, ReadError> {
        let tapes = Tapes::prepare(&mut options)?;
        let batches = discover::load(&options, warnings)?;
        let evaluation = Self { context: Rc::new(Context::new(options, tapes, secrets, listener)), batches };
        match evaluation.context.options.paths.first() {
            Some(path) if evaluation.planned().is_empty() => {
                let cause = "no tests found: evals are YAML files, `qa_pair` XML files or task folders";
                Err(Problem::new(path, None, cause).into())
            }
            _ => Ok(evaluation),
        }
    }

    pub fn planned(&self) -> Vec<EvalTest> {
        self.batches.iter().flat_map(|batch| batch.planned(&self.context)).collect()
    }

    pub async fn run(&self) {
        self.context.announce(Progress::Planned { steps: self.planned().len() });
        for batch in &self.batches {
            self.context.begin_batch();
            batch.run(&self.context).await;
        }
    }

    /// Saves the recording. Gives the section, unless there were no files, and the notices.
    pub fn finish(&self, is_dry_run: bool) -> (Option<Evals>, Vec<String>) {
        if !is_dry_run {
            self.context.save_recording();
        }
        let (mut tests, notices) = self.context.take_results();
        if is_dry_run {
            tests = self.planned().into_iter().map(|test| test.ended(TestStatus::Skipped, "a dry run")).collect();
        }
        let traffic_by_server = self.context.traffic_by_server.borrow();
        let (mut listed, mut used) = (BTreeSet::new(), BTreeSet::new());
        for traffic in traffic_by_server.iter() {
            let Traffic { tools, uses, .. } = &*traffic.borrow();
            listed.extend(tools.iter().map(|tool| tool.name.clone()));
            used.extend(uses.keys().cloned());
        }
        let section = Evals {
            success_rate: self.context.success_rate.get(),
            review: self.context.review.take(),
            tools_listed: listed.len(),
            unused_tools: listed.difference(&used).cloned().collect(),
            ..Evals::of(tests)
        };
        ((!self.batches.is_empty()).then_some(section), notices)
    }
}
