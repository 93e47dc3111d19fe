use futures_util::future::join_all;

use super::prelude::*;
use crate::protocol::client::Outcome;

pub static PAGE: Page = Page {
    paths: ("basic", "basic"),
    harm: "Clients match and parse messages by these rules, and drop or misroute what breaks them.",
    checks: &[
        Check::must(
            "rpc-envelope",
            "Every reply says `\"jsonrpc\": \"2.0\"`, has a result or an error but not both, and an error has an \
             integer code.",
        )
        .fix("Build every reply in one place, with `jsonrpc`, `id`, and either `result` or `error`.")
        .observes(|seen| {
            let exchange = seen.exchange().filter(|exchange| {
                exchange.status().is_none_or(|status| status < 400) || exchange.error_code().is_some()
            })?;
            Some(shape::envelope(exchange.reply()?).map_err(fail).showing(exchange))
        })
        .overlaps(&["malformed-response"]),
        Check::must("rpc-id-echo", "A reply carries its request's id unchanged.")
            .fix("Copy the id as it came, without converting it, and test for its presence, not its truth.")
            .probes(
                "Requests whose ids are a string, a string of digits, 0 and a negative number.",
                probe!(|probe| ids_echo(probe).await),
            ),
        Check::must("rpc-one-reply", "Each request gets exactly one reply, also when several are pipelined.")
            .fix("Split what you read into lines before parsing, and reply once on every path.")
            .probes("Eight requests at once.", probe!(|probe| pipeline(probe).await))
            .observes(|seen| match seen.event {
                Event::Unmatched { reply, is_repeat: true } => {
                    Some(Err(fail("a request is answered twice").showing_message(reply)))
                }
                _ => None,
            }),
        Check::must("rpc-notification-silent", "A notification gets no reply.")
            .fix("Reply only to messages that have an id.")
            .probes(
                "An unknown notification, then requests that must be answered.",
                probe!(|probe| silent(probe, "notifications/mcp-audit-unknown", json!({})).await),
            ),
        Check::must("rpc-unknown-method", "An unknown method gets an error, which should be -32601.")
            .fix("Answer every method that you do not handle with -32601.")
            .probes(
                "A request for a method that does not exist.",
                probe!(|probe| {
                    let exchange = probe.ask(UNKNOWN, json!({})).await?;
                    let ceiling = if exchange.result().is_some() { Severity::Error } else { Severity::Warning };
                    expect_code(&exchange, "an unknown method", codes::METHOD_NOT_FOUND).at_most(ceiling)
                }),
            ),
        Check::should(
            "rpc-malformed",
            "Text that is not JSON, or a message with no method, gets -32700, -32600 or silence, and the server \
             stays up.",
        )
        .fix("Catch parse errors for each message, and go on with the next.")
        .probes("A line that is not JSON, and a message with no method.", probe!(|probe| malformed(probe).await))
        .rough(),
        Check::must(
            "rpc-batch",
            "Both requests of a batch are answered. The next revision dropped batches, so this is never more than a \
             warning.",
        )
        .fix("Accept a list of messages, or do not offer 2025-03-26.")
        .only(Revision::Mar2025)
        .warns_at_most()
        .probes("Two pings in one list.", probe!(|probe| batch(probe).await.at_most(Severity::Warning))),
        Check::must(
            "message-schema",
            "Every result, notification and request has the shape that its revision gives it.",
        )
        .fix("Send the required fields, in their types; leave an optional field out in place of sending null.")
        .observes(|seen| match (seen.result_of(&[]), seen.message()) {
            (Some((exchange, result)), _) => {
                Some(shape::result(seen.line.revision, exchange.method(), result).map_err(fail).showing(exchange))
            }
            (_, Some(message)) => {
                // A request to the client often passes on the fuzzer's own odd values.
                let ceiling = if seen.request().is_some() { Severity::Warning } else { Severity::Error };
                Some(
                    shape::server_message(seen.line.revision, message)
                        .map_err(fail)
                        .showing_message(message)
                        .at_most(ceiling),
                )
            }
            _ => None,
        })
        .overlaps(&["malformed-response"]),
    ],
};

async fn ids_echo(probe: &mut Probe<'_>) -> Checked {
    for id in [json!("mcp-audit-id"), json!("900007"), json!(0), json!(-7)] {
        let request = probe.harmless().edited(|message| message["id"] = id.clone());
        let exchange = probe
            .send(request)
            .await
            .map_err(|outcome| outcome.amend(|failure| failure.message += &format!(" when its id is {id}")))?;
        let echoed = exchange.reply().map(|reply| &reply["id"]);
        let back = echoed.map_or_else(|| got(&exchange), Value::to_string);
        require(echoed == Some(&id), format!("the id {id} comes back as {back}")).showing(&exchange)?;
    }
    Ok(())
}

async fn pipeline(probe: &mut Probe<'_>) -> Checked {
    const REQUESTS: usize = 8;
    let (client, limit) = (probe.client(), probe.bench.limit);
    let exchanges = join_all((0..REQUESTS).map(|_| client.send(probe.harmless(), limit))).await;
    for exchange in &exchanges {
        probe.survived(exchange).await?;
    }
    probe.still_answers().await?;
    let lost = exchanges.iter().filter(|exchange| matches!(exchange.outcome, Outcome::Timeout)).count();
    require(lost == 0, format!("{lost} of {REQUESTS} pipelined requests get no reply"))
}

/// Two round trips leave time for a reply that is out of order.
pub async fn silent(probe: &mut Probe<'_>, method: &str, params: Value) -> Checked {
    probe.client().insist_on_ids(true);
    let exchange = probe.client().notify(method, params, probe.bench.limit).await;
    probe.survived(&exchange).await?;
    probe.still_answers().await.showing(&exchange)?;
    probe.still_answers().await?;
    // Over HTTP a refusal may carry an error, and that is no reply.
    let is_refused = exchange.status().is_some_and(|status| status >= 400);
    let reply = if is_refused { None } else { exchange.reply() };
    let reply = reply.or(probe.unmatched.first());
    reply
        .map_or(Ok(()), |reply| Err(fail(format!("`{method}` gets a reply")).showing(&exchange).showing_message(reply)))
}

async fn malformed(probe: &mut Probe<'_>) -> Checked {
    probe.needs_leave_to_damage()?;
    for frame in ["this is not JSON", r#"{"jsonrpc":"2.0","id":"no-method"}"#] {
        let exchange = super::wire::endure(probe, frame.into()).await?;
        let replies = exchange.reply().into_iter().chain(&probe.unmatched);
        let is_fitting = |reply: &&Value| {
            [codes::PARSE_ERROR, codes::INVALID_REQUEST].iter().any(|code| reply["error"]["code"] == *code)
        };
        if let Some(reply) = replies.clone().find(|reply| !is_fitting(reply)) {
            let ceiling = if reply.get("error").is_some() { Severity::Note } else { Severity::Warning };
            return Err(fail("a malformed message gets neither -32700 nor -32600")
                .showing(&exchange)
                .showing_message(reply)
                .at_most(ceiling));
        }
    }
    Ok(())
}

async fn batch(probe: &mut Probe<'_>) -> Checked {
    let ping = |id: &str| json!({"jsonrpc": "2.0", "id": id, "method": "ping"});
    let request = probe.harmless().edited(|message| *message = json!([ping("first"), ping("second")]));
    probe.client().insist_on_ids(true);
    let exchange = probe.offer(request, probe.bench.limit).await?;
    probe.still_answers().await.showing(&exchange)?;
    probe.wait_for_replies().await;
    let answered =
        exchange.reply().into_iter().chain(&probe.unmatched).filter(|reply| reply.get("result").is_some()).count();
    require(answered == 2, format!("{answered} of the 2 requests in a batch get a result")).showing(&exchange)
}
