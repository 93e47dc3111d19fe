//! One audit, in a process of its own, so that nothing a server does can reach the others.

use std::collections::BTreeMap;
use std::io;
use std::process::ExitStatus;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::entry::{Entry, Server};
use super::environment;
use super::paths::Aliases;
use super::record::{Cause, Record, Unscored};
use crate::protocol::transport::process::{Process, describe};
use crate::report::{Passed, Report};
use crate::sandbox::Root;
use crate::util::secrets::Secrets;
use crate::util::text::{clip, pattern};

/// How long an audit has, after SIGTERM, to end its servers and write what it found.
const GRACE: Duration = Duration::from_secs(20);
const STDERR_LIMIT: u64 = 1 << 20;
const DETAIL_LENGTH: usize = 2000;

struct Ended {
    status: Option<ExitStatus>,
    was_late: bool,
    stderr: String,
    report: Option<Report>,
    aliases: Aliases,
}

/// `None` if it was told to stop first.
pub async fn audit(entry: &Entry, stop: watch::Receiver<bool>) -> Option<Record> {
    if *stop.borrow() {
        return None;
    }
    let failed = |cause, detail| Some(Record::new(entry, Some(Unscored { cause, detail }), None));
    let passed = match environment::passed_on(entry) {
        Ok(passed) => passed,
        Err(name) => return failed(Cause::UnsetVariable, format!("the variable {name} is not set")),
    };
    let mut ended = match run(entry, &passed, stop).await {
        Ok(ended) => ended?,
        Err(error) => return failed(Cause::BrokeOff, format!("the audit could not be started: {error}")),
    };
    let secrets = Secrets::default();
    passed.values().for_each(|value| secrets.add_credential(value));
    let publishable = |text: &str| ended.aliases.apply(&secrets.redact(text));
    ended.report.iter_mut().for_each(|report| report.rewrite_text(&publishable));
    ended.stderr = publishable(&ended.stderr);
    Some(Record::new(entry, ended.unscored(entry), ended.report))
}

async fn run(
    entry: &Entry,
    passed: &BTreeMap<String, String>,
    mut stop: watch::Receiver<bool>,
) -> io::Result<Option<Ended>> {
    let folder = Root::unnamed()?;
    let report = folder.path().join("report.json");
    let mut command = environment::command(entry, passed, folder.path())?;
    command.args(["--no-settings", "--json"]).arg(&report);
    let aliases = Aliases::of(command.as_std());
    let (mut process, pipes) = Process::spawn(command)?;
    drop(pipes.stdin);
    tokio::spawn(drain(pipes.stdout, 0));
    let stderr = tokio::spawn(drain(pipes.stderr, STDERR_LIMIT));
    let (mut status, was_late) = tokio::select! {
        status = process.wait() => (status, false),
        () = sleep(entry.time_limit) => (None, true),
        _ = stop.wait_for(|stop| *stop) => (None, false),
    };
    if status.is_none() && process.terminate() {
        status = timeout(GRACE, process.wait()).await.ok().flatten();
    }
    process.end().await;
    if *stop.borrow() {
        return Ok(None);
    }
    let stderr = timeout(GRACE, stderr).await.ok().and_then(Result::ok).unwrap_or_default();
    Ok(Some(Ended { status, was_late, stderr, report: Report::read(&report).ok(), aliases }))
}

/// Reads to the end, and keeps the start.
async fn drain(mut pipe: impl AsyncRead + Unpin, keep: u64) -> String {
    let mut kept = Vec::new();
    (&mut pipe).take(keep).read_to_end(&mut kept).await.ok();
    tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await.ok();
    String::from_utf8_lossy(&kept).into_owned()
}

impl Ended {
    fn unscored(&self, entry: &Entry) -> Option<Unscored> {
        static REFUSED: LazyLock<Regex> = pattern!(r"HTTP 40[13]\b");
        let code = self.status.and_then(|status| status.code());
        let (cause, detail) = match (self.report.as_ref().filter(|report| !report.interrupted), code) {
            (Some(report), _) if report.is_locked_out() => (Cause::Credentials, self.complaint()),
            (Some(report), _) => match report.verdict() {
                _ if report.tested_nothing => {
                    (Cause::TestedNothing, report.shortfall().unwrap_or_else(|| why_untested(report)))
                }
                _ if let Some(shortfall) = report.shortfall() => match report.score {
                    Some(_) => return None,
                    None => (Cause::LowReach, shortfall),
                },
                _ if report.score.is_none() => (Cause::TestedNothing, why_untested(report)),
                Passed::Undecided(reason) => (Cause::BrokeOff, reason),
                _ => return None,
            },
            _ if self.was_late => (
                Cause::OutOfTime,
                format!("the audit was stopped after {}", humantime::format_duration(entry.time_limit)),
            ),
            (None, Some(2)) => (Cause::BadEntry, self.complaint()),
            (None, Some(3)) => match entry.server {
                Server::Command(_) => (Cause::NoLaunch, self.complaint()),
                Server::Url(_) if REFUSED.is_match(&self.stderr) => (Cause::Credentials, self.complaint()),
                Server::Url(_) => (Cause::NoConnection, self.complaint()),
            },
            (None, _) => {
                (Cause::BrokeOff, format!("the audit {}", self.status.map_or("was lost".to_owned(), describe)))
            }
        };
        Some(Unscored { cause, detail: clip(&detail, DETAIL_LENGTH) })
    }

    /// The audit's last error, without the advice on its flags.
    fn complaint(&self) -> String {
        static ERROR: LazyLock<Regex> = pattern!(r"(?m)^error: ");
        static ADVICE: LazyLock<Regex> = pattern!(r"(?m)^( {1,6}help |Usage: |For more information)");
        let error = ERROR.split(&self.stderr).last().unwrap_or_default();
        ADVICE.split(error).next().unwrap_or_default().trim().to_owned()
    }
}

fn why_untested(report: &Report) -> String {
    match report.tools.iter().find_map(|tool| Some((&tool.name, tool.reason.as_ref()?))) {
        Some((tool, reason)) => format!("no tool was called; for {}: {reason}", clip(tool, 60)),
        None => "no tool was called".to_owned(),
    }
}
