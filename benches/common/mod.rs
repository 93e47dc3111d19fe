//! What the benchmarks share: the binary, the servers, and a command's output and peak memory.

pub mod field;
pub mod rounds;

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_mcp-audit");

/// A command that runs longer is killed.
const LONGEST_RUN: Duration = Duration::from_secs(600);

pub fn fixture(name: &str) -> PathBuf {
    let path = Path::new(BINARY).with_file_name("examples").join(name);
    assert!(path.exists(), "build the fixtures first: cargo build --profile dist --examples");
    path
}

pub fn fixture_command(name: &str, flags: &str) -> String {
    format!("{} {flags}", shell_words::quote(&fixture(name).to_string_lossy()))
}

/// The words that choose parts of a benchmark. Cargo adds `--bench`.
pub fn is_chosen(name: &str) -> bool {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    chosen.is_empty() || chosen.iter().any(|word| word == name)
}

pub struct Audited {
    pub report: Value,
    pub seconds: f64,
    pub megabytes: f64,
}

impl Audited {
    pub fn by(command: &mut Command, seed: u64) -> Self {
        let began = Instant::now();
        let run = Finished::of(command.args(["--json", "-", "--seed", &seed.to_string()])).unwrap();
        Self { seconds: began.elapsed().as_secs_f64(), report: run.json(), megabytes: run.peak_megabytes }
    }

    pub fn list(&self, name: &str) -> &[Value] {
        self.report[name].as_array().expect("the audit gives a report")
    }

    pub fn calls(&self) -> f64 {
        self.list("tools").iter().filter_map(|tool| tool["calls"].as_f64()).sum()
    }

    pub fn reached(&self) -> usize {
        self.list("tools").iter().filter(|tool| tool["successes"] != 0).count()
    }
}

/// A fixture on HTTP, ended on drop.
pub struct Listening {
    child: Child,
    pub url: String,
}

impl Listening {
    pub fn start(command: &mut Command) -> Self {
        let mut server = Self { child: command.stdout(Stdio::piped()).spawn().unwrap(), url: String::new() };
        server.url = BufReader::new(server.child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        server
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    /// The most that the process itself held, on Linux.
    pub peak_megabytes: f64,
}

impl Finished {
    /// `None` if the program is not installed.
    pub fn of(command: &mut Command) -> Option<Self> {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let (mut pipe, status) = (child.stdout.take()?, format!("/proc/{}/status", child.id()));
        let reader = std::thread::spawn(move || {
            let mut stdout = String::new();
            pipe.read_to_string(&mut stdout).map(|_| stdout)
        });
        let peak =
            || std::fs::read_to_string(&status).ok()?.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok();
        let (mut kibibytes, began): (f64, _) = (0.0, Instant::now());
        while child.try_wait().ok()?.is_none() {
            kibibytes = peak().unwrap_or(kibibytes);
            if began.elapsed() > LONGEST_RUN {
                child.kill().ok();
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Some(Self {
            status: child.wait().ok()?,
            stdout: reader.join().ok()?.ok()?,
            peak_megabytes: kibibytes * 1024.0 / 1e6,
        })
    }

    pub fn json(&self) -> Value {
        let start = self.stdout.find('{').unwrap_or_default();
        let first = serde_json::Deserializer::from_str(&self.stdout[start..]).into_iter().next();
        first.and_then(Result::ok).unwrap_or_default()
    }
}
