use super::prelude::*;

const CACHEABLE: [&str; 6] =
    ["server/discover", "tools/list", "prompts/list", "resources/list", "resources/templates/list", "resources/read"];

pub static PAGE: Page = Page {
    paths: ("server/utilities/caching", "server/utilities/caching"),
    harm: "A client cannot tell how long it may keep a result, or whom it may share it with.",
    checks: &[
        Check::must("cache-hints", "Discovery, lists and reads have a `ttlMs` of 0 or more and a `cacheScope`.")
            .fix("Add `ttlMs` and `cacheScope`; 0 and `private` are always safe.")
            .modern()
            .observes(|seen| {
                let (exchange, result) =
                    seen.result_of(&CACHEABLE).filter(|(exchange, _)| !shape::is_interim(exchange))?;
                let has_hints = result["ttlMs"].as_f64().is_some_and(|ttl| ttl >= 0.0)
                    && ["public", "private"].contains(&text(&result["cacheScope"]));
                Some(
                    require(
                        has_hints,
                        format!("the result of `{}` lacks a valid `ttlMs` or `cacheScope`", exchange.method()),
                    )
                    .showing(exchange),
                )
            }),
        Check::must("cache-scope-pages", "All pages of a list have the same `cacheScope`.")
            .fix("Choose the scope for the list, not for the page.")
            .modern()
            .probes(
                "The first two pages of a list.",
                probe!(|probe| {
                    let (method, _, cursor) = super::pagination::paged(probe).await?;
                    let (first, second) = (probe.ask(method, json!({})).await?, probe.ask(method, cursor).await?);
                    let (one, other) =
                        first.result().zip(second.result()).ok_or_else(|| skip("the second page could not be read"))?;
                    require(
                        one["cacheScope"] == other["cacheScope"],
                        format!("the pages of `{method}` differ in `cacheScope`"),
                    )
                    .showing(&second)
                }),
            ),
    ],
};
