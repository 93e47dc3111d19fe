//! What a real pipe or network does to messages. Any refusal is fine; dying, wedging or garbling later replies is not.

use std::sync::Arc;
use std::time::Duration;

use arbitrary::Unstructured;

use super::prelude::*;
use crate::checks::conformance::probe::MOMENT;
use crate::protocol::client::Exchange;
use crate::util::text::stable_hash;

const DAMAGED_FRAMES: usize = 24;
const CANCELLED_CALLS: usize = 4;
const STAYS_UP: &str = "Catch errors for each message, and go on with the next.";

pub static PAGE: Page = Page {
    paths: ("basic/transports", "basic/transports"),
    harm: "One odd message, or a user who presses stop, takes every tool away.",
    checks: &[
        Check::should("wire-damaged", "The server outlives damaged and truncated frames.")
            .fix(STAYS_UP)
            .probes(
                "Harmless requests that are cut short, or have bytes changed, dropped or repeated.",
                probe!(|probe| damaged(probe).await),
            )
            .rough(),
        Check::should("wire-line-endings", "The server outlives CRLF, a byte-order mark and a blank line.")
            .fix(STAYS_UP)
            .probes(
                "A request that ends in CRLF, one that starts with a byte-order mark, and a blank line.",
                probe!(|probe| {
                    probe.needs_leave_to_damage()?;
                    for (before, after) in [("", "\r"), ("\u{feff}", "")] {
                        endure(
                            probe,
                            [
                                before.as_bytes(),
                                &plain(probe, json!(format!("line{}", before.len()))),
                                after.as_bytes(),
                            ]
                            .concat(),
                        )
                        .await?;
                    }
                    endure(probe, Vec::new()).await.map(drop)
                }),
            )
            .rough(),
        Check::should("wire-split", "A message that arrives in two reads, cut inside a character, is read whole.")
            .fix("Collect bytes up to the newline, and decode them then.")
            .on(&[TransportKind::Stdio])
            .probes(
                "A request in two writes, cut inside a multi-byte character of its id.",
                probe!(|probe| split(probe).await),
            )
            .rough(),
        Check::should("wire-odd-ids", "The server outlives ids that are null, fractional, huge, long or not scalars.")
            .fix(STAYS_UP)
            .probes(
                "Harmless requests with such ids.",
                probe!(|probe| {
                    probe.needs_leave_to_damage()?;
                    for id in [
                        Value::Null,
                        json!(1.5),
                        json!(u64::MAX),
                        json!(1e30),
                        json!(""),
                        json!("i".repeat(5000)),
                        json!(true),
                        json!({}),
                        json!([]),
                    ] {
                        endure(probe, plain(probe, id)).await?;
                    }
                    Ok(())
                }),
            )
            .rough(),
        Check::should("wire-cancel", "The server outlives the cancellation of a request in flight.")
            .fix("Catch the cancellation in the request's own task, and do not reply twice.")
            .probes("Working calls, each cancelled at once.", probe!(|probe| cancel(probe).await))
            .rough(),
        Check::should(
            "wire-vanish",
            "The server outlives a client that drops its connection in the middle of a request.",
        )
        .fix("Handle errors on the request's and the response's streams.")
        .on(&[TransportKind::Http, TransportKind::Sse])
        .probes("Half a request, and a whole one, on connections that then close.", probe!(|probe| vanish(probe).await))
        .rough(),
    ],
};

fn plain(probe: &Probe, id: Value) -> Vec<u8> {
    probe.harmless().edited(|message| message["id"] = id).payload.bytes()
}

/// Sends bytes that need no reply, and then a request that does.
pub async fn endure(probe: &mut Probe<'_>, bytes: Vec<u8>) -> Result<Arc<Exchange>, NotPassed> {
    probe.client().insist_on_ids(true);
    let mut request = probe.harmless().rewritten(|_| bytes);
    request.id = None;
    let exchange = probe.offer(request, probe.bench.limit / 3).await?;
    probe.still_answers().await.showing(&exchange).map(|()| exchange)
}

async fn damaged(probe: &mut Probe<'_>) -> Checked {
    probe.needs_leave_to_damage()?;
    for round in 0..DAMAGED_FRAMES {
        let entropy: Vec<u8> = ["a", "b"]
            .iter()
            .flat_map(|part| stable_hash(&[&probe.bench.seed.to_string(), &round.to_string(), part]).to_le_bytes())
            .collect();
        let whole = plain(probe, format!("damaged-{round}").into());
        let mut frame = damage(whole, round, &mut Unstructured::new(&entropy)).unwrap_or_default();
        frame.retain(|byte| *byte != b'\n');
        endure(probe, frame).await?;
    }
    Ok(())
}

/// The kind of damage goes by turn, so that every seed tries every kind.
fn damage(mut frame: Vec<u8>, round: usize, source: &mut Unstructured) -> arbitrary::Result<Vec<u8>> {
    let at = source.choose_index(frame.len())?;
    let end = frame.len().min(at + source.int_in_range(1..=8)?);
    match round % 6 {
        0 => frame.truncate(at.max(1)),
        1 => frame[at] = source.int_in_range(0..=127)?,
        2 => drop(frame.drain(at..end)),
        3 => frame.extend_from_within(..end),
        4 => frame[at] = source.int_in_range(0x80..=0xff)?,
        _ => frame = ["null", "[]", "7", "{}"][round / 6 % 4].into(),
    }
    Ok(frame)
}

async fn split(probe: &mut Probe<'_>) -> Checked {
    const ID: &str = "split-日本";
    let request = probe.harmless().edited(|message| message["id"] = ID.into());
    let bytes = request.payload.bytes();
    let cut = bytes.iter().position(|byte| !byte.is_ascii()).unwrap_or_default() + 1;
    probe.client().write(bytes[..cut].to_vec());
    tokio::time::sleep(MOMENT).await;
    let exchange = probe.send(request.rewritten(|bytes| bytes[cut..].to_vec())).await?;
    require(
        exchange.reply().is_some_and(|reply| reply["id"] == ID),
        "a message that is cut inside a character is garbled",
    )
    .showing(&exchange)
}

async fn cancel(probe: &mut Probe<'_>) -> Checked {
    probe.needs_leave_to_damage()?;
    probe.client().insist_on_ids(true);
    let mut requests: Vec<_> = probe
        .bench
        .working
        .iter()
        .rev()
        .take(CANCELLED_CALLS)
        .map(|(tool, arguments)| tool.request(Some(arguments.clone())))
        .collect();
    requests.push((probe.revision.control_method(), json!({})));
    for (method, params) in requests {
        let request = probe.client().prepare(method, params);
        let id = request.id.clone();
        let exchange = probe.offer(request, Duration::ZERO).await?;
        // Sent even if the reply came first: to the server that is a cancellation that crossed its reply, and
        // without it a quick server would pass untried. Over modern HTTP, giving up on the request is the cancellation.
        if !(probe.revision.is_modern() && probe.line.transport == TransportKind::Http) {
            probe
                .client()
                .notify("notifications/cancelled", json!({"requestId": id, "reason": "an audit"}), probe.bench.limit)
                .await;
        }
        probe.still_answers().await.showing(&exchange)?;
    }
    probe.wait_for_replies().await;
    probe.still_answers().await
}

async fn vanish(probe: &mut Probe<'_>) -> Checked {
    use tokio::io::AsyncWriteExt;
    probe.needs_leave_to_damage()?;
    let url = probe.endpoint()?.url.clone();
    applies_if(url.scheme() == "http", "it needs a connection without TLS")?;
    let request = probe.harmless();
    let (body, address) = (request.payload.bytes(), &url[url::Position::BeforeHost..url::Position::AfterPort]);
    let headers = probe
        .endpoint()?
        .headers
        .iter()
        .chain(&request.headers)
        .map(|(name, value)| format!("{name}: {}\r\n", String::from_utf8_lossy(value.as_bytes())));
    let head = format!(
        "POST {} HTTP/1.1\r\nhost: {address}\r\ncontent-type: application/json\r\naccept: application/json, \
         text/event-stream\r\ncontent-length: {}\r\n{}\r\n",
        &url[url::Position::BeforePath..url::Position::AfterQuery],
        body.len(),
        headers.collect::<String>()
    );
    let addresses = url.socket_addrs(|| None).map_err(|error| skip(error.to_string()))?;
    for sent in [body.len() / 2, body.len()] {
        let mut socket =
            tokio::net::TcpStream::connect(&addresses[..]).await.map_err(|error| skip(error.to_string()))?;
        socket.write_all(&[head.as_bytes(), &body[..sent]].concat()).await.map_err(|error| skip(error.to_string()))?;
        if sent < body.len() {
            tokio::time::sleep(MOMENT).await;
        }
        drop(socket);
        probe.wait_for_replies().await;
        probe.still_answers().await?;
    }
    Ok(())
}
