//! The servers that the tests audit, all on stdio or loopback.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Once};

use axum::response::IntoResponse;
use tokio::runtime::Runtime;

use super::{BINARY, quote, words};

/// `cargo test` builds the examples, but `cargo test --test e2e` does not.
fn example(name: &str) -> String {
    static BUILD: Once = Once::new();
    let profile_folder = Path::new(BINARY).parent().unwrap();
    let path = |name| profile_folder.join("examples").join(name);
    BUILD.call_once(|| {
        if ["clean-server", "faulty-server", "hostile-server", "load-server", "protected-server"]
            .into_iter()
            .all(|name| path(name).exists())
        {
            return;
        }
        let profile = profile_folder.file_name().filter(|name| *name != "debug").unwrap_or("dev".as_ref());
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(env!("CARGO_MANIFEST_DIR")).args(["build", "--examples", "--profile"]).arg(profile);
        cargo.arg("--target-dir").arg(profile_folder.parent().unwrap());
        assert!(cargo.status().unwrap().success(), "could not build the test servers");
    });
    path(name).to_str().unwrap().to_owned()
}

pub fn faulty_path() -> String {
    example("faulty-server")
}

/// The faulty server's command line.
pub fn faulty(flags: &str) -> String {
    format!("{} {flags}", quote(&faulty_path()))
}

/// The clean server's command line.
pub fn clean(flags: &str) -> String {
    format!("{} {flags}", quote(&example("clean-server")))
}

/// The command line of the plain server on rmcp.
pub fn plain(flags: &str) -> String {
    format!("{} {flags}", quote(&example("plain-server")))
}

/// The hostile server's command line.
pub fn hostile(mode: &str) -> String {
    format!("{} {mode}", quote(&example("hostile-server")))
}

/// The load server's command line.
pub fn loadable(flags: &str) -> String {
    format!("{} {flags}", quote(&example("load-server")))
}

/// The protected server's command line.
pub fn protected(flags: &str) -> String {
    format!("{} {flags}", quote(&example("protected-server")))
}

/// A test server on HTTP, ended on drop.
pub struct Listening {
    child: Child,
    pub url: String,
}

impl Listening {
    pub fn start(command_line: &str) -> Self {
        let words = words(command_line);
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).env_clear().stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut server = Self { child: command.spawn().unwrap(), url: String::new() };
        let first_line = BufReader::new(server.child.stdout.as_mut().unwrap()).lines().next();
        server.url = first_line.unwrap_or_else(|| panic!("{command_line} printed no URL")).unwrap();
        server
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// Serves on loopback for as long as the runtime lives. Returns the origin.
pub fn serve(routes: axum::Router) -> (String, Runtime) {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    runtime.spawn(axum::serve(listener, routes).into_future());
    (origin, runtime)
}

/// A web server that gives every request the same response.
pub struct Website {
    pub url: String,
    requests: Arc<AtomicUsize>,
    _runtime: Runtime,
}

impl Website {
    pub fn serving(response: impl IntoResponse + Clone + Send + Sync + 'static) -> Self {
        let requests = Arc::new(AtomicUsize::new(0));
        let counter = requests.clone();
        let routes = axum::Router::new().fallback(move |_body: axum::body::Bytes| async move {
            counter.fetch_add(1, Ordering::SeqCst);
            response
        });
        let (origin, runtime) = serve(routes);
        Self { url: format!("{origin}/mcp"), requests, _runtime: runtime }
    }

    pub fn requests(&self) -> usize {
        self.requests.load(Ordering::SeqCst)
    }
}
