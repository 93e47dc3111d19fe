//! Moves bytes to and from a server, and hides nothing that comes back.

pub mod decode;
mod event_stream;
mod http;
mod intake;
pub mod lines;
mod message;
pub mod process;
pub mod repair;
mod stdio;

use tokio::task::AbortHandle;

pub use event_stream::{EventParser, StreamEvent};
pub use http::{Http, HttpError, client_builder, describe, http_client};
pub use message::*;
pub use process::Stop;
pub use stdio::Stdio;

use crate::protocol::target::TransportKind;

pub enum Transport {
    Stdio(Stdio),
    Http(Http),
}

impl Transport {
    pub fn kind(&self) -> TransportKind {
        match self {
            Self::Stdio(_) => TransportKind::Stdio,
            Self::Http(http) => http.kind(),
        }
    }

    /// Queues the frame. Over HTTP, the handle abandons its request.
    pub fn send(&self, frame: Frame) -> Option<AbortHandle> {
        match self {
            Self::Stdio(stdio) => {
                let mut line = frame.bytes;
                line.push(b'\n');
                stdio.write(line);
                None
            }
            Self::Http(http) => Some(http.post(frame)),
        }
    }

    /// Queues the answer to a server's request, unless so many are waiting that it cannot be reading them.
    pub fn answer(&self, frame: Frame) {
        match self {
            Self::Stdio(stdio) if stdio.is_backed_up() => {}
            Self::Stdio(_) => drop(self.send(frame)),
            Self::Http(http) => http.answer(frame),
        }
    }

    pub fn stderr_tail(&self) -> String {
        match self {
            Self::Stdio(stdio) => stdio.stderr_tail(),
            Self::Http(_) => String::new(),
        }
    }
}
