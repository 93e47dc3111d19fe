//! One run of the binary, in a cleaned environment with its own home and temporary folder.

use std::fmt;
use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use serde::Deserialize;
use serde_json::Value;

use super::{BINARY, Folder, Report, eventually, faulty, has_sandbox, quote, words};

const REPORT: &str = "report.json";
const LOG: &str = "calls.jsonl";

pub struct Run {
    command: Command,
    /// Flags that are added unless the test gives them.
    defaults: Vec<(&'static str, String)>,
    home: Folder,
    temporary: Folder,
    terminal: Option<File>,
}

impl Run {
    /// Any program; the environment holds `PATH`, `HOME` and `TMPDIR` alone.
    pub fn program(program: &str) -> Self {
        let (home, temporary) = (Folder::new(), Folder::new());
        let mut command = Command::new(program);
        command.env_clear().current_dir(home.root());
        command.envs([("PATH", "/usr/bin:/bin"), ("HOME", home.root()), ("TMPDIR", temporary.root())]);
        Self { command, defaults: Vec::new(), home, temporary, terminal: None }
    }

    /// The binary with these flags and no others.
    pub fn bare(flags: &str) -> Self {
        Self::program(BINARY).flags(flags)
    }

    /// An audit of a command or URL, with seed 1 and a JSON report.
    pub fn audit(server: &str) -> Self {
        Self::bare("--server").arg(server).reported()
    }

    /// An audit of the faulty server, which logs the calls that it gets for [`Outcome::calls`].
    pub fn logged(server_flags: &str) -> Self {
        Self::logged_by("", server_flags)
    }

    /// The same under a subcommand.
    pub fn logged_by(command: &str, server_flags: &str) -> Self {
        let run = Self::bare(command).arg("--server");
        let server = faulty(&format!("{server_flags} --log {}", quote(&run.home.path(LOG))));
        run.arg(&server).reported().uncontained()
    }

    pub fn reported(mut self) -> Self {
        if self.command.get_args().next().is_none_or(|command| command != "lint") {
            self.defaults.push(("--seed", "1".to_owned()));
        }
        self.defaults.push(("--json", self.home.path(REPORT)));
        self
    }

    /// Marks a run that needs the read-only call policies, or a server that writes outside scratch.
    pub fn uncontained(self) -> Self {
        self.flags("--no-sandbox")
    }

    /// Marks a run that calls harmless writing tools, which is the default wherever there is a sandbox.
    pub fn with_writers(self) -> Self {
        if has_sandbox() { self } else { self.flags("--include-writes") }
    }

    /// Split as a shell would.
    pub fn flags(mut self, flags: &str) -> Self {
        self.command.args(words(flags));
        self
    }

    pub fn arg(mut self, word: &str) -> Self {
        self.command.arg(word);
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.command.env(name, value);
        self
    }

    /// Runs it in this folder, in place of its home.
    pub fn within(mut self, folder: &Folder) -> Self {
        self.command.current_dir(folder.root());
        self
    }

    /// Makes this terminal its stdin and stderr.
    pub fn at(mut self, terminal: File) -> Self {
        self.terminal = Some(terminal);
        self
    }

    /// As a shell starts a job in the foreground.
    pub fn in_own_group(mut self) -> Self {
        // Tests that a script starts in the background inherit an ignored SIGQUIT.
        // SAFETY: `signal` may be called between fork and exec.
        unsafe {
            self.command.process_group(0).pre_exec(|| {
                libc::signal(libc::SIGQUIT, libc::SIG_DFL);
                Ok(())
            });
        }
        self
    }

    pub fn start(mut self) -> Running {
        for (flag, value) in &self.defaults {
            if !self.command.get_args().any(|word| word == *flag) {
                self.command.arg(flag).arg(value);
            }
        }
        // Files, since a process that is left behind would hold a pipe open.
        let file = |name| File::create(self.home.path(name)).unwrap();
        self.command.stdin(Stdio::null()).stdout(file("stdout")).stderr(file("stderr"));
        if let Some(terminal) = self.terminal.take() {
            self.command.stdin(terminal.try_clone().unwrap()).stderr(terminal);
        }
        let child = self.command.spawn().unwrap();
        Running { child, run: self }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Outcome {
        self.start().exits(code)
    }
}

pub struct Running {
    child: Child,
    run: Run,
}

impl Running {
    pub fn calls(&self) -> Vec<Call> {
        parse_calls(&self.run.home.read(LOG))
    }

    pub fn scratch_folders(&self) -> usize {
        self.run.temporary.names().iter().filter(|name| !name.ends_with(".lock")).count()
    }

    pub fn signal(&self, signal: i32) {
        // SAFETY: `kill` touches no memory, and the id is still our child's because it has not been reaped.
        assert_eq!(unsafe { libc::kill(self.child.id() as libc::pid_t, signal) }, 0);
    }

    /// Needs [`Run::in_own_group`].
    pub fn signal_group(&self, signal: i32) {
        // SAFETY: as above.
        assert_eq!(unsafe { libc::killpg(self.child.id() as libc::pid_t, signal) }, 0);
    }

    /// Also checks what holds for every run: scratch is gone at the end.
    #[track_caller]
    pub fn exits(mut self, code: i32) -> Outcome {
        let ended = eventually(|| self.child.try_wait().unwrap().is_some());
        let Run { command, home, temporary, .. } = &self.run;
        let outcome = Outcome {
            command: format!("{command:?}"),
            stdout: home.read("stdout"),
            stderr: home.read("stderr"),
            json: home.read(REPORT),
            log: home.read(LOG),
            temporary: temporary.root().to_owned(),
        };
        assert!(ended, "the run did not end: {outcome}");
        assert_eq!(self.child.wait().unwrap().code(), Some(code), "{outcome}");
        assert_eq!(temporary.names(), [""; 0], "scratch was left behind: {outcome}");
        outcome
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// A `tools/call` as the server logged it.
#[derive(Debug, PartialEq, Deserialize)]
pub struct Call {
    #[serde(default)]
    pub name: Value,
    #[serde(default)]
    pub arguments: Value,
}

/// Leaves out a last line that is still being written.
fn parse_calls(log: &str) -> Vec<Call> {
    let lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    lines.map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub struct Outcome {
    command: String,
    pub stdout: String,
    pub stderr: String,
    /// The report file; empty if none was written.
    pub json: String,
    log: String,
    /// The run's `TMPDIR`, where scratch was.
    pub temporary: String,
}

impl Outcome {
    /// From the report file, or else from stdout.
    #[track_caller]
    pub fn report(&self) -> Report {
        match serde_json::from_str(if self.json.is_empty() { &self.stdout } else { &self.json }) {
            Ok(report) => report,
            Err(error) => panic!("no report ({error}): {self}"),
        }
    }

    pub fn calls(&self) -> Vec<Call> {
        parse_calls(&self.log)
    }

    /// The arguments of each call that this tool got.
    pub fn calls_to(&self, tool: &str) -> Vec<Value> {
        self.calls().into_iter().filter(|call| call.name == tool).map(|call| call.arguments).collect()
    }

    /// The commands that findings offer for pasting.
    pub fn repeat_commands(&self) -> Vec<&str> {
        self.stdout.lines().filter_map(|line| line.strip_prefix("   repeat ")).collect()
    }

    /// Pastes the command under each error and warning into a shell, and expects that finding again.
    #[track_caller]
    pub fn assert_repeatable(&self, findings: usize) {
        let (report, commands) = (self.report(), self.repeat_commands());
        assert_eq!((report.serious().len(), commands.len()), (findings, findings), "{self}");
        for (finding, command) in report.serious().into_iter().zip(commands) {
            let repeated = Run::program("sh").arg("-c").arg(command).exits((finding.severity == "error").into());
            repeated.prints(&format!("{}[{}]", finding.severity, finding.rule));
        }
    }

    /// Whether any output holds the text, however it was wrapped.
    pub fn mentions(&self, text: &str) -> bool {
        [&self.stdout, &self.stderr, &self.json].into_iter().any(|output| holds(output, text))
    }

    #[track_caller]
    pub fn prints(&self, text: &str) -> &Self {
        assert!(holds(&self.stdout, text), "stdout lacks {text:?}: {self}");
        self
    }

    #[track_caller]
    pub fn complains(&self, text: &str) -> &Self {
        assert!(holds(&self.stderr, text), "stderr lacks {text:?}: {self}");
        self
    }
}

fn holds(output: &str, text: &str) -> bool {
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    squeeze(output).contains(&squeeze(text))
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}\n--- stdout\n{}--- stderr\n{}", self.command, self.stdout, self.stderr)
    }
}
