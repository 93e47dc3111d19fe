use super::prelude::*;
use crate::protocol::transport::Stop;

pub const NO_SUCH_VERSION: &str = "1999-01-01";

pub static PAGE: Page = Page {
    paths: ("basic/lifecycle", "basic/versioning"),
    harm: "A client decides what it may use, and whether to stay connected, from the opening.",
    checks: &[
        Check::must(
            "init-result",
            "The result of `initialize` has a version, capabilities, and `serverInfo` with a name and a version.",
        )
        .fix("Return `protocolVersion`, `capabilities` and `serverInfo`.")
        .legacy()
        .observes(|seen| {
            let (exchange, result) = seen.result_of(&["initialize"])?;
            let strings = ["/protocolVersion", "/serverInfo/name", "/serverInfo/version"]
                .into_iter()
                .find(|field| !result.pointer(field).is_some_and(Value::is_string));
            let missing = strings.or((!result["capabilities"].is_object()).then_some("/capabilities"));
            Some(missing.map_or(Ok(()), |field| {
                Err(fail(format!("the result of `initialize` lacks `{}`", field[1..].replace('/', ".")))
                    .showing(exchange))
            }))
        }),
        Check::must(
            "init-version",
            "A version that the server does not speak is not echoed, and the one that it answers with is.",
        )
        .fix("Echo the offered version only if you speak it; otherwise answer with your newest.")
        .legacy()
        .probes(
            "`initialize` with 1999-01-01, then with the version in its answer.",
            probe!(|probe| version(probe).await),
        ),
        Check::should("init-quiet", "Before `notifications/initialized` the server sends no request but `ping`.")
            .fix("Wait for `notifications/initialized` before you ask the client anything.")
            .legacy()
            .probes(
                "`initialize`, and a pause before `notifications/initialized`.",
                probe!(|probe| match probe
                    .early
                    .iter()
                    .find(|message| !message["id"].is_null() && message["method"] != "ping")
                {
                    Some(request) => Err(fail(format!(
                        "{} is sent before the client is ready",
                        excerpt(&request["method"].to_string(), 60)
                    ))
                    .showing_message(request)),
                    None => Ok(()),
                }),
            ),
        Check::must(
            "negotiated-only",
            "The server asks for roots, sampling or elicitation only if the client declared them. Before 2025-06-18 \
             this is a SHOULD.",
        )
        .fix("Look at the client's capabilities before you send it a request.")
        .legacy()
        .probes("Working calls from a client that declares nothing.", probe!(|probe| probe.exercise(|_| {}).await))
        .observes(|seen| {
            let method = seen.request().filter(|method| {
                seen.line.is_bare && ["roots/list", "sampling/createMessage", "elicitation/create"].contains(method)
            })?;
            let ceiling = if seen.line.revision < Revision::Jun2025 { Severity::Warning } else { Severity::Error };
            Some(Err(fail(format!("the server sends `{method}`, which the client did not declare"))
                .showing_message(seen.message()?)
                .at_most(ceiling)))
        }),
        Check::must("ping", "`ping` gets an empty result.").fix("Answer `ping` with `{}`.").legacy().probes(
            "`ping`.",
            probe!(|probe| {
                let exchange = probe.ask("ping", json!({})).await?;
                let is_empty = expect_result(&exchange, "`ping`")?
                    .as_object()
                    .is_some_and(|result| result.keys().all(|key| key == "_meta" || key == "resultType"));
                require(is_empty, "the result of `ping` is not empty").showing(&exchange)
            }),
        ),
    ],
};

/// The reply to an `initialize` that offers this version on a connection of its own.
pub async fn offer(
    probe: &mut Probe<'_>,
    version: &str,
) -> Result<std::sync::Arc<crate::protocol::client::Exchange>, NotPassed> {
    let client = probe.bench.launcher(Revision::NEWEST_LEGACY).await.map_err(|error| skip(error.to_string()))?;
    let exchange = client.offer(version, probe.bench.connector.startup).await;
    client.close(Stop::Now).await;
    applies_if(exchange.reply().is_some(), "a second connection got no reply").map(|()| exchange)
}

async fn version(probe: &mut Probe<'_>) -> Checked {
    applies_if(probe.is_scored(), "tried on the scored revision only")?;
    let exchange = offer(probe, NO_SUCH_VERSION).await?;
    // The specification's own example answers with an error.
    let Some(answer) = exchange.result().map(|result| text(&result["protocolVersion"])) else { return Ok(()) };
    require(answer != NO_SUCH_VERSION, format!("the server claims to speak {NO_SUCH_VERSION}")).showing(&exchange)?;
    if answer == probe.revision.date() {
        return Ok(());
    }
    let again = offer(probe, answer).await?;
    let is_echoed = again.result().is_some_and(|result| result["protocolVersion"] == answer);
    require(is_echoed, format!("the server offers {}, and then does not accept it", excerpt(answer, 40)))
        .showing(&again)
}
