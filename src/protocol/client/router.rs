//! Matches what a transport reads to the requests that wait for it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde_json::Value;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::backlog::Backlog;
use super::event::{Event, Outcome};
use crate::protocol::transport::{End, HttpHead, Inbound, RequestId, ServerExit};
use crate::util::json::{Members, Room, footprint};

/// Events kept between two looks at the stream. A flood beyond that tells nothing new.
const EVENT_BACKLOG: usize = 1024;
/// For the replies to requests that are in flight together; later ones count as too large.
const OVERLAP_BYTES: usize = 32 << 20;
/// A request with a larger id is not answered, and an event's is not noted.
const ID_BYTES: usize = 4096;

const GIVEN_UP: usize = 64;

/// With the memory that the reply takes.
pub type Resolution = (Outcome, Option<HttpHead>, usize);

struct Waiter {
    /// `None` for a frame that expects no reply.
    id: Option<Value>,
    /// On HTTP+SSE the reply comes on the shared stream, after the POST has ended.
    replies_elsewhere: bool,
    head: Option<HttpHead>,
    body: String,
    last_progress: Option<Instant>,
    sender: oneshot::Sender<Resolution>,
}

#[derive(Default)]
pub struct Router {
    waiters: BTreeMap<RequestId, Waiter>,
    last_request_id: RequestId,
    pub events: Vec<Event>,
    backlog: Backlog,
    overlap: Room<OVERLAP_BYTES>,
    /// Ids of requests that we stopped waiting for, which may still be answered.
    given_up: VecDeque<Value>,
    /// Whether a reply needs its request's exact id. Set while sending frames that earn errors without one.
    pub is_strict: bool,
    pub closed: Option<ServerExit>,
    /// Unanswered requests that were sent only to wake the server. Their replies are dropped.
    pub nudges: BTreeSet<RequestId>,
    pub gave_up_on_progress: bool,
}

impl Router {
    /// A new request id, which is also the JSON-RPC id of an ordinary request.
    pub fn request_id(&mut self) -> RequestId {
        self.last_request_id += 1;
        self.last_request_id
    }

    pub fn expect(
        &mut self,
        request_id: RequestId,
        id: Option<Value>,
        replies_elsewhere: bool,
    ) -> oneshot::Receiver<Resolution> {
        let (sender, receiver) = oneshot::channel();
        if self.waiters.is_empty() {
            self.overlap = Room::default();
        }
        self.waiters.insert(
            request_id,
            Waiter { id, replies_elsewhere, head: None, body: String::new(), last_progress: None, sender },
        );
        if let Some(exit) = self.closed.clone() {
            self.resolve(request_id, Outcome::Closed(exit));
        }
        receiver
    }

    pub fn abandon(&mut self, request_id: RequestId) -> Option<HttpHead> {
        let waiter = self.waiters.remove(&request_id)?;
        self.give_up_on(waiter.id);
        waiter.head
    }

    pub fn last_progress(&self, request_id: RequestId) -> Option<Instant> {
        self.waiters.get(&request_id)?.last_progress
    }

    fn give_up_on(&mut self, id: Option<Value>) {
        self.given_up.truncate(GIVEN_UP);
        id.into_iter().for_each(|id| self.given_up.push_front(id));
    }

    pub fn record(&mut self, event: Event) {
        let is_kept = match &event {
            Event::Exchange(_) | Event::Closed(_) => true,
            _ if self.events.len() >= EVENT_BACKLOG => false,
            Event::Message { message, .. } | Event::Unmatched { reply: message, .. } => self.backlog.admits(message),
            Event::StreamId(id) => id.len() <= ID_BYTES,
            Event::NonProtocolOutput(_) => true,
        };
        if is_kept {
            self.events.push(event);
        }
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        (self.backlog, self.overlap) = Default::default();
        std::mem::take(&mut self.events)
    }

    /// Routes one inbound item. Returns the server's own requests, which need an answer.
    pub fn route(&mut self, inbound: Inbound) -> Vec<Value> {
        match inbound {
            Inbound::Message { value: Value::Array(batch), request_id, .. } => {
                return batch.into_iter().filter_map(|message| self.route_message(message, request_id)).collect();
            }
            Inbound::Message { value, request_id, .. } => {
                return self.route_message(value, request_id).into_iter().collect();
            }
            Inbound::NonProtocolOutput { output, request_id: None } => self.record(Event::NonProtocolOutput(output)),
            Inbound::NonProtocolOutput { output, request_id: Some(request_id) } => {
                if let Some(waiter) = self.waiters.get_mut(&request_id) {
                    waiter.body = output.text;
                }
            }
            Inbound::TooLarge { request_id } => {
                if let Some(request_id) = request_id.or(self.only_waiter()) {
                    // Its id was not read. It may have been an earlier request's, and this one's may yet come.
                    self.give_up_on(self.waiters.get(&request_id).and_then(|waiter| waiter.id.clone()));
                    self.resolve(request_id, Outcome::TooLarge);
                }
            }
            Inbound::Head { request_id, head } => {
                if let Some(waiter) = self.waiters.get_mut(&request_id) {
                    waiter.head = Some(head);
                }
            }
            Inbound::EventId(id) => self.record(Event::StreamId(id)),
            Inbound::Ended { request_id, end } => self.end(request_id, end),
            Inbound::Closed(exit) => {
                self.record(Event::Closed(exit.clone()));
                while let Some(&request_id) = self.waiters.keys().next() {
                    self.resolve(request_id, Outcome::Closed(exit.clone()));
                }
                self.closed = Some(exit);
            }
        }
        Vec::new()
    }

    fn route_message(&mut self, message: Value, via: Option<RequestId>) -> Option<Value> {
        if message.has("method") && message.member("result").is_none() && message.member("error").is_none() {
            // A call's progress token is its request id.
            if message.at("method") == "notifications/progress"
                && let Some(request_id) = message.at("params").at("progressToken").as_u64()
                && let Some(waiter) = self.waiters.get_mut(&request_id)
            {
                waiter.last_progress = Some(Instant::now());
            }
            let request =
                (!message.at("id").is_null() && footprint(message.at("id")) <= ID_BYTES).then(|| message.clone());
            let open = self
                .waiters
                .values()
                .filter_map(|waiter| waiter.id.clone())
                .take(GIVEN_UP)
                .chain(self.given_up.iter().cloned())
                .collect();
            self.record(Event::Message { message, open });
            return request;
        }
        if message.at("id").as_u64().is_some_and(|request_id| self.nudges.remove(&request_id)) {
            return None;
        }
        match self.addressee(message.at("id"), via) {
            Some(request_id) => {
                let bytes = footprint(&message);
                match self.overlap.admits_bytes(bytes) {
                    true => self.deliver(request_id, Outcome::Reply(message), bytes),
                    false => self.resolve(request_id, Outcome::TooLarge),
                }
            }
            None => {
                let is_repeat = self.was_issued(message.at("id")) && !self.given_up.contains(message.at("id"));
                self.record(Event::Unmatched { reply: message, is_repeat });
            }
        }
        None
    }

    /// Whose reply this is. One with a damaged id still reaches the only request that it can belong to,
    /// so that it is reported as malformed and not as a hang.
    fn addressee(&self, id: &Value, via: Option<RequestId>) -> Option<RequestId> {
        let has_id = |waiter: &Waiter| waiter.id.as_ref() == Some(id);
        let ordinary = id.as_u64().filter(|request_id| self.waiters.get(request_id).is_some_and(has_id));
        let exact = ordinary
            .or_else(|| self.waiters.iter().find(|(_, waiter)| has_id(waiter)).map(|(request_id, _)| *request_id));
        let via = via.filter(|request_id| self.waiters.contains_key(request_id));
        exact.or(via).or_else(|| if self.is_strict || self.was_issued(id) { None } else { self.only_waiter() })
    }

    fn was_issued(&self, id: &Value) -> bool {
        id.as_u64().is_some_and(|number| (1..=self.last_request_id).contains(&number))
    }

    fn only_waiter(&self) -> Option<RequestId> {
        if self.waiters.len() == 1 { self.waiters.keys().next().copied() } else { None }
    }

    fn end(&mut self, request_id: RequestId, end: End) {
        let Some(waiter) = self.waiters.get_mut(&request_id) else { return };
        let accepted = waiter.head.as_ref().is_some_and(|head| head.status.is_success());
        let outcome = match end {
            End::Unreachable(cause) => Outcome::Unreachable(cause),
            End::Broken(cause) => Outcome::Closed(ServerExit::unexpected(format!("broke the connection ({cause})"))),
            End::Complete if accepted && waiter.id.is_none() && waiter.body.is_empty() => Outcome::Sent,
            End::Complete if accepted && waiter.id.is_some() && waiter.replies_elsewhere => return,
            End::Complete => Outcome::NoReply(std::mem::take(&mut waiter.body)),
        };
        self.resolve(request_id, outcome);
    }

    fn resolve(&mut self, request_id: RequestId, outcome: Outcome) {
        self.deliver(request_id, outcome, 0);
    }

    fn deliver(&mut self, request_id: RequestId, outcome: Outcome, footprint: usize) {
        if let Some(waiter) = self.waiters.remove(&request_id) {
            waiter.sender.send((outcome, waiter.head, footprint)).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn reply(id: Value) -> Inbound {
        Inbound::Message { value: json!({"jsonrpc": "2.0", "id": id, "result": {}}), request_id: None }
    }

    #[test]
    fn a_late_reply_is_not_given_to_the_next_request() {
        let mut router = Router::default();
        let (first, second) = (router.request_id(), router.request_id());
        let mut waiting = router.expect(second, Some(second.into()), false);
        router.route(reply(first.into()));
        assert!(waiting.try_recv().is_err());
        router.route(reply(second.into()));
        assert!(matches!(waiting.try_recv(), Ok((Outcome::Reply(_), ..))));
    }

    #[test]
    fn replies_in_flight_together_share_one_allowance() {
        let mut router = Router::default();
        let mut fit = |request_ids: &[RequestId]| -> Vec<bool> {
            let waiting: Vec<_> = request_ids.iter().map(|id| router.expect(*id, Some(json!(id)), false)).collect();
            for id in request_ids {
                let value = json!({"id": id, "result": "x".repeat(OVERLAP_BYTES / 2)});
                router.route(Inbound::Message { value, request_id: None });
            }
            waiting.into_iter().map(|mut reply| matches!(reply.try_recv(), Ok((Outcome::Reply(_), ..)))).collect()
        };
        assert_eq!(fit(&[1, 2, 3]), [true, true, false]);
        assert_eq!(fit(&[4]), [true]);
    }

    #[test]
    fn a_reply_after_an_unread_one_is_no_repeat() {
        let mut router = Router::default();
        let request_id = router.request_id();
        let _waiting = router.expect(request_id, Some(request_id.into()), false);
        router.route(Inbound::TooLarge { request_id: None });
        router.route(reply(request_id.into()));
        assert!(matches!(router.take_events()[..], [Event::Unmatched { is_repeat: false, .. }]));
    }

    #[test]
    fn a_damaged_id_reaches_the_only_request() {
        let mut router = Router::default();
        let request_id = router.request_id();
        let mut waiting = router.expect(request_id, Some(request_id.into()), false);
        router.route(reply(json!("1")));
        assert!(matches!(waiting.try_recv(), Ok((Outcome::Reply(_), ..))));
    }
}
