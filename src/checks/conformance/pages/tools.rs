use std::collections::BTreeSet;

use super::prelude::*;
use crate::catalog;
use crate::protocol::transport::Stop;

pub static PAGE: Page = Page {
    paths: ("server/tools", "server/tools"),
    harm: "An agent sees other tools than the server has, or cannot tell what became of its call.",
    checks: &[
        Check::must("capability-served", "The list method of each declared capability works.")
            .fix("Serve the list, even if it is empty, or do not declare the capability.")
            .probes("The lists of the declared tools, prompts and resources.", probe!(|probe| served(probe).await)),
        Check::must("capability-declared", "A list that is not declared has no items.")
            .fix("Declare the capability: clients do not ask for what is not declared.")
            .probes("The lists that are not declared.", probe!(|probe| declared(probe).await)),
        Check::must("list-stable", "Every connection is given the same tools.")
            .fix("Do not let the list depend on the connection.")
            .modern()
            .probes(
                "`tools/list` on two connections, and on more if they differ.",
                probe!(|probe| stable(probe).await),
            ),
        Check::should("tool-order", "Tools are listed in the same order each time.")
            .fix("Sort the tools, or keep them in a list: a changing order defeats prompt caches.")
            .modern()
            .probes(
                "`tools/list` three times.",
                probe!(|probe| {
                    probe.needs("tools")?;
                    let first = names(&probe.list("tools/list", "tools").await);
                    for _ in 0..2 {
                        let again = names(&probe.list_again("tools/list", "tools").await);
                        require(
                            again == first || as_set(&again) != as_set(&first),
                            "the same tools come in another order",
                        )?;
                    }
                    Ok(())
                }),
            ),
        Check::should("tool-unknown", "A call of an unknown tool gets a protocol error.")
            .fix("Answer an unknown tool with -32602, not with a result.")
            .probes(
                "A call of a tool that does not exist.",
                probe!(|probe| {
                    probe.needs("tools")?;
                    let exchange = probe.ask("tools/call", json!({"name": UNKNOWN, "arguments": {}})).await?;
                    require(exchange.result().is_none(), format!("an unknown tool gets {}", got(&exchange)))
                        .showing(&exchange)
                }),
            ),
        Check::should("tool-call-malformed", "A call without a name gets a protocol error, ideally -32602 or -32600.")
            .fix("Validate the params of `tools/call` before you look for the tool.")
            .probes(
                "`tools/call` with no `name`.",
                probe!(|probe| {
                    probe.needs("tools")?;
                    let exchange = probe.ask("tools/call", json!({"arguments": {}})).await?;
                    let is_ideal =
                        matches!(exchange.error_code(), Some(codes::INVALID_PARAMS | codes::INVALID_REQUEST))
                            || exchange.status() == Some(400);
                    let ceiling = if exchange.result().is_some() { Severity::Warning } else { Severity::Note };
                    require(is_ideal, format!("a call without a name gets {}, not -32602", got(&exchange)))
                        .showing(&exchange)
                        .at_most(ceiling)
                }),
            ),
        Check::must(
            "tool-input-validated",
            "Input is validated. Nothing says that this must equal `inputSchema`, so it is never more than a warning.",
        )
        .fix("Validate arguments against the schema that you publish.")
        .warns_at_most()
        .follows(&["accepts-invalid"]),
        Check::should(
            "tool-error-channel",
            "A failure inside a tool is a result with `isError`. From 2025-11-25, -32602 for bad arguments is a note.",
        )
        .fix("Return failures as results with `isError: true`, so that the model sees them.")
        .follows(&["missing-is-error", "internal-error"])
        .observes(|seen| {
            let exchange = seen.exchange().filter(|exchange| {
                exchange.method() == "tools/call" && exchange.error_code() == Some(codes::INVALID_PARAMS)
            })?;
            let params = &exchange.request()["params"];
            let is_about_arguments = params["arguments"].is_object()
                && params["name"].is_string()
                && params["name"] != UNKNOWN
                && !exchange.describe().contains("tools/call result");
            (is_about_arguments && seen.line.revision >= Revision::Nov2025).then(|| {
                Err(fail("bad arguments get -32602, which many clients hide from the model; `isError` is preferred")
                    .showing(exchange)
                    .at_most(Severity::Note))
            })
        }),
        Check::must(
            "tool-structured",
            "A success of a tool with an `outputSchema` has `structuredContent` that conforms.",
        )
        .fix("Return `structuredContent` that fits the schema on every successful path.")
        .since(Revision::Jun2025)
        .follows(&["output-schema"]),
        Check::should("tool-structured-text", "A result with `structuredContent` has a text block too.")
            .fix("Add the same JSON as text, for clients that do not read `structuredContent`.")
            .since(Revision::Jun2025)
            .observes(|seen| {
                let (exchange, result) = seen
                    .result_of(&["tools/call"])
                    .filter(|(_, result)| result.get("structuredContent").is_some() && result["isError"] != true)?;
                let has_text = items(&result["content"]).iter().any(|block| block["type"] == "text");
                // An SDK turns each item of a list into a block, so an empty list has none; an image is content enough.
                let is_slight = !items(&result["content"]).is_empty()
                    || crate::util::json::nodes(&result["structuredContent"])
                        .iter()
                        .all(|(_, value)| value.is_array() || value.is_null());
                Some(require(has_text || is_slight, "a result has `structuredContent` and no text").showing(exchange))
            }),
        Check::must(
            "content-block",
            "Each content block has a type that the revision defines, Base64 that decodes, and a MIME type where \
             one is due.",
        )
        .fix("Send only the block types of the revision in use, each with its required fields.")
        .observes(|seen| {
            let (exchange, result) =
                seen.result_of(&["tools/call", "prompts/get"]).filter(|(exchange, _)| !shape::is_interim(exchange))?;
            Some(shape::content_blocks(seen.line.revision, exchange.method(), result).map_err(fail).showing(exchange))
        })
        .overlaps(&["malformed-response"]),
        Check::should("embedded-capability", "A server that embeds resources in results declares `resources`.")
            .fix("Declare and serve `resources`, or return the data as text.")
            .since(Revision::Jun2025)
            .observes(|seen| {
                let (exchange, _) = seen
                    .result_of(&["tools/call"])
                    .filter(|(_, result)| items(&result["content"]).iter().any(|block| block["type"] == "resource"))?;
                Some(
                    require(
                        seen.line.declares("resources"),
                        "a result embeds a resource, but `resources` is not declared",
                    )
                    .showing(exchange),
                )
            }),
    ],
};

fn names(tools: &[Value]) -> Vec<String> {
    tools.iter().map(|tool| text(&tool["name"]).to_owned()).collect()
}

fn as_set(names: &[String]) -> BTreeSet<&String> {
    names.iter().collect()
}

async fn served(probe: &mut Probe<'_>) -> Checked {
    let declared: Vec<_> = LISTS.into_iter().filter(|(capability, ..)| probe.line.declares(capability)).collect();
    applies_if(!declared.is_empty(), "no list is declared")?;
    for (capability, method, _) in declared {
        let exchange = probe.ask(method, json!({})).await?;
        // A list that the server knows and cannot fill may only lack a credential or the network.
        let ceiling =
            if exchange.error_code() == Some(codes::METHOD_NOT_FOUND) { Severity::Error } else { Severity::Warning };
        expect_result(&exchange, &format!("`{capability}` is declared, but `{method}`")).map(drop).at_most(ceiling)?;
    }
    Ok(())
}

async fn declared(probe: &mut Probe<'_>) -> Checked {
    for (capability, method, key) in LISTS {
        if !probe.line.declares(capability) {
            let exchange = probe.offer(probe.client().prepare(method, json!({})), probe.bench.limit / 3).await?;
            let is_empty = exchange.result().is_none_or(|result| items(&result[key]).is_empty());
            require(is_empty, format!("`{method}` has items, but `{capability}` is not declared"))
                .showing(&exchange)?;
        }
    }
    Ok(())
}

async fn stable(probe: &mut Probe<'_>) -> Checked {
    probe.needs("tools")?;
    let here = names(&probe.list("tools/list", "tools").await);
    if as_set(&here) == as_set(&names(&probe.bench.definitions)) {
        return Ok(());
    }
    // The list may have changed for everyone since the audit began.
    for _ in 0..2 {
        let other = probe.another().await?.client;
        let there = names(&catalog::list(&other, "tools/list", "tools", probe.bench.connector.startup).await.items);
        other.close(Stop::Now).await;
        if as_set(&there) != as_set(&here) {
            return Err(fail("two connections are given different tools"));
        }
    }
    Ok(())
}
