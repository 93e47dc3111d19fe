use super::prelude::*;

const PROGRESS: &str = "notifications/progress";

pub static PAGE: Page = Page {
    paths: ("basic/utilities/progress", "basic/patterns/progress"),
    harm: "A client shows wrong progress, or logs an error for each notification that it cannot place.",
    checks: &[
        Check::must("progress-token", "Progress names the token of a request that is still open.")
            .fix("Use the request's `_meta.progressToken`, and stop before you reply.")
            .observes(|seen| {
                let (Event::Message { message, open }, Some(params)) = (seen.event, seen.params_of(PROGRESS)) else {
                    return None;
                };
                // Each call's token is its id. Over HTTP another stream may overtake the reply or fall behind it.
                let token = &params["progressToken"];
                let ceiling = if seen.line.transport == TransportKind::Http && token.is_u64() {
                    Severity::Warning
                } else {
                    Severity::Error
                };
                Some(
                    require(
                        open.contains(token),
                        format!(
                            "progress names the token {}, which no open request has",
                            excerpt(&token.to_string(), 60)
                        ),
                    )
                    .showing_message(message)
                    .at_most(ceiling),
                )
            }),
        Check::must("progress-increases", "Each progress value is higher than the one before.")
            .fix("Send a notification only when the value has risen.")
            .observes(|seen| {
                let params = seen.params_of(PROGRESS)?;
                let (earlier, now) =
                    (seen.line.progress.get(&params["progressToken"].to_string())?, params["progress"].as_f64()?);
                Some(
                    require(now > *earlier, format!("progress goes from {earlier} to {now}"))
                        .showing_message(seen.message()?),
                )
            }),
    ],
};
