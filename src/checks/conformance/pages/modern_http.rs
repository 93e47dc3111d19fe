use reqwest::Method;

use super::prelude::*;
use crate::checks::conformance::web::is_stream;
use crate::protocol::client::Request;
use crate::protocol::client::headers::{METHOD, NAME, SESSION, in_base64};

pub static PAGE: Page = Page {
    paths: ("basic/transports", "basic/transports/streamable-http"),
    harm: "Gateways route and authorise by headers, so a server that does not hold them to the body can be told one \
        thing and do another.",
    checks: &[
        Check::must("http-unknown-method", "An unknown method gets 404 with -32601.")
            .fix("Send -32601 with the status 404.")
            .modern()
            .streamable()
            .probes(
                "A request for a method that does not exist.",
                probe!(|probe| {
                    let exchange = probe.ask(UNKNOWN, json!({})).await?;
                    expect_status(&exchange, "an unknown method", TransportKind::Http, 404).and(expect_code(
                        &exchange,
                        "an unknown method",
                        codes::METHOD_NOT_FOUND,
                    ))
                }),
            ),
        Check::must(
            "http-header-mismatch",
            "A standard header that is absent or differs from the body gets 400 with -32020.",
        )
        .fix("Compare `Mcp-Method`, `Mcp-Name` and `MCP-Protocol-Version` with the body.")
        .modern()
        .streamable()
        .probes("Requests with `Mcp-Method` or `Mcp-Name` wrong or absent.", probe!(|probe| mismatch(probe).await)),
        Check::must(
            "http-header-decoding",
            "A name in Base64 is decoded before it is compared. Our header names are in lower case, which must not \
             matter.",
        )
        .fix("Decode `=?base64?…?=` before you compare a header with the body.")
        .modern()
        .streamable()
        .probes(
            "A call whose `Mcp-Name` is in Base64.",
            probe!(|probe| {
                let exchange = probe.send(unknown_call(probe)?.with_header(NAME, Some(&in_base64(UNKNOWN)))).await?;
                require(
                    exchange.error_code() != Some(codes::HEADER_MISMATCH),
                    "an `Mcp-Name` in Base64 is taken for a mismatch",
                )
                .showing(&exchange)
            }),
        ),
        Check::must(
            "http-param-header",
            "An `Mcp-Param-*` header that is absent or differs from its argument gets 400 with -32020.",
        )
        .fix("Compare each `x-mcp-header` argument with its header.")
        .modern()
        .streamable()
        .probes("A working call with that header wrong, and absent.", probe!(|probe| parameter(probe).await)),
        Check::should(
            "http-modern-only",
            "A server that speaks only modern revisions answers GET and DELETE with 405, and gives out no session id.",
        )
        .fix("Answer GET and DELETE with 405, and ignore `Mcp-Session-Id`.")
        .modern()
        .streamable()
        .probes("A GET, a DELETE, and a request with a session id.", probe!(|probe| modern_only(probe).await)),
        Check::should("http-no-buffering", "A stream has `X-Accel-Buffering: no`.")
            .fix("Add the header, so that proxies pass events on at once.")
            .modern()
            .streamable()
            .observes(|seen| {
                let headers = &seen.exchange()?.http.as_ref().filter(|head| is_stream(&head.headers))?.headers;
                Some(require(
                    headers.get("x-accel-buffering").is_some_and(|value| value == "no"),
                    "a stream has no `X-Accel-Buffering: no`",
                ))
            }),
    ],
};

/// A call that names something, and that can do nothing if the server fails to refuse it.
fn unknown_call(probe: &Probe) -> Result<Request, NotPassed> {
    probe.needs("tools").map(|()| probe.client().prepare("tools/call", json!({"name": UNKNOWN, "arguments": {}})))
}

async fn refused(probe: &mut Probe<'_>, request: Request, header: &str, value: Option<&str>) -> Checked {
    let what = format!("a request whose `{header}` is {}", if value.is_some() { "wrong" } else { "absent" });
    let exchange = probe.send(request.with_header(header, value)).await?;
    expect_code(&exchange, &what, codes::HEADER_MISMATCH).and(expect_status(&exchange, &what, TransportKind::Http, 400))
}

async fn mismatch(probe: &mut Probe<'_>) -> Checked {
    for value in [Some("tools/list"), None] {
        refused(probe, probe.harmless(), METHOD, value).await?;
        if let Ok(call) = unknown_call(probe) {
            refused(probe, call, NAME, value).await?;
        }
    }
    Ok(())
}

async fn parameter(probe: &mut Probe<'_>) -> Checked {
    let prepare = |probe: &Probe, params: &Value| probe.client().prepare("tools/call", params.clone());
    let calls = probe.bench.working.iter().map(|(tool, arguments)| tool.request(Some(arguments.clone())).1);
    let mirrored = calls
        .filter_map(|params| {
            Some((
                prepare(probe, &params).headers.keys().find(|name| name.as_str().starts_with("mcp-param-"))?.clone(),
                params,
            ))
        })
        .next();
    let (header, params) = mirrored.ok_or_else(|| skip("no working read-only call has an `x-mcp-header` argument"))?;
    for value in [Some(UNKNOWN), None] {
        refused(probe, prepare(probe, &params), header.as_str(), value).await?;
    }
    Ok(())
}

async fn modern_only(probe: &mut Probe<'_>) -> Checked {
    applies_if(!probe.bench.speaks_legacy, "the server speaks a legacy revision too")?;
    let is_modern_only = super::lifecycle::offer(probe, Revision::NEWEST_LEGACY.date()).await?.result().is_none();
    applies_if(is_modern_only, "the server speaks a legacy revision too")?;
    for method in [Method::GET, Method::DELETE] {
        let status = probe.http(method.clone(), probe.client().session_headers(), None).await?.status();
        require(status == 405, format!("a {method} gets HTTP {}, not 405", status.as_u16()))?;
    }
    let response = probe.post(probe.harmless().with_header(SESSION, Some(UNKNOWN))).await?;
    require(!response.headers().contains_key(SESSION), "a response carries a session id")
}
