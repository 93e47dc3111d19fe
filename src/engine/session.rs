//! All that the engine needs of a server. A real connection implements it, and so does the tests' scripted fake.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use serde_json::Value;

use crate::protocol::client::{ConnectError, Event, Exchange, Greeting};
use crate::protocol::transport::Stop;

pub enum Request<'a> {
    Plain(&'a str, Value),
    /// A request whose bytes are edited before sending, to hold what a JSON value cannot.
    Rewritten(&'a str, Value, fn(Vec<u8>) -> Vec<u8>),
    /// The cheapest request that a server must answer.
    Control,
}

pub trait Session {
    /// Starts a new process, or opens a new connection.
    fn connect(&mut self) -> LocalBoxFuture<'_, Result<Greeting, ConnectError>>;

    fn close(&mut self, stop: Stop) -> LocalBoxFuture<'_, ()>;

    /// `None` before the first connection. Requests may overlap.
    fn send<'a>(&'a self, request: Request<'a>, limit: Duration) -> LocalBoxFuture<'a, Option<Arc<Exchange>>>;

    /// What has happened since this was last asked, exchanges included.
    fn take_events(&mut self) -> Vec<Event>;

    /// Discards the events without judging them.
    fn discard_events(&mut self);

    fn is_open(&self) -> bool;

    /// Whether it is a server that we did not launch, whose state outlives a connection.
    fn is_remote(&self) -> bool;

    /// The end of what the server has logged.
    fn stderr(&self) -> String;

    /// Whether a call that got no reply was still reporting progress.
    fn was_at_work(&self) -> bool;
}
