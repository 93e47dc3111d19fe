use super::prelude::*;
use crate::protocol::client::META_LOG_LEVEL;

const LOG: &str = "notifications/message";
const HIGHEST: &str = "emergency";

pub static PAGE: Page = Page {
    paths: ("server/utilities/logging", "server/utilities/logging"),
    harm: "A client gets log messages that it did not ask for and cannot turn off.",
    checks: &[
        Check::must("log-opt-in", "Logs are sent only for a request whose `_meta` names a log level.")
            .fix("Send `notifications/message` only for a request that has `io.modelcontextprotocol/logLevel`.")
            .modern()
            .observes(|seen| match seen.params_of(LOG) {
                Some(_) if !seen.line.asked_for_logs => Some(Err(fail(
                    "the server logs to a client that did not ask for logs",
                )
                .showing_message(seen.message()?))),
                _ => seen.result_of(&["tools/call"]).map(|_| Ok(())),
            }),
        Check::must("log-declared", "A server that sends log messages declares `logging`.")
            .fix("Declare `logging`, or log to stderr.")
            .probes("Working calls, with logs asked for.", probe!(|probe| provoke(probe).await))
            .observes(|seen| {
                seen.params_of(LOG)?;
                Some(
                    require(
                        seen.line.declares("logging"),
                        "the server sends log messages, but does not declare `logging`",
                    )
                    .showing_message(seen.message()?),
                )
            }),
        Check::should(
            "log-set-level",
            "`logging/setLevel` works if `logging` is declared, and nothing below the level is sent.",
        )
        .fix("Handle `logging/setLevel`, and drop messages below the level.")
        .legacy()
        .probes("`logging/setLevel` to the highest level, then working calls.", probe!(|probe| set_level(probe).await)),
        Check::should("log-level-invalid", "A log level that does not exist gets -32602.")
            .fix("Answer an unknown level with -32602.")
            .probes(
                "The log level `loud`.",
                probe!(|probe| {
                    probe.needs("logging")?;
                    let exchange = match probe.revision.is_modern() {
                        true => {
                            probe
                                .send(
                                    probe
                                        .harmless()
                                        .edited(|message| message["params"]["_meta"][META_LOG_LEVEL] = "loud".into()),
                                )
                                .await?
                        }
                        false => probe.ask("logging/setLevel", json!({"level": "loud"})).await?,
                    };
                    applies_if(
                        exchange.error_code() != Some(codes::METHOD_NOT_FOUND),
                        "`logging/setLevel` is not served",
                    )?;
                    expect_code(&exchange, "an unknown log level", codes::INVALID_PARAMS)
                }),
            ),
    ],
};

async fn provoke(probe: &mut Probe<'_>) -> Checked {
    if probe.revision.is_modern() {
        probe.line.asked_for_logs = true;
        probe.exercise(|message| message["params"]["_meta"][META_LOG_LEVEL] = "debug".into()).await?;
    }
    Err(skip("no log message was seen"))
}

async fn set_level(probe: &mut Probe<'_>) -> Checked {
    probe.needs("logging")?;
    expect_result(
        &*probe.ask("logging/setLevel", json!({"level": HIGHEST})).await?,
        "`logging` is declared, but `logging/setLevel`",
    )?;
    probe.messages.clear();
    // Without a call to make, the accepted level is all that can be judged.
    probe.exercise(|_| {}).await.ok();
    match probe.messages.iter().find(|message| message["method"] == LOG && message["params"]["level"] != HIGHEST) {
        Some(message) => {
            Err(fail(format!("a message below the level `{HIGHEST}` is still sent")).showing_message(message))
        }
        None => Ok(()),
    }
}
