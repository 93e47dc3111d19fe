//! Shows on stderr what a run is doing: a bar on a terminal, a few plain lines elsewhere.

use std::io::{IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::engine::progress::{Listener, Progress};
use crate::report::Severity;
use crate::util::secrets::Secrets;
use crate::util::text::{clip, count, listed, printable};

/// How often a load run reports to a log.
const LOAD_LINES: usize = 6;
const NAMES_SHOWN: usize = 40;
const TICK: Duration = Duration::from_millis(100);

pub struct ProgressView {
    /// `None` when stderr is not a terminal.
    bar: Option<ProgressBar>,
}

impl ProgressView {
    pub fn start() -> Self {
        let view = Self::new();
        view.show();
        view
    }

    /// Draws nothing until it is shown.
    pub fn new() -> Self {
        let is_live = std::io::stderr().is_terminal() && !std::env::var("TERM").is_ok_and(|term| term == "dumb");
        let bar = is_live.then(|| {
            let style = ProgressStyle::with_template("{spinner:.cyan} {bar:20.cyan/dim} {prefix} {wide_msg:.dim}")
                .unwrap_or_else(|_| ProgressStyle::default_bar());
            ProgressBar::hidden().with_style(style.progress_chars("━╸─")).with_message("starting the server")
        });
        Self { bar }
    }

    pub fn show(&self) {
        if let Some(bar) = &self.bar {
            bar.set_length(1);
            bar.set_draw_target(ProgressDrawTarget::stderr());
            bar.enable_steady_tick(TICK);
        }
    }

    pub fn listener(&self, secrets: Secrets) -> Listener {
        let (bar, calls) = (self.bar.clone(), AtomicUsize::new(0));
        let shown = move |text: &str| clip(&printable(&secrets.redact(text)), 120).replace("##[", "##\\u005b");
        let say = |line: String| drop(writeln!(std::io::stderr(), "{line}"));
        Arc::new(move |progress| match (&bar, progress) {
            (bar, Progress::Asking { left_out }) => {
                bar.iter().for_each(ProgressBar::finish_and_clear);
                say("The server is not in a sandbox, so these tools are left out:".to_owned());
                left_out.iter().for_each(|(tool, why)| say(format!("  - {}: {}", shown(tool), shown(why))));
            }
            (bar, Progress::Uncontained { tools, left_out }) => {
                let line = calling(&tools.iter().map(|tool| shown(tool)).collect::<Vec<_>>(), left_out);
                let Some(bar) = bar else { return say(line) };
                bar.suspend(|| say(line));
                if bar.is_finished() {
                    bar.reset();
                    bar.enable_steady_tick(TICK);
                }
            }
            (Some(bar), Progress::Planned { steps }) => {
                bar.set_position(0);
                bar.set_length(steps as u64);
            }
            (Some(bar), Progress::Step(what)) => {
                bar.inc(1);
                bar.set_message(shown(&what));
            }
            (Some(bar), Progress::Called) => bar.set_prefix(count(calls.fetch_add(1, Ordering::Relaxed) + 1, "call")),
            (Some(bar), Progress::Load(pulse)) => {
                bar.set_length(pulse.ticks as u64);
                bar.set_position(pulse.tick as u64 + 1);
                bar.set_prefix(super::load::live(&pulse));
                bar.set_message(super::load::sparkline(pulse.trend.iter().map(|count| *count as f64)));
            }
            (None, Progress::Load(pulse)) if (pulse.tick + 1).is_multiple_of(pulse.ticks.div_ceil(LOAD_LINES)) => {
                say(format!("{:>5.1} s: {}", pulse.elapsed.as_secs_f64(), super::load::live(&pulse)));
            }
            (None, Progress::Connected { server, tools }) => {
                say(format!("connected to {}: {}", shown(&server), count(tools, "tool")))
            }
            (None, Progress::Found { rule, severity: Severity::Error | Severity::Warning, tool }) => {
                say(format!("found {rule} in {}", shown(tool.as_deref().unwrap_or("the server"))));
            }
            _ => {}
        })
    }
}

fn calling(tools: &[String], left_out: usize) -> String {
    let rest = if left_out > 0 { format!(" ({left_out} left out)") } else { String::new() };
    match tools.len() {
        0 => format!("with no sandbox, no tool may be called{rest}"),
        some => format!("with no sandbox, {} may be called{rest}: {}", count(some, "tool"), listed(tools, NAMES_SHOWN)),
    }
}

impl Drop for ProgressView {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
