//! The async runtime that a command or a library call runs on.

use super::error::CliError;

pub fn block_on<T>(work: impl Future<Output = Result<T, CliError>>) -> Result<T, CliError> {
    // One thread: a call waits for its reply, and waking another core costs more than the work.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // A blocked read of stdin or a name lookup must not hold up the exit.
    runtime.shutdown_background();
    result
}
