//! Evals: every format is read into batches of tests, which run through one agent loop and our one client.

mod advisor;
pub mod agent;
mod command;
mod context;
mod discover;
pub mod formats;
pub mod model;
pub mod providers;
mod recording;
mod run;
mod server;
mod traffic;

use futures_util::future::LocalBoxFuture;

pub use context::{Context, Options};
pub use run::Evaluation;
pub use server::{Server, ServerSpec};
pub use traffic::Traffic;

use crate::report::EvalTest;

/// Tests that belong together: they share servers, or an order. Batches run one after another.
pub trait Batch {
    /// The tests, without their results. Nothing is launched or asked.
    fn planned(&self, context: &Context) -> Vec<EvalTest>;

    /// Gives each result to [`Context::record`] as it comes. The future may be dropped at any point, so whatever it
    /// starts is cleaned up on drop.
    fn run<'a>(&'a self, context: &'a Context) -> LocalBoxFuture<'a, ()>;
}
