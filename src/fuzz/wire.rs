//! Two calls that SDKs, not tools, are known to mishandle. Each is made once per server.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Fuzzer, Halt, Step};
use crate::catalog::{ItemKind, Role};
use crate::checks::rules;
use crate::protocol::client::Outcome;
use crate::protocol::transport::Stop;
use crate::util::json;

/// Stands for the lone surrogate, which a Rust string cannot hold, until the request is bytes.
const MARKER: &str = "lone-surrogate";
const PATIENCE: Duration = Duration::from_millis(400);

impl Fuzzer {
    pub(super) async fn probe_wire(&mut self) -> Result<(), Halt> {
        if !self.harness.sanitiser.allows_costly
            || self.cases.is_some()
            || std::mem::replace(&mut self.has_probed_wire, true)
        {
            return Ok(());
        }
        let runs = self
            .in_play
            .iter()
            .map(|index| &self.runs[*index])
            .filter(|run| run.is_active() && run.is_unlimited() && run.tool.item_kind == ItemKind::Tool);
        let mut working: Vec<_> =
            runs.filter_map(|run| Some((run.tool.clone(), run.working_arguments()?.clone()))).collect();
        working.sort_by_key(|(tool, _)| !tool.reads_only());
        if let Some((tool, _)) =
            working.first().filter(|(tool, _)| tool.reads_only() || !self.harness.sanitiser.exposed)
        {
            let step = Step::new(tool, Some(json!([])));
            self.harness.call_live(&step, PATIENCE).await?;
            for suspect in self
                .harness
                .take_suspects()
                .into_iter()
                .filter(|suspect| [&rules::INTERNAL_ERROR, &rules::CRASH].contains(&suspect.candidate.rule))
            {
                self.store.record(suspect.candidate, None, vec![step.clone()]);
            }
        }
        let marked = working.into_iter().find_map(|(tool, base)| {
            let is_free_text =
                |(pointer, value): &(String, &Value)| value.is_string() && tool.role(pointer) == Role::Plain;
            let (pointer, _) = json::nodes(&base).into_iter().find(is_free_text)?;
            Some(Step::new(&tool, json::replaced(&base, &pointer, MARKER.into())))
        });
        match marked {
            Some(step) => self.send_lone_surrogate(step).await,
            None => Ok(()),
        }
    }

    async fn send_lone_surrogate(&mut self, step: Step) -> Result<(), Halt> {
        self.harness.resume().await?;
        let patience = PATIENCE.max(self.harness.tally(&step.tool).slowest_success * 2);
        let (true, Some(client)) = (self.harness.budget.spend(&step.tool).await?, self.harness.client()) else {
            return Ok(());
        };
        let request = client.prepare("tools/call", step.tool.request(step.arguments).1);
        let request =
            request.rewritten(|bytes| String::from_utf8_lossy(&bytes).replace(MARKER, "\\ud83d").into_bytes());
        let exchange = client.send(request, patience).await;
        // What the SDK logs about a frame that it cannot read is not the server's everyday behaviour.
        client.take_events();
        let (rule, what) = match exchange.outcome {
            Outcome::Timeout => (&rules::HANG, "is never answered"),
            Outcome::Closed(_) => {
                self.harness.close(Stop::Now).await;
                self.harness.take_suspects();
                (&rules::CRASH, "ends the server")
            }
            _ => return Ok(()),
        };
        let message =
            format!("a string with a lone surrogate (\\ud83d, half an emoji) {what}; this is usually the SDK's doing");
        self.store.record(
            rule.suspect("lone surrogate", message).note_if(true).with_reply(&exchange),
            None,
            Vec::new(),
        );
        Ok(())
    }
}
