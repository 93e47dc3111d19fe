use super::prelude::*;
use crate::catalog;

pub static PAGE: Page = Page {
    paths: ("server/utilities/pagination", "server/utilities/pagination"),
    harm: "A client misses items, sees them twice, or pages for ever.",
    checks: &[
        Check::should(
            "cursor-invalid",
            "A cursor that the server did not give out gets -32602. For a list that has one page it is a note at most.",
        )
        .fix("Answer a cursor that you cannot read with -32602.")
        .probes("A list with an invented cursor.", probe!(|probe| invalid(probe).await)),
        Check::should("cursor-stable", "A cursor gives the same page each time, and the pages come to an end.")
            .fix("Make a cursor name a position, and leave `nextCursor` out of the last page.")
            .probes("The second page twice, then every page.", probe!(|probe| stable(probe).await)),
    ],
};

/// The first declared list that has a second page: its method, its key, and that page's cursor.
pub async fn paged(probe: &mut Probe<'_>) -> Result<(&'static str, &'static str, Value), NotPassed> {
    for (capability, method, key) in LISTS {
        if probe.line.declares(capability) {
            let first = probe.offer(probe.client().prepare(method, json!({})), probe.bench.limit).await?;
            if let Some(cursor) = first.result().map(|page| &page["nextCursor"]).filter(|cursor| cursor.is_string()) {
                return Ok((method, key, json!({"cursor": cursor})));
            }
        }
    }
    Err(skip("no list has a second page"))
}

async fn invalid(probe: &mut Probe<'_>) -> Checked {
    let paged = paged(probe).await.ok().map(|(method, ..)| method);
    let any = LISTS.iter().find(|(capability, ..)| probe.line.declares(capability)).map(|(_, method, _)| *method);
    let exchange =
        probe.ask(paged.or(any).ok_or_else(|| skip("no list is declared"))?, json!({"cursor": UNKNOWN})).await?;
    // A server that never gives out a cursor can never be sent a bad one by a real client.
    applies_if(paged.is_some() || exchange.result().is_none(), "no list has a second page, and cursors are ignored")?;
    expect_code(&exchange, "an invented cursor", codes::INVALID_PARAMS).at_most(if paged.is_some() {
        Severity::Warning
    } else {
        Severity::Note
    })
}

async fn stable(probe: &mut Probe<'_>) -> Checked {
    let (method, key, cursor) = paged(probe).await?;
    let (first, second) = (probe.ask(method, cursor.clone()).await?, probe.ask(method, cursor).await?);
    let page = expect_result(&first, "the second page")?;
    require(
        second.result().is_some_and(|again| again[key] == page[key]),
        "the same cursor gives another page the second time",
    )
    .showing(&second)?;
    let listing = catalog::list(probe.client(), method, key, probe.bench.limit).await;
    require(!listing.circles, format!("the pages of `{method}` go in a circle"))
}
