use super::prelude::*;

const TASK_CALLS: &str = "tasks/requests/tools/call";

pub static PAGE: Page = Page {
    paths: ("basic/utilities/tasks", "basic/utilities/tasks"),
    harm: "A client gets a task where it expects a result, or the other way round.",
    checks: &[
        Check::must("task-support", "A plain call of a tool that requires a task is refused.")
            .fix("Answer a call without `task` with -32601.")
            .only(Revision::Nov2025)
            .probes("A plain call of such a tool, if it may be called.", probe!(|probe| plain_call(probe).await)),
        Check::must("task-ignored", "A server that does not declare tasks takes no notice of `task` in a call.")
            .fix("Handle the call as if `task` were not there.")
            .only(Revision::Nov2025)
            .probes(
                "A working call with `task`.",
                probe!(|probe| {
                    applies_if(!probe.line.declares(TASK_CALLS), "tasks are declared")?;
                    let mut params = probe.working_call()?;
                    applies_if(
                        probe.ask("tools/call", params.clone()).await?.result().is_some(),
                        "the call does not work on a fresh connection",
                    )?;
                    params["task"] = json!({"ttl": 1000});
                    let exchange = probe.ask("tools/call", params).await?;
                    // No conforming client sends this, so a refusal harms nobody; a task in place of a result would.
                    let ceiling = if exchange.result().is_some() { Severity::Error } else { Severity::Note };
                    let is_plain = exchange
                        .result()
                        .is_some_and(|result| result["content"].is_array() && result.get("task").is_none());
                    require(
                        is_plain,
                        format!(
                            "a call with `task` gets {}, though tasks are not declared",
                            if ceiling == Severity::Note { got(&exchange) } else { "a task".to_owned() }
                        ),
                    )
                    .showing(&exchange)
                    .at_most(ceiling)
                }),
            ),
        Check::must("task-unknown", "`tasks/get` for an unknown task gets -32602.")
            .fix("Answer an unknown task id with -32602.")
            .only(Revision::Nov2025)
            .probes(
                "`tasks/get` with an invented id.",
                probe!(|probe| {
                    probe.needs("tasks")?;
                    expect_code(
                        &*probe.ask("tasks/get", json!({"taskId": UNKNOWN})).await?,
                        "an unknown task",
                        codes::INVALID_PARAMS,
                    )
                }),
            ),
    ],
};

async fn plain_call(probe: &mut Probe<'_>) -> Checked {
    probe.needs(TASK_CALLS)?;
    let params = probe.bench.task_call.clone().ok_or_else(|| skip("no tool that may be called requires a task"))?;
    let exchange = probe.offer(probe.client().prepare("tools/call", params), probe.bench.limit).await?;
    let ran = exchange.reply().is_none() || exchange.result().is_some_and(|result| result["isError"] != true);
    require(!ran, "a tool that requires a task runs without one").showing(&exchange)?;
    require(exchange.error().is_some(), "a tool that requires a task is refused with `isError`, not -32601")
        .showing(&exchange)
        .at_most(Severity::Note)
}
