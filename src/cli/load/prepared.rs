//! A load run's settings once they are resolved, and the targets that they may be used on.

use std::path::PathBuf;

use crate::cli::error::{CliError, usage};
use crate::cli::outputs::Output;
use crate::load::Settings;
use crate::protocol::target::Target;

/// What `load` adds to the audit's flags.
pub struct Prepared {
    pub settings: Settings,
    pub outputs: Vec<Output>,
    pub config: Option<PathBuf>,
}

pub fn check_target(settings: &Settings, target: &Target) -> Result<(), CliError> {
    match target {
        Target::Remote(endpoint) if !endpoint.is_loopback() && !settings.allows_remote => Err(usage(format!(
            "{} is not this machine, and load can take a server down; if it is yours to load, add --allow-remote",
            endpoint.url.host_str().unwrap_or_default()
        ))),
        Target::Remote(_) if settings.processes > 1 => Err(usage("--processes needs a command as --server")),
        _ => Ok(()),
    }
}
