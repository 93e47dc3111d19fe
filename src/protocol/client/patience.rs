//! Waits for a slow call: longer while it reports progress, and with a check that its server is alive.

use std::time::Duration;

use serde_json::json;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout_at};

use super::Client;
use super::router::Resolution;
use crate::protocol::target::TransportKind;
use crate::protocol::transport::{Frame, RequestId};

/// How many times its limit a call may take if it keeps reporting progress.
const PROGRESS_FACTOR: u32 = 6;
const FIRST_NUDGE: Duration = Duration::from_millis(500);
const BETWEEN_NUDGES: Duration = Duration::from_millis(100);
const NUDGES: u32 = 4;

impl Client {
    /// From now on, progress starts a call's time limit again, up to a multiple of `timeout`.
    pub fn wait_for_progress(&self, timeout: Duration) {
        self.shared.context.lock().longest_wait = Some(timeout.saturating_mul(PROGRESS_FACTOR));
    }

    /// Whether the last call that ran out of time was still reporting progress.
    pub fn gave_up_on_progress(&self) -> bool {
        self.shared.router.lock().gave_up_on_progress
    }

    pub(super) async fn wait(
        &self,
        request_id: RequestId,
        mut reply: oneshot::Receiver<Resolution>,
        limit: Duration,
        is_call: bool,
    ) -> Option<Resolution> {
        let longest = if is_call { self.shared.context.lock().longest_wait } else { None };
        let Some(longest) = longest else {
            return tokio::time::timeout(limit, reply).await.ok()?.ok();
        };
        let (began, longest) = (Instant::now(), longest.min(limit.saturating_mul(PROGRESS_FACTOR)).max(limit));
        let nudges = if self.transport_kind() == TransportKind::Stdio { NUDGES } else { 0 };
        for nudge in 0..nudges {
            let due = (FIRST_NUDGE + BETWEEN_NUDGES * nudge).min(limit);
            if let Ok(resolution) = timeout_at(began + due, &mut reply).await {
                return resolution.ok();
            }
            if nudge > 0 && self.shared.router.lock().nudges.is_empty() {
                break;
            }
            self.nudge();
        }
        let mut allowed = limit;
        loop {
            if let Ok(resolution) = tokio::time::timeout(allowed.saturating_sub(began.elapsed()), &mut reply).await {
                return resolution.ok();
            }
            let mut router = self.shared.router.lock();
            let earned = router.last_progress(request_id).map_or(limit, |last| (last - began).saturating_add(limit));
            router.gave_up_on_progress = earned > longest;
            if earned.min(longest) <= allowed {
                return None;
            }
            allowed = earned.min(longest);
        }
    }

    /// A Python server whose main task has died cannot exit until the thread that reads stdin has had more lines.
    fn nudge(&self) {
        let request = self.prepare(self.revision().control_method(), json!({}));
        self.shared.router.lock().nudges.insert(request.request_id);
        self.shared.transmit(Frame {
            request_id: request.request_id,
            bytes: request.payload.bytes(),
            headers: request.headers,
        });
    }
}
