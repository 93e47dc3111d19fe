//! Keeps signals and changes of priority among the server's own processes.

use libc::pid_t;

use super::caller::{Caller, field};
use super::calls::Target;
use super::listener::Answer;
use crate::sandbox::isolation::{Denials, Refusal};

/// Ancestors that are looked at. Ids are reused, so a chain could be a ring.
const GENERATIONS: usize = 256;

pub struct Processes {
    /// The process that we launched.
    first: pid_t,
    denials: Denials,
}

struct Status {
    process: pid_t,
    parent: pid_t,
    group: pid_t,
}

impl Processes {
    pub fn new(first: pid_t, denials: Denials) -> Self {
        Self { first, denials }
    }

    /// A group counts as its leader does.
    pub fn signal(&self, caller: &Caller, target: Target) -> Answer {
        let id = match (target, caller.int(0)) {
            (Target::ProcessOrGroup, -1) => None,
            (Target::ProcessOrGroup, 0) => status(caller.thread).map(|status| status.group),
            (Target::ProcessOrGroup, id) => id.checked_abs(),
            (Target::Process, id) => Some(id),
            (Target::Descriptor, number) => caller.descriptor_field(number, "Pid").and_then(|id| id.parse().ok()),
        };
        id.map_or_else(|| self.refuse(), |id| self.touch(id))
    }

    pub fn touch(&self, id: pid_t) -> Answer {
        let Some(target) = status(id) else { return Answer::Fail(libc::ESRCH) };
        // An orphan has lost its ancestors but not its group.
        let mut line = std::iter::successors(Some(target), |child| status(child.parent)).take(GENERATIONS);
        if line.any(|one| one.process == self.first || one.group == self.first) {
            Answer::Proceed
        } else {
            self.refuse()
        }
    }

    pub fn refuse(&self) -> Answer {
        self.denials.record(Refusal::Process);
        Answer::Fail(libc::EPERM)
    }
}

fn status(id: pid_t) -> Option<Status> {
    let text = std::fs::read(format!("/proc/{id}/status")).ok()?;
    let text = String::from_utf8_lossy(&text);
    let number = |name| field(&text, name)?.parse().ok();
    Some(Status { process: number("Tgid")?, parent: number("PPid")?, group: number("NSpgid").unwrap_or_default() })
}
