use super::lifecycle::{NO_SUCH_VERSION, offer};
use super::prelude::*;
use crate::protocol::client::{META_VERSION, headers};

pub static PAGE: Page = Page {
    paths: ("basic/lifecycle", "basic/versioning"),
    harm: "A client cannot find a revision that both sides speak, or tell its user why not.",
    checks: &[
        Check::must("discover", "`server/discover` gives `supportedVersions` and `capabilities`.")
            .fix("Implement `server/discover`.")
            .modern()
            .probes(
                "`server/discover`.",
                probe!(|probe| {
                    let exchange = probe.ask("server/discover", json!({})).await?;
                    let result = expect_result(&exchange, "`server/discover`")?;
                    let names_revision =
                        items(&result["supportedVersions"]).iter().any(|version| version == probe.revision.date());
                    require(names_revision, "`supportedVersions` does not list the revision in use")
                        .showing(&exchange)?;
                    require(result["capabilities"].is_object(), "`server/discover` gives no `capabilities`")
                        .showing(&exchange)
                }),
            ),
        Check::must(
            "version-unsupported",
            "An unknown version gets -32022 with `supported` and `requested`, and HTTP 400.",
        )
        .fix("Check the version of each request, and list yours in the error's `data`.")
        .modern()
        .probes(
            "A request for version 1999-01-01, in the body and in the header.",
            probe!(|probe| unsupported(probe).await),
        ),
        Check::should(
            "init-names-versions",
            "A server that speaks only modern revisions names them when it refuses `initialize`.",
        )
        .fix("Put the versions that you speak in the error, since a legacy client can only show it.")
        .modern()
        .probes(
            "A legacy `initialize`.",
            probe!(|probe| {
                applies_if(!probe.bench.speaks_legacy, "the server speaks a legacy revision too")?;
                let exchange = offer(probe, Revision::NEWEST_LEGACY.date()).await?;
                let error = exchange.error().ok_or_else(|| skip("the server speaks a legacy revision too"))?;
                require(
                    error.to_string().contains(probe.revision.date()),
                    "the refusal of `initialize` names no version",
                )
                .showing(&exchange)
            }),
        ),
        Check::must("extension-id", "An extension's id has a prefix.")
            .fix("Name extensions like `com.example/my-extension`.")
            .modern()
            .observes(|seen| {
                let extensions = seen.result_of(&["server/discover"])?.1["capabilities"]["extensions"]
                    .as_object()
                    .filter(|extensions| !extensions.is_empty())?;
                let bare = extensions.keys().find(|id| id.split_once('/').is_none_or(|(prefix, _)| prefix.is_empty()));
                Some(
                    bare.map_or(Ok(()), |id| Err(fail(format!("the extension \"{}\" has no prefix", excerpt(id, 80))))),
                )
            }),
    ],
};

async fn unsupported(probe: &mut Probe<'_>) -> Checked {
    let request = probe.harmless().edited(|message| message["params"]["_meta"][META_VERSION] = NO_SUCH_VERSION.into());
    let exchange = probe.send(request.with_header(headers::VERSION, Some(NO_SUCH_VERSION))).await?;
    expect_code(&exchange, "an unknown version", codes::UNSUPPORTED_VERSION)?;
    let data = exchange.error().map_or(&Value::Null, |error| &error["data"]);
    let is_complete = !items(&data["supported"]).is_empty() && data["requested"] == NO_SUCH_VERSION;
    require(is_complete, "the -32022 lacks `data.supported` or `data.requested`").showing(&exchange)?;
    expect_status(&exchange, "an unknown version", probe.line.transport, 400)
}
