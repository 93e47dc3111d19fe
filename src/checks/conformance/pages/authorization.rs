//! basic/authorization. It binds OAuth servers only: having no authentication, or an API key, is allowed.

use reqwest::StatusCode;

use super::prelude::*;
use crate::protocol::auth::{Pointer, Reception, Signs, canonical};

pub static PAGE: Page = Page {
    paths: ("basic/authorization", "basic/authorization"),
    harm: "A client starts its login from the 401 and the metadata, so without them a user cannot connect, or stay \
        connected.",
    checks: &[
        Check::must("auth-401", "A request with no token, or an invalid one, gets HTTP 401.")
            .streamable()
            .fix(
                "Verify the token before anything else, and answer 401 whatever is wrong with it. Keep 403 for a \
                valid token that lacks a scope.",
            )
            .probes(
                "`initialize` with no token, and with an invented one.",
                probe!(|probe| ask(probe, unauthorized).await),
            ),
        Check::must(
            "auth-discovery",
            "The 401 names the resource metadata; from 2025-11-25, serving it at the well-known address is enough.",
        )
        .since(Revision::Jun2025)
        .streamable()
        .fix(
            "Send `WWW-Authenticate: Bearer \
            resource_metadata=\"https://HOST/.well-known/oauth-protected-resource/PATH\"` with each 401.",
        )
        .probes(
            "`initialize` with no token, and a GET of the well-known addresses.",
            probe!(|probe| ask(probe, discovery).await),
        ),
        Check::must(
            "auth-metadata",
            "The resource metadata has a `resource` and at least one entry in `authorization_servers`.",
        )
        .since(Revision::Jun2025)
        .streamable()
        .fix(
            "Serve `{\"resource\": \"THE SERVER'S URL\", \"authorization_servers\": [\"THE ISSUER'S URL\"]}`, to \
            callers that have no token.",
        )
        .probes("A GET of the metadata, if it is on the server's origin.", probe!(|probe| ask(probe, metadata).await)),
        Check::should(
            "auth-scope",
            "The challenge names a `scope`; from 2026-07-28, neither it nor the metadata names `offline_access`.",
        )
        .since(Revision::Nov2025)
        .streamable()
        .fix("Add `scope=\"…\"` to `WWW-Authenticate`, with just the scopes that this server requires.")
        .probes("`initialize` with no token.", probe!(|probe| ask(probe, scope).await)),
    ],
};

pub type Judge = fn(&Signs, Revision) -> Checked;

/// Each check with its judge, which needs no connection.
pub fn judges() -> impl Iterator<Item = (&'static Check, Judge)> {
    PAGE.checks.iter().zip([unauthorized as Judge, discovery, metadata, scope])
}

async fn ask(probe: &mut Probe<'_>, by: Judge) -> Checked {
    // The signs are the same on every revision.
    let signs = match probe.bench.signs.clone() {
        Some(signs) => signs,
        None => Signs::read(probe.endpoint()?, probe.bench.limit).await,
    };
    let signs = probe.bench.signs.insert(signs).as_ref().map_err(|error| skip(error.to_string()))?;
    judge(by, signs, probe.revision)
}

pub fn judge(by: Judge, signs: &Signs, revision: Revision) -> Checked {
    let reason = if signs.anonymous.is_refusal() {
        "the server shows no sign of OAuth, and an API key is allowed"
    } else {
        "the server asks for no token, which is allowed"
    };
    applies_if(signs.is_oauth(), reason).and_then(|()| by(signs, revision))
}

fn showing(checked: Checked, request: &str, reception: &Reception) -> Checked {
    checked.amend(|failure| {
        failure.evidence.request = Some(request.to_owned());
        failure.evidence.reply = Some(reception.to_string());
    })
}

fn unauthorized(signs: &Signs, _: Revision) -> Checked {
    let expect_401 = |what: &str, reception: &Reception| {
        let message = format!("a request with {what} gets HTTP {}, not 401", reception.status.as_u16());
        showing(
            require(reception.status == StatusCode::UNAUTHORIZED, message),
            &format!("initialize, with {what}"),
            reception,
        )
    };
    let invalid = signs.invalid.as_ref().ok_or_else(|| skip("the request with an invalid token got no usable answer"));
    if signs.anonymous.is_refusal() {
        expect_401("no token", &signs.anonymous)?;
    } else if invalid.clone()?.status != StatusCode::UNAUTHORIZED {
        // A server may be open in part, but even then it must refuse a token that is invalid.
        let is_declared = signs.metadata().and_then(|metadata| metadata.resource()) == Some(canonical(&signs.url));
        let is_plain = is_declared && !signs.may_hold_key && invalid.clone()?.status.is_success();
        applies_if(is_plain, "the server asks for no token to open a connection")?;
    }
    expect_401("an invalid token", invalid?)
}

fn discovery(signs: &Signs, revision: Revision) -> Checked {
    let is_well_known_enough = revision >= Revision::Nov2025;
    if !matches!(signs.pointer, Pointer::Absent) || (is_well_known_enough && signs.well_known.is_some()) {
        return Ok(());
    }
    let refusal = signs.challenging().ok_or_else(|| skip("no request got a 401"))?;
    let rest = if is_well_known_enough { ", and none is at /.well-known/oauth-protected-resource" } else { "" };
    showing(
        Err(fail(format!("the 401 names no `resource_metadata`{rest}"))),
        "initialize, with no valid token",
        refusal,
    )
}

fn metadata(signs: &Signs, _: Revision) -> Checked {
    let found = match (&signs.pointer, signs.metadata()) {
        (Pointer::Broken(why), _) => return Err(fail(excerpt(why, 300))),
        (_, Some(found)) => found,
        (Pointer::Foreign(origin), None) => {
            return Err(skip(format!("it is on another origin, {origin}, which is not followed")));
        }
        (_, None) => return Err(skip("no resource metadata was found")),
    };
    let verdict = || {
        let resource = found.resource().ok_or_else(|| fail("the resource metadata has no `resource` that is a URL"))?;
        require(!found.issuers().is_empty(), "the resource metadata lists no `authorization_servers`")?;
        // Only a note: behind a proxy, a server rightly names its public address.
        let message = format!(
            "`resource` is {}, so a client that uses the audited URL rejects it",
            excerpt(resource.as_str(), 200)
        );
        require(found.covers(&signs.url), message).at_most(Severity::Note)
    };
    verdict()
        .showing_message(&found.document)
        .amend(|failure| failure.evidence.request = Some(format!("GET {}", found.url.path())))
}

fn scope(signs: &Signs, revision: Revision) -> Checked {
    let refusal = signs.challenging().ok_or_else(|| skip("no request got a 401"))?;
    let verdict = || {
        let challenged = refusal.challenge.as_ref().and_then(|challenge| challenge.scope.as_deref());
        let challenged = challenged.ok_or_else(|| fail("the 401's challenge names no `scope`"))?;
        let is_allowed = |scope: &str| scope != "offline_access" || !revision.is_modern();
        require(challenged.split_whitespace().all(is_allowed), "the challenge's `scope` has `offline_access`")?;
        let mut supported = signs.metadata().into_iter().flat_map(|metadata| metadata.scopes());
        require(supported.all(is_allowed), "the metadata's `scopes_supported` has `offline_access`")
    };
    showing(verdict(), "initialize, with no valid token", refusal)
}
