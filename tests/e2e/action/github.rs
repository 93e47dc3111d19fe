//! GitHub on loopback: release downloads, and the comments of one pull request.

use std::collections::HashMap;
use std::sync::Arc;

use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::common::serve;

pub const ACTION_REPOSITORY: &str = "owner/action";
pub const REPOSITORY: &str = "owner/server";
pub const TOKEN: &str = "the-token-of-the-job";
pub const BOT: &str = "github-actions[bot]";

#[derive(Default)]
pub struct State {
    /// By their path below `releases/`.
    pub assets: HashMap<String, Vec<u8>>,
    /// Authors and bodies. A comment's id is its index.
    pub comments: Vec<(String, String)>,
    /// As for a fork's pull request.
    pub is_read_only: bool,
}

pub struct GitHub {
    pub url: String,
    pub state: Arc<Mutex<State>>,
    _runtime: Runtime,
}

impl GitHub {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let answer = move |method: Method, uri: Uri, headers: HeaderMap, body: String| async move {
            let has_token = headers.get("authorization").is_some_and(|value| *value == format!("Bearer {TOKEN}"));
            match uri.path().strip_prefix("/api/") {
                Some(path) if has_token => shared.lock().api(&method, path, uri.query().unwrap_or_default(), &body),
                Some(_) => StatusCode::UNAUTHORIZED.into_response(),
                None => shared.lock().download(uri.path()),
            }
        };
        let (url, runtime) = serve(axum::Router::new().fallback(answer));
        Self { url, state, _runtime: runtime }
    }
}

impl State {
    fn download(&self, path: &str) -> Response {
        if let Some(asset) = path.strip_prefix(&format!("/{ACTION_REPOSITORY}/releases/")) {
            return Redirect::temporary(&format!("/storage/{asset}")).into_response();
        }
        let asset = path.strip_prefix("/storage/").and_then(|asset| self.assets.get(asset));
        asset.cloned().ok_or(StatusCode::NOT_FOUND).into_response()
    }

    fn api(&mut self, method: &Method, path: &str, query: &str, body: &str) -> Response {
        let text = || serde_json::from_str::<Value>(body).unwrap()["body"].as_str().unwrap().to_owned();
        let path = path.strip_prefix(&format!("repos/{REPOSITORY}/issues/")).unwrap_or(path);
        let reply = match (method.as_str(), path, path.strip_prefix("comments/")) {
            ("POST", "graphql", _) => json!({"data": {"viewer": {"login": BOT}}}),
            ("GET", "7/comments", _) => self.page(query),
            _ if self.is_read_only => return StatusCode::FORBIDDEN.into_response(),
            ("POST", "7/comments", _) => {
                self.comments.push((BOT.to_owned(), text()));
                json!({"id": self.comments.len() - 1})
            }
            ("PATCH", _, Some(id)) => {
                let id: usize = id.parse().unwrap();
                self.comments[id].1 = text();
                json!({"id": id})
            }
            _ => return StatusCode::NOT_FOUND.into_response(),
        };
        reply.to_string().into_response()
    }

    fn page(&self, query: &str) -> Value {
        let query: HashMap<_, _> = query.split('&').filter_map(|pair| pair.split_once('=')).collect();
        let number = |name, default: usize| query.get(name).map_or(default, |value| value.parse().unwrap());
        let size = number("per_page", 30).min(100);
        let page = self.comments.iter().enumerate().skip((number("page", 1) - 1) * size).take(size);
        page.map(|(id, (author, body))| json!({"id": id, "user": {"login": author}, "body": body})).collect()
    }
}
