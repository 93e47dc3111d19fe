//! Two calls that SDKs, not tools, are known to mishandle. Each is made once per server.

use std::time::Duration;

use serde_json::{Value, json};

use crate::catalog::{ItemKind, Role};
use crate::checks::rules;
use crate::engine::{Engine, Halt, Request, Step};
use crate::protocol::client::Outcome;
use crate::protocol::transport::Stop;
use crate::util::json;

/// Stands for the lone surrogate, which a Rust string cannot hold, until the request is bytes.
const MARKER: &str = "lone-surrogate";
const PATIENCE: Duration = Duration::from_millis(400);

pub async fn probe(engine: &mut Engine) -> Result<(), Halt> {
    if !engine.sanitiser.allows_costly || !engine.effort.wire_probes {
        return Ok(());
    }
    let runs = engine
        .tools
        .in_play
        .iter()
        .map(|id| &engine.tools[*id])
        .filter(|state| state.is_active() && state.is_unlimited() && state.tool.kind == ItemKind::Tool);
    let mut working: Vec<_> =
        runs.filter_map(|state| Some((state.tool.clone(), state.working_arguments()?.clone()))).collect();
    working.sort_by_key(|(tool, _)| !tool.reads_only());
    if let Some((tool, _)) = working.first().filter(|(tool, _)| tool.reads_only() || !engine.sanitiser.exposed) {
        let step = Step::new(tool, Some(json!([])));
        engine.call_live(&step, PATIENCE).await?;
        for candidate in engine.observer.take() {
            if [&rules::INTERNAL_ERROR, &rules::CRASH].contains(&candidate.rule) {
                engine.store.record(candidate, None, vec![step.clone()]);
            }
        }
    }
    let marked = working.into_iter().find_map(|(tool, base)| {
        let is_free_text = |(pointer, value): &(String, &Value)| value.is_string() && tool.role(pointer) == Role::Plain;
        let (pointer, _) = json::nodes(&base).into_iter().find(is_free_text)?;
        Some(Step::new(&tool, json::replaced(&base, &pointer, MARKER.into())))
    });
    match marked {
        Some(step) => send_lone_surrogate(engine, step).await,
        None => Ok(()),
    }
}

async fn send_lone_surrogate(engine: &mut Engine, step: Step) -> Result<(), Halt> {
    engine.resume().await?;
    let patience = PATIENCE.max(engine.budget.tally(&step.tool).slowest_success * 2);
    if !engine.budget.spend(&step.tool).await? || !engine.server.is_up() {
        return Ok(());
    }
    let spoil = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).replace(MARKER, "\\ud83d").into_bytes();
    let request = Request::Rewritten("tools/call", step.tool.request(step.arguments).1, spoil);
    let Some(exchange) = engine.server.session.send(request, patience).await else { return Ok(()) };
    // What the SDK logs about a frame that it cannot read is not the server's everyday behaviour.
    engine.server.session.discard_events();
    let (rule, what) = match exchange.outcome {
        Outcome::Timeout => (&rules::HANG, "is never answered"),
        Outcome::Closed(_) => {
            engine.close(Stop::Now).await;
            engine.observer.take();
            (&rules::CRASH, "ends the server")
        }
        _ => return Ok(()),
    };
    let message =
        format!("a string with a lone surrogate (\\ud83d, half an emoji) {what}; this is usually the SDK's doing");
    engine.store.record(
        rule.candidate("lone surrogate", message).note_if(true).with_reply(&exchange),
        None,
        Vec::new(),
    );
    Ok(())
}
