//! Launches a server so that our calls cannot harm anything outside scratch.

mod denials;
mod environment;
mod launcher;
mod limits;
#[cfg(target_os = "linux")]
mod linux;
mod network;
mod policy;
mod refusal;
#[cfg(any(not(target_os = "linux"), test))]
mod seatbelt;
mod self_check;
mod symptoms;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::process::Command;

use crate::client::Dial;
use crate::target::CommandLine;
pub use denials::{Denials, Interference, Moment};
pub use environment::anchors::anchors;
use environment::{Home, Surroundings};
use launcher::Invocation;
#[cfg(target_os = "linux")]
use linux::Platform;
pub use network::AllowedHost;
use policy::Policy;
pub use policy::Unavailable;
pub use refusal::Refusal;
#[cfg(not(target_os = "linux"))]
use seatbelt::Platform;
pub use symptoms::{Denial, denial, hit_memory_cap};

/// What a contained server may use.
#[derive(Debug, Clone, Default)]
pub struct Grounds {
    /// The writable root.
    pub scratch: PathBuf,
    /// An existing folder in scratch.
    pub home: PathBuf,
    /// An existing folder in scratch.
    pub temp: PathBuf,
    pub decoy_port: u16,
    pub allowed: Vec<AllowedHost>,
    pub denials: Denials,
}

pub struct Sandbox {
    platform: Platform,
    policy: Policy,
    /// The command with a scratch home, then with the real one.
    lines: [CommandLine; 2],
    downloads: bool,
}

/// Uncontained, with only the memory cap.
pub fn open(line: &CommandLine) -> Dial {
    dial(line.clone(), |line| Ok(line.command()))
}

impl Sandbox {
    /// Builds the policy and proves it with a self-check.
    pub fn new(line: &CommandLine, grounds: &Grounds) -> Result<Self, Unavailable> {
        Self::on(Platform::detect()?, line, grounds)
    }

    fn on(platform: Platform, line: &CommandLine, grounds: &Grounds) -> Result<Self, Unavailable> {
        let invocation = Invocation::of(line);
        if let Some(name) = invocation.hands_off() {
            return Err(Unavailable::HandsOff(name.to_owned()));
        }
        let surroundings = Surroundings::new(line, &invocation, grounds);
        let mut writable = surroundings.workshops();
        writable.push(grounds.scratch.clone());
        writable.extend(surroundings.caches());
        let Grounds { temp, decoy_port: port, allowed, denials, .. } = grounds.clone();
        let policy = Policy { writable, temp, port, allowed, denials };
        self_check::run(&grounds.temp, |probe| platform.attempt(&policy, probe))?;
        let lines = [Home::Scratch, Home::Real]
            .map(|home| CommandLine { environment: surroundings.variables(home), ..line.clone() });
        Ok(Self { platform, policy, lines, downloads: !invocation.launchers().is_empty() })
    }

    /// Whether the launcher downloads, so that one uncontained launch may let a contained one start.
    pub fn may_need_warm_up(&self) -> bool {
        self.downloads
    }

    /// Ways to launch contained, to be tried in order: with a scratch home, then with the real one, read-only.
    pub fn dials(&self) -> Vec<Dial> {
        let contained = |line: &CommandLine| {
            let (platform, policy) = (self.platform.clone(), self.policy.clone());
            dial(line.clone(), move |line| Ok(line.complete(platform.command(&policy, &line.program)?)))
        };
        self.lines.iter().map(contained).collect()
    }

    /// Whether instances in separate scratch folders could still write the same files, as a server that keeps its
    /// data beside its code does in its launcher's cache.
    pub fn shares_files(&self) -> bool {
        self.downloads
    }

    /// What this kernel or platform does not stop, as sentences.
    pub fn caveats(&self) -> Vec<String> {
        self.platform.caveats()
    }
}

fn dial(line: CommandLine, start: impl Fn(&CommandLine) -> io::Result<Command> + Send + Sync + 'static) -> Dial {
    Dial::Process(Arc::new(move || {
        let mut command = start(&line)?;
        limits::impose(&mut command);
        Ok(command)
    }))
}
