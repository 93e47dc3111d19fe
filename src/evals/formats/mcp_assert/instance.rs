//! A test's running server, with its own copy of the fixture.

use std::io;
use std::path::Path;
use std::time::Duration;

use super::test::Live;
use crate::evals::{Context, Server, ServerSpec};
use crate::protocol::client::Answers;
use crate::sandbox;
use crate::util::text::clip;

/// Finding out a server's revision can take a few seconds, which a short `timeout` does not allow for.
const SHORTEST_STARTUP: Duration = Duration::from_secs(5);

pub struct Instance {
    /// Before the folder, so that it is dropped first.
    pub server: Server,
    pub fixture: String,
    _folder: sandbox::Root,
}

impl Instance {
    /// The error is a reason for the report.
    pub async fn start(live: &Live, context: &Context) -> Result<Self, String> {
        let (folder, fixture) = copy_fixture(context.options.fixture.as_deref())
            .map_err(|error| format!("could not copy the fixture: {error}"))?;
        let spec = ServerSpec {
            target: live.target.clone(),
            answers: Answers { script: Some(live.server.client_capabilities.script(&fixture)), ..Answers::default() },
            fixture: Some(fixture.clone()),
            startup: live.timeout.max(SHORTEST_STARTUP),
        };
        let server = context.connect(spec).await.map_err(|error| with_stderr(error.to_string(), error.stderr()))?;
        Ok(Self { server, fixture, _folder: folder })
    }

    pub async fn close(self) {
        self.server.close().await;
    }
}

/// The copy has the original's name, which a test may expect in a path. With no original it is empty.
fn copy_fixture(original: Option<&Path>) -> io::Result<(sandbox::Root, String)> {
    let folder = sandbox::Root::unnamed()?;
    let copy = folder.path().join(original.and_then(Path::file_name).unwrap_or("fixture".as_ref()));
    original.map_or_else(|| std::fs::create_dir(&copy), |original| sandbox::copy_fixture(original, &copy))?;
    Ok((folder, copy.to_string_lossy().into_owned()))
}

pub fn with_stderr(reason: String, stderr: &str) -> String {
    let mut last: Vec<_> = stderr.lines().rev().map(str::trim).filter(|line| !line.is_empty()).take(3).collect();
    last.reverse();
    if last.is_empty() { reason } else { format!("{reason}; its stderr ends: {}", clip(&last.join(" | "), 400)) }
}
