//! The one server that a file's questions share, started again whenever it has died.

use std::rc::Rc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::Mutex;

use crate::catalog::Tool;
use crate::evals::agent::{self, Equipped};
use crate::evals::{Context, Server, ServerSpec};
use crate::protocol::client::Answers;
use crate::protocol::target::Target;

const STARTUP: Duration = Duration::from_secs(60);
const CALL_LIMIT: Duration = Duration::from_secs(60);

pub struct SharedServer<'a> {
    context: &'a Context,
    target: &'a Target,
    fixture: &'a str,
    /// A failure stays, so that each question does not wait for it again.
    running: Mutex<Option<Result<Rc<Server>, String>>>,
}

impl<'a> SharedServer<'a> {
    pub fn new(context: &'a Context, target: &'a Target, fixture: &'a str) -> Self {
        Self { context, target, fixture, running: Mutex::default() }
    }

    /// Its tools, but for those that declare that they write. A crash that one question causes leaves them working
    /// for the others.
    pub async fn tools(&self) -> Result<Vec<Equipped<'_>>, String> {
        let server = self.live().await?;
        let readers = server.tools.iter().filter(|tool| !declares_writes(tool));
        let equipped = readers.map(|tool| {
            let name = tool.name.clone();
            Equipped::local(tool.clone(), move |arguments| self.call(name.clone(), arguments))
        });
        let equipped: Vec<_> = equipped.collect();
        if equipped.is_empty() {
            self.context.notice("The XML questions had no tools: the server lists none that only reads.".to_owned());
        }
        Ok(equipped)
    }

    pub async fn close(self) {
        retire(self.running.into_inner()).await;
    }

    async fn call(&self, tool: String, arguments: Value) -> Value {
        let limit = self.context.options.timeout.unwrap_or(CALL_LIMIT);
        let outcome = match self.live().await {
            Ok(server) => agent::outcome(&*server.call(&tool, arguments, limit).await),
            Err(reason) => Err(reason),
        };
        outcome.unwrap_or_else(|reason| agent::text_result(&format!("The call failed: {reason}"), true))
    }

    async fn live(&self) -> Result<Rc<Server>, String> {
        let mut running = self.running.lock().await;
        match &*running {
            Some(Ok(server)) if server.client().is_closed() => retire(running.take()).await,
            Some(known) => return known.clone(),
            None => {}
        }
        let spec = ServerSpec {
            target: self.target.clone(),
            fixture: Some(self.fixture.to_owned()),
            answers: Answers::default(),
            startup: STARTUP,
        };
        let started = self.context.connect(spec).await;
        running.insert(started.map(Rc::new).map_err(|error| format!("the server did not start: {error}"))).clone()
    }
}

async fn retire(running: Option<Result<Rc<Server>, String>>) {
    if let Some(server) = running.and_then(Result::ok).and_then(Rc::into_inner) {
        server.close().await;
    }
}

fn declares_writes(tool: &Tool) -> bool {
    tool.hint("readOnlyHint").map_or(tool.hint("destructiveHint") == Some(true), |reads_only| !reads_only)
}
