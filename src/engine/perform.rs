//! Makes calls that were stored or that the user chose, once and as they are.

use super::budget::Halt;
use super::calls::Engine;
use super::candidate::Candidate;
use super::confirm;
use super::observer::Observed;
use super::step::{MissingCapture, Step, resolve};
use crate::protocol::transport::Stop;

#[derive(Debug, thiserror::Error)]
pub enum PerformError {
    #[error(transparent)]
    Halt(#[from] Halt),
    #[error(transparent)]
    Capture(#[from] MissingCapture),
}

/// Makes stored calls in order, filling in their captures. Returns them as they were made.
pub async fn all(engine: &mut Engine, stored: &[Step]) -> Result<Vec<Step>, PerformError> {
    let mut made = Vec::new();
    for step in stored {
        let step = resolved(step, &made)?;
        engine.call_live(&step, engine.limits.timeout).await?;
        made.push(step);
    }
    Ok(made)
}

/// Makes one more stored call and ends the server. Returns its verdict, and what the rules raise from the call on.
pub async fn last(
    engine: &mut Engine,
    stored: &Step,
    made: &[Step],
) -> Result<(Option<Observed>, Vec<Candidate>), PerformError> {
    engine.observer.take();
    let observed = engine.call_live(&resolved(stored, made)?, engine.limits.timeout).await?;
    if engine.server.is_up() {
        engine.server.linger(confirm::LONG_LINGER).await;
        engine.control().await;
    }
    engine.close(Stop::Gently).await;
    Ok((observed, engine.observer.take()))
}

fn resolved(stored: &Step, made: &[Step]) -> Result<Step, MissingCapture> {
    let arguments = stored.arguments.as_ref().map(|arguments| resolve(&stored.tool, arguments, made));
    Ok(Step::new(&stored.tool, arguments.transpose()?))
}
