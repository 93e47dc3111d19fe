//! Audits a server, with evals if a path is given: `cargo run --example gate -- "npx my-server" evals/`.

use std::process::ExitCode;

use mcp_audit::Audit;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let mut words = std::env::args().skip(1);
    let server = words.next().ok_or("usage: gate SERVER [EVALS]")?;
    let evals = words.map(|path| format!("--evals={path}"));
    let outcome = Audit::server(&server).flags(["--seed", "1", "--threshold", "95"]).flags(evals).run().await?;

    let report: serde_json::Value = serde_json::from_str(outcome.json())?;
    for finding in report["findings"].as_array().into_iter().flatten() {
        println!("{} {}: {}", finding["severity"], finding["rule"], finding["message"]);
    }
    println!("score {}: {}", report["score"], outcome.reason().unwrap_or("passed"));
    Ok(if outcome.passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
