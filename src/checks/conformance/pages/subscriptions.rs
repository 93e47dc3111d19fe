use std::pin::pin;

use super::prelude::*;
use crate::checks::conformance::probe::MOMENT;

const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
const META_SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
const LISTEN_ID: &str = "mcp-audit-listen";
/// A capability, and the filter that asks for its changes.
const KINDS: [(&str, &str); 3] =
    [("tools", "toolsListChanged"), ("prompts", "promptsListChanged"), ("resources", "resourcesListChanged")];

pub static PAGE: Page = Page {
    paths: ("basic/patterns/subscriptions", "basic/patterns/subscriptions"),
    harm: "A client cannot tell whether it is subscribed, or which subscription a change belongs to.",
    checks: &[
        Check::must("listen-ack", "A subscription's first message is its acknowledgement.")
            .fix("Send `notifications/subscriptions/acknowledged` before anything else.")
            .modern()
            .probes("`subscriptions/listen` for one kind of change.", probe!(|probe| listen(probe).await)),
        Check::must("listen-tag", "Each message of a subscription carries the id of its request.")
            .fix("Put the listen request's id in `_meta` under `io.modelcontextprotocol/subscriptionId`.")
            .modern()
            .observes(|seen| {
                let (id, message) =
                    (seen.line.listen_id.as_ref()?, seen.message().filter(|message| is_of_subscription(message))?);
                Some(
                    require(
                        message["params"]["_meta"][META_SUBSCRIPTION] == *id,
                        "a subscription's message does not carry its request's id",
                    )
                    .showing_message(message),
                )
            }),
        Check::must("listen-filter", "Only the kinds of change that were asked for are sent.")
            .fix("Send a change only to subscriptions that asked for its kind.")
            .modern()
            .observes(|seen| {
                let message = seen.message().filter(|message| is_of_subscription(message))?;
                let kind = if seen.line.listen_id.is_some() { wanted_kind(&seen.line.capabilities) } else { None };
                let wanted = kind.map(|(capability, _)| format!("notifications/{capability}/list_changed"));
                let is_wanted =
                    message["method"] == ACKNOWLEDGED || wanted.is_some_and(|wanted| message["method"] == wanted);
                Some(
                    require(
                        is_wanted,
                        format!(
                            "the server sends {}, which was not asked for",
                            excerpt(&message["method"].to_string(), 80)
                        ),
                    )
                    .showing_message(message),
                )
            }),
    ],
};

fn is_of_subscription(message: &Value) -> bool {
    let method = text(&message["method"]);
    method == ACKNOWLEDGED || method.ends_with("/list_changed") || method == "notifications/resources/updated"
}

fn wanted_kind(capabilities: &Value) -> Option<(&'static str, &'static str)> {
    KINDS.into_iter().find(|(capability, _)| capabilities[capability]["listChanged"] == true)
}

async fn listen(probe: &mut Probe<'_>) -> Checked {
    let (_, filter) = wanted_kind(&probe.line.capabilities).ok_or_else(|| skip("no change events are declared"))?;
    probe.line.listen_id = Some(LISTEN_ID.into());
    let request = probe
        .client()
        .prepare("subscriptions/listen", json!({"notifications": {filter: true}}))
        .edited(|message| message["id"] = LISTEN_ID.into());
    let ended = {
        let (client, mut quiet) = (probe.client(), 0);
        let mut listening = pin!(client.send(request, probe.bench.limit));
        // The request stays open; it is dropped a moment after something has come.
        loop {
            match tokio::time::timeout(MOMENT, &mut listening).await {
                Ok(exchange) => break Some(exchange),
                Err(_) => quiet += usize::from(client.has_messages()),
            }
            if quiet == 2 {
                break None;
            }
        }
    };
    if probe.line.transport == TransportKind::Stdio {
        probe.client().notify("notifications/cancelled", json!({"requestId": LISTEN_ID}), probe.bench.limit).await;
    }
    probe.client().insist_on_ids(true);
    probe.still_answers().await?;
    match (probe.messages.iter().find(|message| is_of_subscription(message)), ended) {
        (Some(first), _) => require(first["method"] == ACKNOWLEDGED, "a change is sent before the acknowledgement")
            .showing_message(first),
        (None, Some(exchange)) => {
            Err(fail(format!("change events are declared, but `subscriptions/listen` gets {}", got(&exchange)))
                .showing(&exchange))
        }
        (None, None) => Err(fail("`subscriptions/listen` is not acknowledged")),
    }
}
