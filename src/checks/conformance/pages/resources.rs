use std::sync::LazyLock;

use regex::Regex;

use super::prelude::*;
use crate::protocol::client::Exchange;
use crate::util::text::pattern;

const READS: usize = 3;

pub static PAGE: Page = Page {
    paths: ("server/resources", "server/resources"),
    harm: "A client cannot attach the resource, or cannot tell a missing one from a broken server.",
    checks: &[
        Check::must("resource-uri", "A resource's URI follows RFC 3986, and a template RFC 6570.")
            .fix("Give each URI a scheme, and percent-encode spaces and other characters that a URI cannot hold.")
            .probes("`resources/list` and `resources/templates/list`.", probe!(|probe| uris(probe).await)),
        Check::must("resource-contents", "What a read returns has a `uri`, and text or a Base64 blob.")
            .fix("Return `contents` as a list of `{uri, text}` or `{uri, blob}`.")
            .probes("Reads of listed resources.", probe!(|probe| read_listed(probe).await))
            .observes(|seen| {
                let (exchange, result) =
                    seen.result_of(&["resources/read"]).filter(|(exchange, _)| !shape::is_interim(exchange))?;
                Some(
                    shape::content_blocks(seen.line.revision, "resources/read", result).map_err(fail).showing(exchange),
                )
            })
            .overlaps(&["malformed-response"]),
        Check::should("resource-missing-legacy", "A missing resource gets -32002; -32602 is a note.")
            .fix("Answer a read of an unknown URI with -32002.")
            .legacy()
            .probes(
                "A read of a URI that does not exist.",
                probe!(|probe| {
                    let exchange = read_missing(probe).await?;
                    let ceiling = if exchange.error_code() == Some(codes::INVALID_PARAMS) {
                        Severity::Note
                    } else {
                        Severity::Warning
                    };
                    expect_code(&exchange, "a missing resource", codes::RESOURCE_NOT_FOUND).at_most(ceiling)
                }),
            ),
        Check::must("resource-missing", "A missing resource gets -32602, never empty `contents`.")
            .fix("Answer a read of an unknown URI with -32602.")
            .modern()
            .probes(
                "A read of a URI that does not exist.",
                probe!(|probe| expect_code(&*read_missing(probe).await?, "a missing resource", codes::INVALID_PARAMS)),
            ),
        Check::should("resource-subscribe", "`resources/subscribe` works if it is declared.")
            .fix("Handle `resources/subscribe`, or do not declare `subscribe`.")
            .legacy()
            .probes(
                "A subscription to a listed resource, and its end.",
                probe!(|probe| {
                    probe.needs("resources/subscribe")?;
                    let listed = probe.list("resources/list", "resources").await;
                    let params = json!({"uri": listed.first().ok_or_else(|| skip("no resource is listed"))?["uri"]});
                    let exchange = probe.ask("resources/subscribe", params.clone()).await?;
                    expect_result(&exchange, "`resources/subscribe`")?;
                    probe.ask("resources/unsubscribe", params).await.map(drop)
                }),
            ),
    ],
};

async fn uris(probe: &mut Probe<'_>) -> Checked {
    static URI: LazyLock<Regex> =
        pattern!(r"^[A-Za-z][A-Za-z0-9+.-]*:([A-Za-z0-9._~:/?#\[\]@!$&'()*+,;=-]|%[0-9A-Fa-f]{2})*$");
    static TEMPLATE: LazyLock<Regex> =
        pattern!(r#"^([^\x00-\x20"<>\\^`{|}]|\{[+#./;?&]?[\w.%]+(:\d{1,4}|\*)?(,[\w.%]+(:\d{1,4}|\*)?)*\})+$"#);
    probe.needs("resources")?;
    let (resources, templates) = (
        probe.list("resources/list", "resources").await,
        probe.list("resources/templates/list", "resourceTemplates").await,
    );
    applies_if(!resources.is_empty() || !templates.is_empty(), "no resource is listed")?;
    for (listed, key, grammar, standard) in
        [(resources, "uri", &URI, "RFC 3986"), (templates, "uriTemplate", &TEMPLATE, "RFC 6570")]
    {
        if let Some(bad) = listed.iter().filter_map(|item| item[key].as_str()).find(|uri| !grammar.is_match(uri)) {
            return Err(fail(format!("\"{}\" breaks {standard}", excerpt(bad, 120))));
        }
    }
    Ok(())
}

async fn read_listed(probe: &mut Probe<'_>) -> Checked {
    probe.needs("resources")?;
    for resource in
        probe.list("resources/list", "resources").await.iter().take(if probe.is_scored() { READS } else { 1 })
    {
        probe
            .offer(probe.client().prepare("resources/read", json!({"uri": resource["uri"]})), probe.bench.limit)
            .await?;
    }
    Err(skip("no resource could be read"))
}

/// A scheme of our own, which no template of the server's can match.
async fn read_missing(probe: &mut Probe<'_>) -> Result<std::sync::Arc<Exchange>, NotPassed> {
    probe.needs("resources")?;
    let exchange = probe.ask("resources/read", json!({"uri": format!("mcp-audit://{UNKNOWN}")})).await?;
    let is_served = exchange.error_code() != Some(codes::METHOD_NOT_FOUND)
        || !probe.list("resources/list", "resources").await.is_empty();
    applies_if(is_served, "the server has no resources to read").map(|()| exchange)
}
