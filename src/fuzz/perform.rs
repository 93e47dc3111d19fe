//! Makes calls that were stored or that the user chose, once and as they are.

use super::harness::Harness;
use super::step::{MissingCapture, resolve};
use super::{Halt, Step};
use crate::checks::rules::{Candidate, Observed};
use crate::protocol::transport::Stop;

#[derive(Debug, thiserror::Error)]
pub enum PerformError {
    #[error(transparent)]
    Halt(#[from] Halt),
    #[error(transparent)]
    Capture(#[from] MissingCapture),
}

impl Harness {
    /// Makes stored calls in order, filling in their captures. Returns them as they were made.
    pub async fn perform(&mut self, stored: &[Step]) -> Result<Vec<Step>, PerformError> {
        let mut made = Vec::new();
        for step in stored {
            let step = resolved(step, &made)?;
            self.call_live(&step, self.limits.timeout).await?;
            made.push(step);
        }
        Ok(made)
    }

    /// Makes one more stored call and ends the server. Returns its verdict, and what the rules suspect from the call on.
    pub async fn perform_last(
        &mut self,
        stored: &Step,
        made: &[Step],
    ) -> Result<(Option<Observed>, Vec<Candidate>), PerformError> {
        self.take_suspects();
        let observed = self.call_live(&resolved(stored, made)?, self.limits.timeout).await?;
        if self.client().is_some() {
            self.linger(super::confirm::LONG_LINGER).await;
            self.control().await;
        }
        self.close(Stop::Gently).await;
        Ok((observed, self.take_suspects().into_iter().map(|suspect| suspect.candidate).collect()))
    }
}

fn resolved(stored: &Step, made: &[Step]) -> Result<Step, MissingCapture> {
    let arguments = stored.arguments.as_ref().map(|arguments| resolve(&stored.tool, arguments, made));
    Ok(Step::new(&stored.tool, arguments.transpose()?))
}
