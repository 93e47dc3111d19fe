use super::prelude::*;
use crate::protocol::transport::{NonProtocolKind, ServerExit, Stop};

pub static PAGE: Page = Page {
    paths: ("basic/transports", "basic/transports/stdio"),
    harm: "Clients cannot read what the server writes, or are left with a process that outlives them.",
    checks: &[
        Check::must("stdout-pure", "Each line on stdout, from launch to exit, is one message.")
            .fix("Write everything else to stderr.")
            .on(&[TransportKind::Stdio])
            .observes(|seen| match seen.event {
                Event::NonProtocolOutput(output) if output.kind != NonProtocolKind::InvalidUtf8 => {
                    Some(Err(fail("stdout has text that is no message").amend(|failure| {
                        failure.evidence.stdout = Some(crate::engine::observer::quote_output(output))
                    })))
                }
                _ => seen.otherwise_passes(),
            })
            .overlaps(&["stdout-corruption"]),
        Check::must("utf8", "Messages are UTF-8.")
            .fix("Encode as UTF-8, whatever the locale.")
            .since(Revision::Mar2025)
            .observes(|seen| match seen.event {
                Event::NonProtocolOutput(output) if output.kind == NonProtocolKind::InvalidUtf8 => {
                    Some(Err(fail("a message is not UTF-8")
                        .amend(|failure| failure.evidence.reply = Some(crate::engine::observer::quote_output(output)))))
                }
                _ => seen.otherwise_passes(),
            })
            .overlaps(&["stdout-corruption"]),
        Check::should(
            "exit-on-eof",
            "The server exits when its stdin closes. Only 2026-07-28 says so, but orphans hurt the users of every \
             revision.",
        )
        .fix("Exit at the end of stdin, and stop your timers and listeners.")
        .on(&[TransportKind::Stdio])
        .probes(
            "The end of stdin. The server has 3 s; on Linux up to 12, for time in which it waits for a busy processor.",
            probe!(|probe| {
                probe.still_answers().await?;
                probe.close(Stop::Patiently).await;
                require(
                    probe.client().exit().is_none_or(|exit| exit.how != ServerExit::KILLED),
                    "the server is still running 3 s after its stdin closed",
                )
            }),
        )
        .rough(),
    ],
};
