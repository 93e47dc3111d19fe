use super::prelude::*;

const MOST_VALUES: usize = 100;
const ARGUMENTS: usize = 6;

pub static PAGE: Page = Page {
    paths: ("server/utilities/completion", "server/utilities/completion"),
    harm: "A client offers its user no suggestions, or rejects the ones that it gets.",
    checks: &[
        Check::must("completion-declared", "A server that completes arguments declares `completions`.")
            .fix("Declare `completions`.")
            .since(Revision::Mar2025)
            .observes(|seen| {
                let (exchange, _) = seen
                    .result_of(&["completion/complete"])
                    .filter(|(_, result)| !items(&result["completion"]["values"]).is_empty())?;
                Some(
                    require(
                        seen.line.declares("completions"),
                        "the server completes arguments, but does not declare `completions`",
                    )
                    .showing(exchange),
                )
            }),
        Check::must("completion-limit", "A completion has at most 100 values.")
            .fix("Return the best 100, and set `hasMore`.")
            .probes("Completions of prompts' arguments.", probe!(|probe| complete_some(probe).await))
            .observes(|seen| {
                let (exchange, result) = seen.result_of(&["completion/complete"])?;
                let values = items(&result["completion"]["values"]).len();
                Some(require(values <= MOST_VALUES, format!("a completion has {values} values")).showing(exchange))
            }),
        Check::should("completion-unknown", "A completion for an unknown prompt gets -32602.")
            .fix("Answer an unknown prompt with -32602.")
            .since(Revision::Mar2025)
            .probes(
                "A completion for a prompt that does not exist.",
                probe!(|probe| {
                    probe.needs("completions")?;
                    expect_code(
                        &*probe.ask("completion/complete", params(&UNKNOWN.into(), &"name".into())).await?,
                        "a completion for an unknown prompt",
                        codes::INVALID_PARAMS,
                    )
                }),
            ),
    ],
};

fn params(prompt: &Value, argument: &Value) -> Value {
    json!({"ref": {"type": "ref/prompt", "name": prompt}, "argument": {"name": argument, "value": ""}})
}

async fn complete_some(probe: &mut Probe<'_>) -> Checked {
    let prompts = super::prompts::listed(probe).await?;
    let arguments = prompts.iter().flat_map(|prompt| {
        items(&prompt["arguments"]).iter().map(|argument| params(&prompt["name"], &argument["name"]))
    });
    for params in arguments.take(ARGUMENTS) {
        let exchange =
            probe.offer(probe.client().prepare("completion/complete", params), probe.bench.limit / 3).await?;
        if exchange.reply().is_none() || exchange.error_code() == Some(codes::METHOD_NOT_FOUND) {
            break;
        }
    }
    Err(skip("the server completes nothing"))
}
