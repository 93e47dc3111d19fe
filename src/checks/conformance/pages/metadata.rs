use std::sync::LazyLock;

use regex::Regex;

use super::prelude::*;
use crate::protocol::client::{META_CAPABILITIES, META_CLIENT, META_SERVER};
use crate::util::json::pointer;
use crate::util::text::pattern;

const KEY_FORMAT: &str = "meta-key-format";

pub static PAGE: Page =
    Page {
        paths: ("basic", "basic"),
        harm: "Without a handshake, a client relies on each message to carry its own context; it cannot work with a \
            server that keeps or omits it.",
        checks: &[
            Check::must("stateless", "A request is served with nothing before it.")
                .fix(
                    "Take the version and the capabilities from each request's `_meta`, never from an earlier \
                    request.",
                )
                .modern()
                .probes("A list as the first request of a connection.", probe!(|probe| stateless(probe).await)),
            Check::must(
                KEY_FORMAT,
                "A `_meta` key is an optional dotted prefix and a slash, then a name that starts and ends with a \
                 letter or digit.",
            )
            .fix("Name keys like `com.example/my-key`.")
            .since(Revision::Jun2025)
            .observes(meta_keys),
            Check::must("result-type", "Every result has a known `resultType`.")
                .fix("Add `\"resultType\": \"complete\"` to every final result.")
                .modern()
                .observes(|seen| {
                    let (exchange, result) = seen.result_of(&[])?;
                    let is_known = ["complete", "input_required", "task"].contains(&text(&result["resultType"]));
                    Some(
                        require(
                            is_known,
                            format!(
                                "the result of `{}` has {} as its `resultType`",
                                exchange.method(),
                                result["resultType"]
                            ),
                        )
                        .showing(exchange),
                    )
                }),
            Check::must("reserved-codes", "No error uses -32002, or a code from -32023 to -32099.")
                .fix("Use -32602 for a missing resource, and codes outside -32768 to -32000 for your own errors.")
                .modern()
                .observes(|seen| {
                    let exchange = seen.exchange()?;
                    let code = exchange.error_code()?;
                    Some(
                        require(
                            code != codes::RESOURCE_NOT_FOUND && !(-32099..=-32023).contains(&code),
                            format!("an error uses the reserved code {code}"),
                        )
                        .showing(exchange),
                    )
                }),
            Check::must("meta-required", "A request without the client's capabilities gets -32602, and HTTP 400.")
                .fix("Refuse a request whose `_meta` lacks a required field.")
                .modern()
                .probes(
                    "A request whose `_meta` has no capabilities.",
                    probe!(|probe| {
                        let exchange = probe.send(without_meta(probe, META_CAPABILITIES)).await?;
                        expect_code(&exchange, "a request without capabilities", codes::INVALID_PARAMS)?;
                        expect_status(&exchange, "a request without capabilities", probe.line.transport, 400)
                    }),
                ),
            Check::must("client-info-optional", "A request without `clientInfo` is served.")
                .fix("Treat `io.modelcontextprotocol/clientInfo` as optional.")
                .modern()
                .probes(
                    "A request whose `_meta` has no `clientInfo`.",
                    probe!(|probe| {
                        let exchange = probe.send(without_meta(probe, META_CLIENT)).await?;
                        expect_result(&exchange, "a request without `clientInfo`").map(drop)
                    }),
                ),
            Check::should(
                "server-info",
                "A result's `_meta` names the server. A server may be configured not to, so beyond \
                 `server/discover` it is a note.",
            )
            .fix("Add `io.modelcontextprotocol/serverInfo` to the `_meta` of every result.")
            .modern()
            .observes(|seen| {
                let (exchange, result) = seen.result_of(&[])?;
                let ceiling = if exchange.method() == "server/discover" { Severity::Warning } else { Severity::Note };
                Some(
                    require(
                        result["_meta"][META_SERVER].is_object(),
                        format!("the result of `{}` does not name the server", exchange.method()),
                    )
                    .showing(exchange)
                    .at_most(ceiling),
                )
            }),
            Check::must("no-server-requests", "The server sends no requests of its own.")
                .fix("Return an `input_required` result when you need something from the client.")
                .modern()
                .observes(|seen| match seen.request() {
                    Some(method) => Some(Err(fail(format!("the server sends the request `{}`", excerpt(method, 60)))
                        .showing_message(seen.message()?))),
                    None => seen.otherwise_passes(),
                }),
            Check::must(
                "missing-capability",
                "A -32021 lists the capabilities in `data.requiredCapabilities`, and has HTTP 400.",
            )
            .fix("Say in `data.requiredCapabilities` what the client must declare.")
            .modern()
            .probes(
                "Working calls that declare no client capability.",
                probe!(|probe| {
                    probe.exercise(|message| message["params"]["_meta"][META_CAPABILITIES] = json!({})).await?;
                    Err(skip("no call was refused for a missing capability"))
                }),
            )
            .observes(|seen| {
                let exchange =
                    seen.exchange().filter(|exchange| exchange.error_code() == Some(codes::MISSING_CAPABILITY))?;
                let is_listed = exchange.error()?["data"]["requiredCapabilities"].is_object();
                Some(
                    require(is_listed, "a -32021 has no `data.requiredCapabilities`")
                        .showing(exchange)
                        .and(expect_status(exchange, "a -32021", seen.line.transport, 400)),
                )
            }),
        ],
    };

fn without_meta(probe: &Probe, key: &str) -> crate::protocol::client::Request {
    probe.harmless().edited(|message| drop(pointer::remove(message, &pointer::child("/params/_meta", key))))
}

async fn stateless(probe: &mut Probe<'_>) -> Checked {
    let method = LISTS
        .iter()
        .find(|(capability, ..)| probe.line.declares(capability))
        .map_or("server/discover", |(_, method, _)| method);
    // The first request also waits for the launch.
    let first = probe.offer(probe.client().prepare(method, json!({})), probe.bench.connector.startup).await?;
    if first.result().is_some() {
        return Ok(());
    }
    probe.ask("server/discover", json!({})).await?;
    applies_if(probe.ask(method, json!({})).await?.result().is_some(), "the list fails whatever comes before it")?;
    Err(fail(format!("`{method}` is only served after `server/discover`")).showing(&first))
}

fn meta_keys(seen: &Seen) -> Option<Checked> {
    static KEY: LazyLock<Regex> = pattern!(
        r"^(([A-Za-z]([A-Za-z0-9-]*[A-Za-z0-9])?\.)*[A-Za-z]([A-Za-z0-9-]*[A-Za-z0-9])?/)?([A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?)?$"
    );
    let holder = seen.result_of(&[]).map(|(_, result)| result).or(seen.message().map(|message| &message["params"]))?;
    // A `_meta` inside a tool's data or schemas is not the protocol's.
    let listed = ["tools", "prompts", "resources", "resourceTemplates", "content", "contents"]
        .into_iter()
        .flat_map(|key| items(&holder[key]));
    let mut keys = std::iter::once(holder)
        .chain(listed)
        .filter_map(|holder| holder["_meta"].as_object())
        .flat_map(|meta| meta.keys())
        .peekable();
    keys.peek()?;
    let faults = keys
        .filter(|key| !KEY.is_match(key))
        .map(|key| format!("the `_meta` key \"{}\" breaks the grammar", excerpt(key, 80)));
    // The author's key comes before the SDK's.
    let first =
        faults.min_by_key(|message| crate::checks::sdk::behind(KEY_FORMAT, message, &Default::default()).is_some());
    Some(first.map_or(Ok(()), |message| Err(fail(message))))
}
