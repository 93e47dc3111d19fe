use super::prelude::*;

pub static PAGE: Page = Page {
    paths: ("server/prompts", "server/prompts"),
    harm: "A client cannot tell its user's mistake from a broken server.",
    checks: &[
        Check::should("prompt-unknown", "An unknown prompt gets -32602.")
            .fix("Answer an unknown prompt with -32602.")
            .probes(
                "`prompts/get` for a prompt that does not exist.",
                probe!(|probe| {
                    listed(probe).await?;
                    expect_code(
                        &*probe.ask("prompts/get", json!({"name": UNKNOWN})).await?,
                        "an unknown prompt",
                        codes::INVALID_PARAMS,
                    )
                }),
            ),
        Check::should("prompt-missing-argument", "A prompt without a required argument gets -32602.")
            .fix("Check the required arguments, and answer with -32602.")
            .probes(
                "`prompts/get` without the required arguments.",
                probe!(|probe| {
                    let prompts = listed(probe).await?;
                    let demanding = prompts
                        .iter()
                        .find(|prompt| items(&prompt["arguments"]).iter().any(|argument| argument["required"] == true));
                    let name = &demanding.ok_or_else(|| skip("no prompt has a required argument"))?["name"];
                    expect_code(
                        &*probe.ask("prompts/get", json!({"name": name, "arguments": {}})).await?,
                        "a missing argument",
                        codes::INVALID_PARAMS,
                    )
                }),
            ),
    ],
};

pub async fn listed(probe: &mut Probe<'_>) -> Result<Vec<Value>, NotPassed> {
    probe.needs("prompts")?;
    let prompts = probe.list("prompts/list", "prompts").await;
    applies_if(!prompts.is_empty(), "no prompt is listed").map(|()| prompts.to_vec())
}
