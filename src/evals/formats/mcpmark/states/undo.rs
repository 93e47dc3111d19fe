//! Undoes a start state: at the end of its run, or when the run is dropped, as on Ctrl-C.

use std::cell::RefCell;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

/// How long a stopped run waits for each step.
const HURRIED: Duration = Duration::from_secs(15);

type Step = Box<dyn Fn() -> BoxFuture<'static, Result<(), String>> + Send>;

#[derive(Default)]
pub struct Undo {
    steps: RefCell<Vec<Step>>,
}

impl Undo {
    /// Steps run last to first. An interrupted one starts again on another runtime, so it opens its own connections
    /// and takes "already gone" for a success. Its error says what is left behind.
    pub fn add<F>(&self, step: impl Fn() -> F + Send + 'static)
    where
        F: Future<Output = Result<(), String>> + Send + 'static,
    {
        self.steps.borrow_mut().push(Box::new(move || step().boxed()));
    }

    /// Holds a value, such as a process, until the steps added after it have run.
    pub fn keep(&self, value: impl Send + 'static) {
        self.add(move || {
            let _held = &value;
            async { Ok(()) }
        });
    }

    /// Runs every step, and gives the errors.
    pub async fn finish(&self) -> Vec<String> {
        let mut errors = Vec::new();
        let last = || self.steps.borrow().last().map(|step| step());
        while let Some(step) = last() {
            errors.extend(step.await.err());
            self.steps.borrow_mut().pop();
        }
        errors
    }
}

impl Drop for Undo {
    fn drop(&mut self) {
        let steps = self.steps.take();
        if steps.is_empty() {
            return;
        }
        // A runtime's own thread may not block on a future.
        let hurry = move || {
            let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build() else { return };
            for step in steps.into_iter().rev() {
                runtime.block_on(async { tokio::time::timeout(HURRIED, step()).await.ok() });
            }
        };
        if let Ok(thread) = std::thread::Builder::new().spawn(hurry) {
            thread.join().ok();
        }
    }
}
