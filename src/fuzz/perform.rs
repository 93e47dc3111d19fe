//! Makes calls that the user chose, once and as they are.

use std::time::Duration;

use super::{Fuzzer, Halt, Step};
use crate::rules::Observed;
use crate::transport::Stop;

/// How long a crash or noise that follows the reply is waited for.
const LINGER: Duration = Duration::from_millis(300);

impl Fuzzer {
    /// Plays the script and ends the server. Records what the last call shows, and returns its verdict.
    pub async fn perform(&mut self, script: &[Step]) -> Result<Option<Observed>, Halt> {
        let Some((last, before)) = script.split_last() else { return Ok(None) };
        let (at_launch, limit) = (self.harness.take_suspects(), self.harness.limits.timeout);
        for step in before {
            self.call(step, limit).await?;
        }
        self.harness.take_suspects();
        let observed = self.call(last, limit).await?;
        if self.harness.client().is_some() {
            tokio::time::sleep(LINGER).await;
            self.harness.control().await;
        }
        self.harness.close(Stop::Gently).await;
        for suspect in self.harness.take_suspects() {
            self.ledger.record(suspect.suspicion, Some(last.tool.clone()), script.to_vec());
        }
        at_launch.into_iter().for_each(|suspect| self.ledger.record(suspect.suspicion, None, Vec::new()));
        Ok(observed)
    }
}
