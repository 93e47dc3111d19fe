//! The connections ("lines") that sessions use: one each for a URL, or a few shared processes on stdio.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use tokio::sync::{Mutex, MutexGuard};

use super::machine;
use crate::catalog::Tool;
use crate::protocol::client::{Client, ConnectError, Connector, Event, Launcher};
use crate::protocol::transport::Stop;

/// Connections that are opened or closed at once, outside the measured time.
pub const AT_ONCE: usize = 32;

pub struct Line {
    pub client: Client,
    /// After a timeout, a late reply cannot be told from a second one.
    pub has_timed_out: Cell<bool>,
    /// The server has forgotten the session.
    pub has_expired: Cell<bool>,
}

pub type Slot<'a> = MutexGuard<'a, Option<Rc<Line>>>;

pub struct Lines {
    connector: Connector,
    /// The tools that mirror arguments in HTTP headers.
    tools: Vec<Arc<Tool>>,
    slots: Vec<Mutex<Option<Rc<Line>>>>,
    /// The last events of connections that have closed.
    last_events: RefCell<Vec<Event>>,
    /// The process behind a URL on this machine.
    listener: Option<u32>,
}

impl Line {
    pub fn is_usable(&self) -> bool {
        !self.has_expired.get() && !self.client.is_closed()
    }
}

impl Lines {
    pub fn new(mut connector: Connector, mut tools: Vec<Arc<Tool>>, sessions: usize, processes: usize) -> Self {
        let (count, listener) = match &mut connector.launcher {
            Launcher::Process(_) => (processes.min(sessions), None),
            Launcher::Remote(endpoint) => {
                machine::allow_many_connections();
                endpoint.share_connections();
                let port = if endpoint.is_loopback() { endpoint.url.port_or_known_default() } else { None };
                (sessions, port.and_then(machine::listener))
            }
        };
        tools.retain(|tool| tool.definition["inputSchema"].to_string().contains("x-mcp-header"));
        let slots = (0..count.max(1)).map(|_| Mutex::default()).collect();
        Self { connector, tools, slots, last_events: RefCell::default(), listener }
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.connector.launcher, Launcher::Remote(_))
    }

    /// How many connections this number of sessions needs.
    pub fn needed_by(&self, sessions: usize) -> usize {
        if self.is_remote() { sessions } else { self.slots.len() }
    }

    /// Locks the session's connection. It is held during a reconnect, so that sessions which share it wait for one
    /// launch.
    pub async fn slot(&self, session: usize) -> Slot<'_> {
        self.slots[session % self.slots.len()].lock().await
    }

    pub async fn open(&self) -> Result<Rc<Line>, ConnectError> {
        let (client, _) = self.connector.clone().connect().await?;
        self.tools.iter().for_each(|tool| client.learn_tool(&tool.name, &tool.definition["inputSchema"]));
        Ok(Rc::new(Line { client, has_timed_out: Cell::default(), has_expired: Cell::default() }))
    }

    pub async fn empty(&self, slot: &mut Slot<'_>, stop: Stop) {
        let Some(line) = slot.take() else { return };
        line.client.close(stop).await;
        let events = line.client.take_events().into_iter();
        self.last_events
            .borrow_mut()
            .extend(events.filter(|event| matches!(event, Event::NonProtocolOutput(_) | Event::Closed(_))));
    }

    pub fn take_last_events(&self) -> Vec<Event> {
        self.last_events.take()
    }

    pub async fn close(&self, stop: Stop) {
        let close = |session| async move { self.empty(&mut self.slot(session).await, stop).await };
        stream::iter(0..self.slots.len()).for_each_concurrent(AT_ONCE * 8, close).await;
    }

    /// The resident memory of all the server's processes, if they are on this machine.
    pub fn memory(&self) -> Option<u64> {
        if self.is_remote() {
            return machine::resident_bytes(self.listener?);
        }
        let ids = self.slots.iter().filter_map(|slot| slot.try_lock().ok()?.as_ref()?.client.process_id());
        ids.filter_map(machine::resident_bytes).reduce(|sum, bytes| sum + bytes)
    }
}
