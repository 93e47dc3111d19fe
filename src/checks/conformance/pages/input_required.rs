use super::prelude::*;
use crate::protocol::client::META_CAPABILITIES;

pub static PAGE: Page = Page {
    paths: ("basic/patterns/mrtr", "basic/patterns/mrtr"),
    harm: "A client is asked for something that it cannot give, so the request never completes.",
    checks: &[
        Check::must(
            "input-required-method",
            "Only `tools/call`, `prompts/get` and `resources/read` get `input_required`.",
        )
        .fix("Answer every other method with a complete result.")
        .modern()
        .observes(|seen| {
            let (exchange, result) = seen.result_of(&[])?;
            let may_ask = ["tools/call", "prompts/get", "resources/read"].contains(&exchange.method());
            Some(
                require(
                    may_ask || result["resultType"] != "input_required",
                    format!("`{}` gets `input_required`", exchange.method()),
                )
                .showing(exchange),
            )
        }),
        Check::must(
            "input-required-shape",
            "An `input_required` result has requests or state, and asks only for what the client declared.",
        )
        .fix("Send `inputRequests` or `requestState`, and look at the request's capabilities first.")
        .modern()
        .observes(|seen| {
            let (exchange, result) =
                seen.result_of(&[]).filter(|(_, result)| result["resultType"] == "input_required")?;
            let declared = &exchange.request()["params"]["_meta"][META_CAPABILITIES];
            let mut methods =
                result["inputRequests"].as_object().into_iter().flatten().map(|(_, request)| text(&request["method"]));
            let undeclared = methods.find(|method| declared[method.split('/').next().unwrap_or_default()].is_null());
            let has_either = result["inputRequests"].is_object() || result["requestState"].is_string();
            let asks_fairly = undeclared.map_or(Ok(()), |method| {
                Err(fail(format!("the server asks for `{}`, which the client did not declare", excerpt(method, 60))))
            });
            Some(
                require(has_either, "an `input_required` result has neither `inputRequests` nor `requestState`")
                    .and(asks_fairly)
                    .showing(exchange),
            )
        }),
    ],
};
