//! A scripted model on loopback. It speaks each provider's wire format, told by the path, and answers 400 to a
//! request that the provider would refuse.

mod blocks;
mod chat;
mod shape;

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use super::serve;

/// What every turn reports as used.
pub const INPUT_TOKENS: u64 = 100;
pub const OUTPUT_TOKENS: u64 = 10;

/// One request, alike for every provider.
#[derive(Debug, Clone, Default)]
pub struct Heard {
    pub model: String,
    pub system: String,
    /// What the user said, oldest first.
    pub prompts: Vec<String>,
    pub tools: Vec<String>,
    /// Every tool result so far, oldest first.
    pub results: Vec<HeardResult>,
    /// The media types of the images in them.
    pub images: Vec<String>,
    /// The model's turns since the last prompt.
    pub turn: usize,
    /// With the query.
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HeardResult {
    pub tool: String,
    pub text: String,
    pub is_error: bool,
}

impl Heard {
    /// The last prompt.
    pub fn prompt(&self) -> &str {
        self.prompts.last().map_or("", String::as_str)
    }

    /// The text of the last tool result.
    pub fn result(&self) -> &str {
        self.results.last().map_or("", |result| &result.text)
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    fn hear_prompt(&mut self, text: &str) {
        self.prompts.push(text.to_owned());
        self.turn = 0;
    }
}

#[derive(Debug, Clone)]
pub enum Say {
    Text(String),
    /// Names and arguments. A string in place of the arguments is sent as the model's raw text.
    Calls(Vec<(String, Value)>),
    /// Text that ran into the limit on output tokens.
    CutOff(String),
    Http {
        status: u16,
        headers: Vec<(String, String)>,
        body: String,
    },
}

impl Say {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::calls([(tool, arguments)])
    }

    pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self::Calls(calls.into_iter().map(|(tool, arguments)| (tool.to_owned(), arguments)).collect())
    }

    pub fn cut_off(text: impl Into<String>) -> Self {
        Self::CutOff(text.into())
    }

    /// With `Retry-After: 0`, so that retries cost no time.
    pub fn status(status: u16) -> Self {
        Self::error(status, "scripted failure").header("retry-after", "0")
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::Http { status, headers: Vec::new(), body: json!({"error": {"message": message}}).to_string() }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        let Self::Http { headers, .. } = &mut self else { panic!("only an HTTP status has headers") };
        headers.retain(|(known, _)| known != name);
        headers.push((name.to_owned(), value.to_owned()));
        self
    }
}

/// A turn for a wire format to spell.
struct Spoken {
    text: String,
    /// Id, name and arguments.
    calls: Vec<(String, String, Value)>,
    is_cut_off: bool,
}

type Script = dyn Fn(&Heard) -> Say + Send + Sync;
type Hear = fn(&mut Heard, &Value) -> Result<(), String>;
type Speak = fn(Spoken) -> Value;

const FORMATS: &[(&str, Hear, Speak)] = &[
    ("/chat/completions", chat::hear, chat::speak),
    ("/v1/messages", blocks::hear_messages, blocks::speak_messages),
    (":rawPredict", blocks::hear_messages, blocks::speak_messages),
    (":generateContent", blocks::hear_gemini, blocks::speak_gemini),
    ("/converse", blocks::hear_converse, blocks::speak_converse),
];

pub struct ScriptedModel {
    url: String,
    requests: Arc<Mutex<Vec<Heard>>>,
    _runtime: Runtime,
}

impl ScriptedModel {
    /// The script may block: requests are answered side by side.
    pub fn start(script: impl Fn(&Heard) -> Say + Send + Sync + 'static) -> Self {
        let (script, requests) = (Arc::new(script), Arc::new(Mutex::new(Vec::new())));
        let log = requests.clone();
        let routes = axum::Router::new().fallback(move |uri: Uri, headers: HeaderMap, body: String| async move {
            tokio::task::spawn_blocking(move || answer(&*script, &log, &uri, headers, &body)).await.unwrap()
        });
        let (url, runtime) = serve(routes);
        Self { url, requests, _runtime: runtime }
    }

    /// Answers every prompt with these turns in order, and then repeats the last.
    pub fn turns(turns: impl IntoIterator<Item = Say>) -> Self {
        let turns = Vec::from_iter(turns);
        Self::start(move |heard| turns[heard.turn.min(turns.len() - 1)].clone())
    }

    /// Answers requests as they come, retries included, and then repeats the last.
    pub fn in_order(answers: impl IntoIterator<Item = Say>) -> Self {
        let answers = Mutex::new(Vec::from_iter(answers));
        Self::start(move |_| match &mut *answers.lock().unwrap() {
            last if last.len() == 1 => last[0].clone(),
            answers => answers.remove(0),
        })
    }

    /// The base URL, for any provider.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The well-formed requests so far.
    pub fn requests(&self) -> Vec<Heard> {
        self.requests.lock().unwrap().clone()
    }
}

fn answer(script: &Script, log: &Mutex<Vec<Heard>>, uri: &Uri, headers: HeaderMap, body: &str) -> Response {
    let Some((_, hear, speak)) = FORMATS.iter().find(|(ending, ..)| uri.path().ends_with(ending)) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let body: Value = serde_json::from_str(body).unwrap_or_default();
    let mut heard = Heard { path: uri.to_string(), headers, body: body.clone(), ..Heard::default() };
    let said = match hear(&mut heard, &body) {
        Ok(()) => {
            log.lock().unwrap().push(heard.clone());
            script(&heard)
        }
        Err(problem) => Say::error(400, &problem),
    };
    let spoken = match said {
        Say::Text(text) => Spoken { text, calls: Vec::new(), is_cut_off: false },
        Say::CutOff(text) => Spoken { text, calls: Vec::new(), is_cut_off: true },
        Say::Calls(calls) => {
            let numbered = calls.into_iter().zip(heard.results.len()..);
            let calls = numbered.map(|((name, arguments), number)| (format!("call_{number}"), name, arguments));
            Spoken { text: String::new(), calls: calls.collect(), is_cut_off: false }
        }
        Say::Http { status, headers, body } => {
            let headers = axum::response::AppendHeaders(headers);
            return (StatusCode::from_u16(status).unwrap(), headers, body).into_response();
        }
    };
    ([("content-type", "application/json")], speak(spoken).to_string()).into_response()
}
