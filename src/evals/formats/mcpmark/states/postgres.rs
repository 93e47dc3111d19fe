//! A database of its own for each run, on the user's server, made and dropped through `psql`.

use std::path::PathBuf;

use futures_util::future::LocalBoxFuture;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::super::task::find;
use super::super::variables;
use super::super::verifier;
use super::commands::output;
use super::{Service, SetUpError, Site, State, Task, variable};
use crate::evals::Options;
use crate::protocol::target::{CommandLine, Target};

const PREPARE: &str = "prepare_environment.py";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub struct Postgres;

/// What a new database is filled from.
enum Origin {
    Sql(PathBuf),
    Template,
    Backup(PathBuf),
    Script(PathBuf),
    /// Left to the task's `set_up`.
    Empty,
}

#[derive(Clone)]
struct Login {
    host: String,
    port: String,
    user: String,
    password: String,
    /// The one that we connect to in order to make and drop others.
    database: String,
}

/// A prepare script may make roles, which all databases share.
pub fn shares_server(task: &Task) -> bool {
    find(&task.folder, PREPARE).is_some()
}

fn backup(task: &Task, options: &Options) -> Option<PathBuf> {
    let mut folders = options.fixture.iter().cloned().chain([PathBuf::from("postgres_state")]);
    folders.find_map(|folder| std::path::absolute(find(&folder, &format!("{}.backup", task.category))?).ok())
}

impl Service for Postgres {
    fn check(&self, _: &Task, _: &Options) -> Result<(), SetUpError> {
        which::which("psql").map(drop).map_err(|_| SetUpError("it needs PostgreSQL's psql on PATH".to_owned()))
    }

    fn sources(&self, task: &Task, options: &Options) -> Vec<PathBuf> {
        task.own_or_shared("state.sql").or_else(|| backup(task, options)).into_iter().collect()
    }

    fn set_up<'a>(&'a self, site: Site<'a>) -> LocalBoxFuture<'a, Result<State, SetUpError>> {
        Box::pin(async move {
            let login = Login::given();
            let own = Login { database: site.name.to_owned(), ..login.clone() };
            if let Some(password) = variables::setting("POSTGRES_PASSWORD") {
                site.context.secrets.add_variable("POSTGRES_PASSWORD", &password);
                // However short it is, it is masked inside a URL.
                site.context.secrets.add_credential(&format!(":{}@", utf8_percent_encode(&password, RESERVED)));
            }
            let origin = origin(site, &login).await?;
            let drop_it = login.psql(&["-c", &format!("DROP DATABASE IF EXISTS {} WITH (FORCE)", quoted(site.name))]);
            let title = format!("dropping the database {}, psql", site.name);
            site.undo.add(move || {
                let (title, line) = (title.clone(), drop_it.clone());
                async move { output(&title, &line).await.map(drop).map_err(|error| error.0) }
            });
            let template = if matches!(origin, Origin::Template) { &site.task.category } else { "template1" };
            let create = format!("CREATE DATABASE {} TEMPLATE {}", quoted(site.name), quoted(template));
            output("psql", &login.psql(&["-c", &create])).await?;
            fill(origin, site.task, &own).await?;
            Ok(State {
                server: Some(Target::Command(CommandLine::new(
                    "uvx",
                    &["--with", "mcp<2", "postgres-mcp==0.3.0", "--access-mode=unrestricted"],
                ))),
                server_variables: own.variables(),
                note: "The tools are already connected to the database.".to_owned(),
                verifier_arguments: vec![site.name.to_owned()],
                verifier_variables: own.variables(),
                ..State::default()
            })
        })
    }
}

async fn origin(Site { task, context, .. }: Site<'_>, login: &Login) -> Result<Origin, SetUpError> {
    // Asked in any case, so that a server that is down is reported before there is anything to undo.
    let databases = output("psql", &login.psql(&["-c", "SELECT datname FROM pg_database"])).await?;
    let origin = (task.own_or_shared("state.sql").map(Origin::Sql))
        .or_else(|| databases.lines().any(|name| name == task.category).then_some(Origin::Template))
        .or_else(|| backup(task, &context.options).map(Origin::Backup))
        .or_else(|| find(&task.folder, PREPARE).map(Origin::Script))
        .or_else(|| task.set_up.as_ref().map(|_| Origin::Empty));
    origin.ok_or_else(|| {
        SetUpError(format!(
            "it has no start state: create a database named {0}, or supply postgres_state/{0}.backup, a state.sql \
             or a {PREPARE}",
            task.category
        ))
    })
}

async fn fill(origin: Origin, task: &Task, own: &Login) -> Result<(), SetUpError> {
    let (title, line) = match origin {
        Origin::Template | Origin::Empty => return Ok(()),
        Origin::Sql(path) => ("psql", own.psql(&["-f", &path.to_string_lossy()])),
        Origin::Backup(path) => {
            let arguments = ["--no-password", "--no-owner", "--no-acl", "-d", &own.database, &path.to_string_lossy()];
            ("pg_restore", CommandLine::new("pg_restore", &arguments))
        }
        Origin::Script(path) => (PREPARE, verifier::interpreted(&path, task)),
    };
    let environment = [variables::fallbacks(), &line.environment, &own.variables()].concat();
    output(title, &CommandLine { environment, directory: Some(task.folder.clone()), ..line }).await.map(drop)
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl Login {
    fn given() -> Self {
        let setting = |name, default: &str| variables::setting(name).unwrap_or_else(|| default.to_owned());
        Self {
            host: setting("POSTGRES_HOST", "localhost"),
            port: setting("POSTGRES_PORT", "5432"),
            user: setting("POSTGRES_USERNAME", "postgres"),
            password: setting("POSTGRES_PASSWORD", "password"),
            database: setting("POSTGRES_DATABASE", "postgres"),
        }
    }

    fn url(&self) -> String {
        let encode = |text| utf8_percent_encode(text, RESERVED);
        let Self { host, port, user, password, database } = self;
        let host = if host.contains(':') { format!("[{host}]") } else { encode(host).to_string() };
        format!("postgresql://{}:{}@{host}:{}/{}", encode(user), encode(password), encode(port), encode(database))
    }

    /// In the task format's spelling, in libpq's, and as a URL.
    fn variables(&self) -> Vec<(String, String)> {
        let url = self.url();
        let settings = [
            (["POSTGRES_HOST", "PGHOST"], &self.host),
            (["POSTGRES_PORT", "PGPORT"], &self.port),
            (["POSTGRES_USERNAME", "PGUSER"], &self.user),
            (["POSTGRES_PASSWORD", "PGPASSWORD"], &self.password),
            (["POSTGRES_DATABASE", "PGDATABASE"], &self.database),
            (["DATABASE_URL", "DATABASE_URI"], &url),
        ];
        settings.into_iter().flat_map(|(names, value)| names.map(|name| variable(name, value))).collect()
    }

    fn psql(&self, arguments: &[&str]) -> CommandLine {
        let plain = ["--no-psqlrc", "--no-password", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1"];
        let mut environment = self.variables();
        environment.push(variable("PGCONNECT_TIMEOUT", "10"));
        CommandLine { environment, ..CommandLine::new("psql", &[&plain, arguments].concat()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_passwords_stay_data() {
        assert_eq!(quoted(r#"a"; b"#), r#""a""; b""#);
        let login = Login {
            host: "::1".into(),
            port: "5432".into(),
            user: "a@b".into(),
            password: "p/w:#".into(),
            database: "shop_1".into(),
        };
        assert_eq!(login.url(), "postgresql://a%40b:p%2Fw%3A%23@[::1]:5432/shop_1");
    }
}
