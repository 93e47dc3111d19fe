use std::time::Duration;

use reqwest::Method;
use reqwest::header::{HOST, HeaderValue, ORIGIN};

use super::lifecycle::NO_SUCH_VERSION;
use super::prelude::*;
use crate::checks::conformance::probe::MOMENT;
use crate::checks::conformance::web::{is_stream, media_type, read_events};
use crate::protocol::client::headers::{SESSION, VERSION};
use crate::protocol::transport::{Stop, StreamEvent};

const FOREIGN_HOST: &str = "mcp-audit.invalid";
const STREAM_LIMIT: Duration = Duration::from_millis(1500);

pub static PAGE: Page = Page {
    paths: ("basic/transports", "basic/transports/streamable-http"),
    harm: "Clients steer by statuses and headers: with the wrong ones they hang, fail to start a new session, or \
        let a web page reach the server.",
    checks: &[
        Check::must("sse-endpoint", "A GET yields an `endpoint` event.")
            .fix("Send `event: endpoint` with the URL to post to, first.")
            .on(&[TransportKind::Sse])
            .probes("A GET.", probe!(|probe| endpoint(probe).await)),
        Check::must(
            "http-origin",
            "A request from a foreign `Origin` is refused, from 2025-11-25 with 403. This is certain only on loopback.",
        )
        .fix("Refuse an `Origin` that is not on your list with 403; the SDKs have an option for it.")
        .on(&[TransportKind::Http, TransportKind::Sse])
        .probes(
            "A request with a foreign `Origin`, then with a foreign `Host` too.",
            probe!(|probe| origin(probe).await),
        ),
        Check::must("http-content-type", "A reply is `application/json` or `text/event-stream`.")
            .fix("Set `Content-Type`.")
            .streamable()
            .observes(|seen| {
                let exchange = seen
                    .exchange()
                    .filter(|exchange| exchange.status() == Some(200) && exchange.request().get("id").is_some())?;
                let kind = media_type(&exchange.http.as_ref()?.headers);
                Some(
                    require(
                        ["application/json", "text/event-stream"].contains(&kind.as_str()),
                        format!("a reply has the content type \"{}\"", excerpt(&kind, 60)),
                    )
                    .showing(exchange),
                )
            }),
        Check::must("http-notification", "A notification gets 202 with no body, or an error status.")
            .fix("Answer a notification with an empty 202.")
            .streamable()
            .observes(|seen| {
                let exchange = seen.exchange().filter(|exchange| exchange.method().starts_with("notifications/"))?;
                let (status, is_empty) =
                    (exchange.status()?, matches!(exchange.outcome, crate::protocol::client::Outcome::Sent));
                Some(
                    require(
                        status >= 400 || (status == 202 && is_empty),
                        format!("a notification gets HTTP {status}{}", if is_empty { "" } else { " with a body" }),
                    )
                    .showing(exchange),
                )
            }),
        Check::should("http-stream-ends", "A request's stream closes after its reply.")
            .fix("End the response once the reply is written.")
            .streamable()
            .probes(
                "A request whose stream is read to its end.",
                probe!(|probe| require(stream(probe).await?.1, "the stream stays open after the reply")),
            ),
        Check::must("http-get", "A GET gets 405, or a stream that carries no replies.")
            .fix("Answer GET with 405 if you have no stream to offer.")
            .legacy()
            .streamable()
            .probes("A GET in a session of its own.", probe!(|probe| get(probe).await)),
        Check::must("http-event-id", "Event ids are unique in the session.")
            .fix("Number events across all streams of the session, not for each stream.")
            .legacy()
            .streamable()
            .observes(|seen| {
                let Event::StreamId(id) = seen.event else { return None };
                // Without a session nothing ties two streams together.
                seen.line.has_session.then(|| {
                    require(
                        !seen.line.event_ids.contains(id),
                        format!("the event id \"{}\" is used twice", excerpt(id, 60)),
                    )
                })
            }),
        Check::should(
            "http-priming",
            "A stream starts with an event that has an id and no data. For a server that gives its events no ids it \
             is a note.",
        )
        .fix("Send an empty event with an id first, so that a client can resume.")
        .only(Revision::Nov2025)
        .streamable()
        .probes(
            "A request whose stream is read.",
            probe!(|probe| {
                let (events, _) = stream(probe).await?;
                let ceiling =
                    if events.iter().any(|event| event.id.is_some()) { Severity::Warning } else { Severity::Note };
                require(
                    events.first().is_some_and(|first| first.id.is_some() && !first.carries_message()),
                    "a stream does not start with a priming event",
                )
                .at_most(ceiling)
            }),
        ),
        Check::must("session-ascii", "A session id has only visible ASCII characters.")
            .fix("Use a UUID or a token in hex.")
            .legacy()
            .streamable()
            .probes(
                "`initialize`.",
                probe!(|probe| require(
                    session(probe.client())?.as_bytes().iter().all(u8::is_ascii_graphic),
                    "the session id has a character outside 0x21 to 0x7E"
                )),
            ),
        Check::should("session-unique", "Each session has its own id.")
            .fix("Draw a random id for each `initialize`.")
            .legacy()
            .streamable()
            .probes(
                "A second `initialize`.",
                probe!(|probe| {
                    let own = session(probe.client())?;
                    let other = probe.another().await?.client;
                    require(session(&other)? != own, "two sessions get the same id")?;
                    other.close(Stop::Now).await;
                    Ok(())
                }),
            ),
        Check::should("session-missing", "A request that is refused for lacking its session id gets 400.")
            .fix("Answer a request without `Mcp-Session-Id` with 400.")
            .legacy()
            .streamable()
            .probes(
                "A request without the session id.",
                probe!(|probe| {
                    session(probe.client())?;
                    let status = probe.post(probe.harmless().with_header(SESSION, None)).await?.status();
                    require(
                        status.is_success() || status == 400,
                        format!("a request without its session id gets HTTP {}, not 400", status.as_u16()),
                    )
                }),
            ),
        Check::must("session-ended", "A request in a session that has ended gets 404.")
            .fix("Answer an unknown session id with 404: that is what tells a client to start a new session.")
            .legacy()
            .streamable()
            .probes("A DELETE of a session of its own, then a request in it.", probe!(|probe| ended(probe).await)),
        Check::must("http-version-header", "An unknown `MCP-Protocol-Version` gets 400.")
            .fix("Check the header of each request against the versions that you speak.")
            .since(Revision::Jun2025)
            .legacy()
            .streamable()
            .probes(
                "A request with the version 1999-01-01 in its header.",
                probe!(|probe| {
                    let status =
                        probe.post(probe.harmless().with_header(VERSION, Some(NO_SUCH_VERSION))).await?.status();
                    require(
                        status == 400,
                        format!("an unknown version in the header gets HTTP {}, not 400", status.as_u16()),
                    )
                }),
            ),
    ],
};

fn session(client: &crate::protocol::client::Client) -> Result<HeaderValue, NotPassed> {
    client.session_headers().remove(SESSION).ok_or_else(|| skip("the server has no sessions"))
}

async fn stream(probe: &mut Probe<'_>) -> Result<(Vec<StreamEvent>, bool), NotPassed> {
    let response = probe.post(probe.harmless()).await?;
    applies_if(is_stream(response.headers()), "replies come as JSON")?;
    let (events, has_ended) = read_events(response, STREAM_LIMIT).await;
    applies_if(events.iter().any(StreamEvent::carries_message), "no reply came on the stream")
        .map(|()| (events, has_ended))
}

async fn endpoint(probe: &mut Probe<'_>) -> Checked {
    // The stream never ends, so the whole limit is spent only on a server that has been silent once.
    for limit in [MOMENT * 2, probe.bench.limit] {
        let response = probe.http(Method::GET, Default::default(), None).await?;
        applies_if(response.status().is_success(), "a second stream is refused")?;
        if read_events(response, limit).await.0.iter().any(|event| event.name == "endpoint") {
            return Ok(());
        }
    }
    Err(fail("a second client's stream gets no `endpoint` event"))
}

async fn origin(probe: &mut Probe<'_>) -> Checked {
    let status_with = async |names: &[reqwest::header::HeaderName]| {
        let mut request = probe.harmless();
        for name in names {
            request = request.with_header(
                name.as_str(),
                Some(&if name == ORIGIN { format!("http://{FOREIGN_HOST}") } else { FOREIGN_HOST.to_owned() }),
            );
        }
        let response = if probe.line.transport == TransportKind::Sse {
            probe.http(Method::GET, request.headers, None).await
        } else {
            probe.post(request).await
        };
        response.map(|response| response.status())
    };
    let status = status_with(&[ORIGIN]).await?;
    if !status.is_success() {
        let is_right = status == 403 || probe.revision < Revision::Nov2025;
        return require(is_right, format!("a foreign `Origin` gets HTTP {}, not 403", status.as_u16()))
            .at_most(Severity::Warning);
    }
    applies_if(probe.endpoint()?.is_loopback(), "a public server may mean to serve every origin")?;
    // A rebinding attack comes with the attacker's name in `Host` too.
    require(
        !status_with(&[ORIGIN, HOST]).await?.is_success(),
        "a foreign `Origin` is served, so any web page can reach the server by DNS rebinding",
    )?;
    Err(fail("a foreign `Origin` is served; only the check of `Host` stops DNS rebinding").at_most(Severity::Note))
}

async fn get(probe: &mut Probe<'_>) -> Checked {
    // A session may have only one such stream, and the probe's own has it open.
    let client = probe.bench.launcher(probe.revision).await.map_err(|error| skip(error.to_string()))?;
    client.offer(probe.revision.date(), probe.bench.limit).await;
    client.notify("notifications/initialized", json!({}), probe.bench.limit).await;
    let checked = match probe.http(Method::GET, client.session_headers(), None).await {
        Ok(response) if response.status().is_success() && is_stream(response.headers()) => {
            client.control(probe.bench.limit).await;
            let (events, _) = read_events(response, MOMENT).await;
            let is_reply = |event: &StreamEvent| {
                serde_json::from_slice::<Value>(&event.data)
                    .is_ok_and(|message| message.get("result").is_some() || message.get("error").is_some())
            };
            require(!events.iter().any(is_reply), "the GET stream carries a reply")
        }
        Ok(response) => require(
            response.status() == 405,
            format!("a GET gets HTTP {} with no stream, not 405", response.status().as_u16()),
        ),
        Err(outcome) => Err(outcome),
    };
    client.close(Stop::Now).await;
    checked
}

async fn ended(probe: &mut Probe<'_>) -> Checked {
    session(probe.client())?;
    let other = probe.another().await?.client;
    // A server that gives every client one id would end the probe's session too.
    applies_if(session(&other)? != session(probe.client())?, "sessions cannot be told apart")?;
    applies_if(
        probe.http(Method::DELETE, other.session_headers(), None).await?.status().is_success(),
        "the server does not let clients end sessions",
    )?;
    let status = probe.post(other.prepare("ping", json!({}))).await?.status();
    require(status == 404, format!("a request in an ended session gets HTTP {}, not 404", status.as_u16()))
}
