//! What a platform has to enforce, and why it may be unable to.

use std::io;
use std::path::PathBuf;

use super::{AllowedHost, Denials};

#[derive(Debug, Clone, Default)]
pub struct Policy {
    /// Folders. One that does not exist at launch is left out.
    pub writable: Vec<PathBuf>,
    /// The mock web's, on loopback.
    pub port: u16,
    pub allowed: Vec<AllowedHost>,
    /// Where refusals are recorded.
    pub denials: Denials,
}

impl Policy {
    /// `--allow-net localhost` would open the probe's listener, and what the probe is refused is not the server's.
    pub fn for_self_check(&self) -> Self {
        Self { allowed: Vec::new(), denials: Denials::default(), ..self.clone() }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Unavailable {
    #[cfg(any(not(target_os = "linux"), test))]
    #[error("there is no sandbox for {0}")]
    Platform(&'static str),
    #[cfg(target_os = "linux")]
    #[error("this kernel has no Landlock")]
    NoLandlock,
    #[cfg(target_os = "linux")]
    #[error("this kernel's Landlock (ABI {0}) cannot filter TCP")]
    OldLandlock(i32),
    #[error("`{0}` hands the work to a process that the sandbox does not hold")]
    HandsOff(String),
    #[error("the sandbox could not be set up: {0}")]
    Setup(#[from] io::Error),
    #[error("the sandbox failed its self-check: {0}")]
    SelfCheck(&'static str),
}
