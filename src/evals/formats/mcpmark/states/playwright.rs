//! A fresh browser, and the task's pages served on loopback.

use std::path::PathBuf;

use futures_util::future::LocalBoxFuture;

use super::super::variables::{self, Variables};
use super::website::Website;
use super::{Service, SetUpError, Site, State, Task, commands, variable};
use crate::evals::Options;
use crate::protocol::target::{CommandLine, Target};

pub enum Playwright {
    /// The task's own pages, if it has any.
    Pages,
    /// A web application that the task's `set_up` has to start.
    Application,
}

impl Service for Playwright {
    fn check(&self, task: &Task, _: &Options) -> Result<(), SetUpError> {
        match self {
            Self::Pages => Ok(()),
            Self::Application => commands::require_set_up(task),
        }
    }

    fn sources(&self, task: &Task, _: &Options) -> Vec<PathBuf> {
        task.own_or_shared("site").into_iter().collect()
    }

    fn set_up<'a>(&'a self, site: Site<'a>) -> LocalBoxFuture<'a, Result<State, SetUpError>> {
        Box::pin(async move {
            let mut state = State {
                server: Some(Target::Command(CommandLine::new("npx", &["-y", "@playwright/mcp@0.0.68"]))),
                server_variables: browser_settings(site),
                note: "Work in the browser.".to_owned(),
                verifier_variables: vec![variable("PLAYWRIGHT_WORK_DIR", site.aside(""))],
                ..State::default()
            };
            if let Some(pages) = site.task.own_or_shared("site") {
                let log = site.aside("requests.jsonl");
                let website = Website::serve(&pages, &log)
                    .await
                    .map_err(|error| SetUpError(format!("could not serve {}: {error}", pages.display())))?;
                let address = variable("SITE_URL", &website.origin);
                state.note = format!("Work in the browser. The site is at {}/", website.origin);
                state.verifier_variables.extend([address.clone(), variable("SITE_REQUESTS", log)]);
                state.varying.push(address);
                site.undo.keep(website);
            }
            Ok(state)
        })
    }
}

/// As variables, so that they also reach a `--server`. Those that the user has set are left alone.
fn browser_settings(Site { context, folder, .. }: Site) -> Variables {
    let setting = |name, default: &str| variables::setting(name).unwrap_or_else(|| default.to_owned()).to_lowercase();
    let browser = setting("PLAYWRIGHT_BROWSER", "chromium");
    let viewport = [setting("PLAYWRIGHT_VIEWPORT_WIDTH", "1280"), setting("PLAYWRIGHT_VIEWPORT_HEIGHT", "720")];
    let mut settings = vec![
        variable("PLAYWRIGHT_MCP_BROWSER", &browser),
        variable("PLAYWRIGHT_MCP_HEADLESS", setting("PLAYWRIGHT_HEADLESS", "true")),
        variable("PLAYWRIGHT_MCP_ISOLATED", "true"),
        variable("PLAYWRIGHT_MCP_VIEWPORT_SIZE", viewport.join("x")),
        variable("PLAYWRIGHT_MCP_OUTPUT_DIR", folder),
    ];
    if browser == "chromium" {
        let installed =
            ["chromium", "chromium-browser", "google-chrome"].into_iter().find_map(|name| which::which(name).ok());
        settings.extend(installed.map(|path| variable("PLAYWRIGHT_MCP_EXECUTABLE_PATH", path)));
    }
    // Chromium does not start as root with its sandbox. SAFETY: the call takes nothing and cannot fail.
    #[cfg(unix)]
    if unsafe { libc::geteuid() } == 0 {
        settings.push(variable("PLAYWRIGHT_MCP_SANDBOX", "false"));
    }
    let given = match &context.options.target {
        Some(Target::Command(line)) => &line.environment[..],
        _ => &[],
    };
    settings.retain(|(name, _)| variables::setting(name).is_none() && variables::value(given, name).is_none());
    settings
}
