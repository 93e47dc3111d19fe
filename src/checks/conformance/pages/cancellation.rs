use super::prelude::*;

const CANCELLED: &str = "notifications/cancelled";

pub static PAGE: Page = Page {
    paths: ("basic/utilities/cancellation", "basic/patterns/cancellation"),
    harm: "Cancelling races with replies, so a user who presses stop at the wrong moment breaks the connection.",
    checks: &[
        Check::should("cancel-unknown", "A cancellation of an unknown request is ignored.")
            .fix("Ignore a cancellation whose request you do not have.")
            .probes(
                "`notifications/cancelled` for an id that was never used.",
                probe!(|probe| {
                    applies_if(
                        !probe.revision.is_modern() || probe.line.transport == TransportKind::Stdio,
                        "over HTTP, closing the stream cancels",
                    )?;
                    super::basic::silent(probe, CANCELLED, json!({"requestId": UNKNOWN})).await
                }),
            ),
        Check::must("cancel-by-server", "The server cancels nothing but a `subscriptions/listen`.")
            .fix("Answer a request that you give up on with an error.")
            .modern()
            .observes(|seen| match seen.params_of(CANCELLED) {
                Some(params) => Some(
                    require(
                        seen.line.listen_id.as_ref() == Some(&params["requestId"]),
                        "the server cancels a request that is no subscription",
                    )
                    .showing_message(seen.message()?),
                ),
                None => seen.otherwise_passes(),
            }),
    ],
};
