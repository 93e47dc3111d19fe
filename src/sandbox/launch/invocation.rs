//! Finds the programs that a command line really runs, behind `env`, `sh -c`, shell scripts and `npm run`.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::runner::{Arguments, Runner};
use crate::protocol::target::CommandLine;
use crate::util::files;
use crate::util::text::pattern;

const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh", "ash", "fish"];
/// Programs and shell keywords that run the rest of their words.
const PREFIXES: &[&str] = &[
    "env", "exec", "command", "nohup", "nice", "ionice", "setsid", "stdbuf", "time", "timeout", "if", "then", "else",
    "do", "{", "!",
];
/// Options of those programs whose value is the next word.
const VALUED_OPTIONS: &[&str] = &["-u", "--unset", "-C", "--chdir", "-a", "-s", "--signal"];
/// Programs that have a daemon, another user or another machine do the work.
const DELEGATES: &[&str] = &[
    "docker",
    "docker-compose",
    "podman",
    "podman-compose",
    "nerdctl",
    "finch",
    "lima",
    "limactl",
    "lxc",
    "incus",
    "distrobox",
    "toolbox",
    "ssh",
    "sshpass",
    "kubectl",
    "oc",
    "systemd-run",
    "machinectl",
    "flatpak",
    "flatpak-spawn",
    "snap",
    "sudo",
    "doas",
    "su",
    "pkexec",
    "run0",
    "wsl",
    "socat",
    "nc",
    "ncat",
];
/// Packages that relay to a remote server, whichever launcher runs them.
const RELAYS: &[&str] = &["mcp-remote", "mcp-proxy", "supergateway"];
const MOST_NESTED_SHELLS: usize = 8;
const MOST_COMMANDS: usize = 200;
/// Options of launchers that say where the project is.
const FOLDER_OPTIONS: &[&str] = &["--directory", "--project", "--prefix", "--cwd", "--dir", "-C"];

/// One program that is run.
#[derive(Debug)]
pub struct Program {
    /// As it was written.
    pub path: String,
    /// Without its folder and extension.
    pub name: String,
    pub arguments: Vec<String>,
    /// Where it starts.
    pub directory: PathBuf,
    pub runner: Option<Runner>,
    /// It stands in a file, perhaps on a branch that is never taken.
    is_in_file: bool,
}

impl Program {
    pub fn split(&self) -> Option<(Runner, Arguments<'_>)> {
        self.runner.map(|runner| (runner, runner.split(&self.name, &self.arguments)))
    }

    /// The folder from which uvx or pipx is to build the server.
    pub fn python_source(&self) -> Option<PathBuf> {
        let (_, split) = self.split().filter(|(runner, _)| matches!(runner, Runner::UvTool | Runner::Pipx))?;
        let source = split.values(&["--from", "--spec"]).pop().filter(|source| source.contains(['.', '/']))?;
        self.project().join(source).canonicalize().ok().filter(|folder| folder.is_dir())
    }

    /// Another program that is installed with this one.
    pub fn beside(&self, name: &str) -> String {
        Path::new(&self.path).with_file_name(name).to_string_lossy().into_owned()
    }

    /// The folder in which it looks for its project.
    pub fn project(&self) -> PathBuf {
        let is_manager = self.runner.is_some() || ["npm", "pnpm", "yarn", "poetry"].contains(&self.name.as_str());
        let own = if is_manager { &self.arguments[..] } else { &[] };
        let named = Arguments { own, server: &[] }.values(FOLDER_OPTIONS).into_iter();
        named.map(|folder| self.directory.join(folder)).find(|folder| folder.is_dir()).unwrap_or(self.directory.clone())
    }

    /// The shell text that it runs from a file: a script, or an entry of `package.json`.
    fn script(&self) -> Option<String> {
        let operands = || self.arguments.iter().filter(|word| !word.starts_with('-'));
        if ["npm", "pnpm", "yarn", "bun"].contains(&self.name.as_str()) {
            let project = self.project();
            let manifest =
                project.ancestors().find_map(|folder| files::read_lossy(&folder.join("package.json")).ok())?;
            let manifest: serde_json::Value = serde_json::from_str(&manifest).ok()?;
            return operands().find_map(|name| manifest["scripts"][name].as_str()).map(str::to_owned);
        }
        let file = if SHELLS.contains(&self.name.as_str()) { operands().next()? } else { &self.path };
        file.ends_with(".sh").then(|| files::read_lossy(&self.directory.join(file)).ok())?
    }
}

#[derive(Debug, Default)]
pub struct Invocation {
    pub programs: Vec<Program>,
    /// Variables set on the way, as in `env NAME=value`.
    pub assignments: Vec<(String, String)>,
    /// Where the command starts.
    pub directory: PathBuf,
    /// Where `cd` has led so far.
    current: PathBuf,
    open_files: usize,
}

impl Invocation {
    pub fn of(line: &CommandLine) -> Self {
        let directory =
            std::env::current_dir().unwrap_or_default().join(line.directory.as_deref().unwrap_or(Path::new("")));
        let directory = directory.canonicalize().unwrap_or(directory);
        let mut invocation = Self { current: directory.clone(), directory, ..Self::default() };
        invocation.read(&[std::slice::from_ref(&line.program), &line.arguments].concat(), 0);
        invocation
    }

    /// The program, if any, that takes the work out of our process tree.
    pub fn hands_off(&self) -> Option<&str> {
        self.programs.iter().filter(|program| !program.is_in_file).find_map(|program| {
            if DELEGATES.iter().chain(RELAYS).any(|name| *name == program.name) {
                return Some(program.name.as_str());
            }
            let runs_packages = program.name == "node" || program.runner.is_some();
            let words = if runs_packages { &program.arguments[..] } else { &[] };
            words.iter().flat_map(|word| word.split(['/', '@', '='])).find(|name| RELAYS.contains(name))
        })
    }

    pub fn runners(&self) -> Vec<Runner> {
        self.programs.iter().filter_map(|program| program.runner).collect()
    }

    /// The value of a launcher's `--name value` or `--name=value`.
    pub fn option(&self, name: &str) -> Option<&str> {
        self.programs.iter().filter_map(Program::split).find_map(|(_, split)| split.values(&[name]).pop())
    }

    fn add(&mut self, path: &str, name: &str, arguments: &[String], depth: usize) {
        if let ("cd", [folder]) = (name, arguments) {
            self.current = self.current.join(folder).canonicalize().unwrap_or(self.current.clone());
            return;
        }
        let program = Program {
            path: path.to_owned(),
            name: name.to_owned(),
            arguments: arguments.to_vec(),
            directory: self.current.clone(),
            runner: Runner::of(name, arguments),
            is_in_file: self.open_files > 0,
        };
        let (script, project) = (program.script(), program.project());
        self.programs.push(program);
        if let Some(script) = script
            && self.programs.len() < MOST_COMMANDS
        {
            let before = std::mem::replace(&mut self.current, project);
            self.open_files += 1;
            self.read_script(&script, depth);
            self.open_files -= 1;
            self.current = before;
        }
    }

    fn read(&mut self, mut words: &[String], depth: usize) {
        let mut prefixed = false;
        while let [word, rest @ ..] = words {
            words = rest;
            let name =
                word.rsplit(['/', '\\']).next().unwrap_or(word).trim_end_matches(".exe").trim_end_matches(".cmd");
            if let Some((variable, value)) = word.split_once('=').filter(|(variable, _)| is_variable(variable)) {
                self.assignments.push((variable.to_owned(), value.to_owned()));
            } else if PREFIXES.contains(&name) {
                prefixed = true;
            } else if prefixed && matches!(word.as_str(), "-S" | "--split-string") {
                return self.read_script(&rest.join(" "), depth);
            } else if prefixed && VALUED_OPTIONS.contains(&word.as_str()) {
                words = rest.get(1..).unwrap_or_default();
            } else if prefixed && word.starts_with(|first: char| first == '-' || first.is_ascii_digit()) {
                continue;
            } else if let Some(script) = inline_script(name, rest) {
                return self.read_script(script, depth);
            } else {
                return self.add(word, name, rest, depth);
            }
        }
    }

    fn read_script(&mut self, script: &str, depth: usize) {
        if depth >= MOST_NESTED_SHELLS {
            return;
        }
        let (mut quote, mut escaped) = (None, false);
        let ends_command = |character: char| {
            match (std::mem::take(&mut escaped), quote, character) {
                (true, ..) => {}
                (_, None | Some('"'), '\\') => escaped = true,
                (_, None, '"' | '\'') => quote = Some(character),
                (_, None, _) => return ";&|()`\n".contains(character),
                (_, Some(opening), _) => quote = (opening != character).then_some(opening),
            }
            false
        };
        let lines: Vec<_> = script.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
        for command in lines.join("\n").split(ends_command) {
            self.read(&shell_words::split(command).unwrap_or_default(), depth + 1);
        }
    }
}

/// The command with the home folder written out where a shell is to find the server, so that this leads to the copy.
/// Any other `~` is left to mean the scratch home.
pub fn with_home_spelt_out(line: &CommandLine) -> CommandLine {
    static FOLDER: LazyLock<Regex> = pattern!(r#"(\bcd\s+"?)(?:~|\$HOME|\$\{HOME\})(/)"#);
    static SCRIPT: LazyLock<Regex> = pattern!(r#"(\s"?)(?:~|\$HOME|\$\{HOME\})(/\S+\.(?:[cm]?[jt]s|py)\b)"#);
    let given = line.environment.iter().rfind(|(name, _)| name == "HOME").map(|(_, home)| home.clone());
    let home = given.or_else(|| std::env::var("HOME").ok()).filter(|home| shell_words::quote(home) == *home);
    let script = inline_script(line.program.rsplit('/').next().unwrap_or_default(), &line.arguments);
    let (Some(home), Some(script)) = (home, script) else { return line.clone() };
    let spell = |found: &Captures| format!("{}{home}{}", &found[1], &found[2]);
    let spelt = SCRIPT.replace_all(&FOLDER.replace_all(script, spell), spell).into_owned();
    let arguments = line.arguments.iter().map(|word| if word == script { &spelt } else { word }).cloned().collect();
    CommandLine { arguments, ..line.clone() }
}

fn is_variable(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}

fn inline_script<'a>(program: &str, arguments: &'a [String]) -> Option<&'a str> {
    let is_command_flag = |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
    let script = arguments.iter().skip_while(|word| !is_command_flag(word)).find(|word| !word.starts_with('-'));
    if SHELLS.contains(&program) { script.map(String::as_str) } else { None }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn line(text: &str) -> CommandLine {
        let mut arguments = shell_words::split(text).unwrap();
        CommandLine { program: arguments.remove(0), arguments, ..CommandLine::default() }
    }

    #[test]
    fn a_hand_off_is_seen_behind_wrappers() {
        for (text, expected) in [
            ("/usr/bin/docker run -i image", Some("docker")),
            ("env -u A B=1 timeout 5 ssh host serve", Some("ssh")),
            ("env -S 'podman run image'", Some("podman")),
            (r#"bash -lc 'cd /srv && A=1 exec sh -c "true; sudo serve"'"#, Some("sudo")),
            ("npx -y mcp-remote@latest https://a.invalid", Some("mcp-remote")),
            ("node node_modules/mcp-remote/dist/proxy.js", Some("mcp-remote")),
            ("npx -y files /srv/docker ssh", None),
            (r#"sh -c 'echo "a; docker"; serve'"#, None),
        ] {
            assert_eq!(Invocation::of(&line(text)).hands_off(), expected, "{text}");
        }
    }

    #[test]
    fn the_home_is_spelt_out_for_code_and_not_for_data() {
        let shell = line(r#"sh -c 'cd ~/app && node "$HOME/app/a.js" ~/notes.json'"#);
        let shell = CommandLine { environment: vec![("HOME".into(), "/users/me".into())], ..shell };
        let expected = r#"cd /users/me/app && node "/users/me/app/a.js" ~/notes.json"#;
        assert_eq!(with_home_spelt_out(&shell).arguments[1], expected);
    }

    #[test]
    fn runners_that_download_are_recognised() {
        for (text, expected) in [
            ("npx -y server", Some(Runner::Npm)),
            ("sh -c 'cd /srv; uv --directory . run server.py tool'", Some(Runner::UvRun)),
            ("uv tool run server", Some(Runner::UvTool)),
            ("env A=1 go run .", Some(Runner::Go)),
            ("node server.js npx", None),
        ] {
            assert_eq!(Invocation::of(&line(text)).runners(), Vec::from_iter(expected), "{text}");
        }
    }

    #[test]
    fn scripts_show_their_runners_but_never_turn_the_sandbox_off() {
        let folder = tempfile::tempdir().unwrap();
        let scripts = r#"{"scripts": {"start": "sh start.sh", "loop": "npm run loop"}}"#;
        std::fs::write(folder.path().join("package.json"), scripts).unwrap();
        std::fs::write(folder.path().join("start.sh"), "# it's here\nif false; then sudo x; fi\nexec uvx server")
            .unwrap();
        let read = |text| Invocation::of(&CommandLine { directory: Some(folder.path().into()), ..line(text) });
        assert_eq!((read("npm start").runners(), read("npm start").hands_off()), (vec![Runner::UvTool], None));
        assert_eq!(read("npm run loop").runners(), []);
    }
}
