//! A thread of ours that decides the system calls whose arguments Landlock and seccomp cannot judge.
//!
//! It reads an argument and then lets the call go on, so a server that swaps the argument in between gets past it.
//! That stops accidents, not attacks. If the thread dies, the kernel fails every such call.

mod caller;
mod calls;
mod dns;
mod files;
mod hosts;
mod listener;
mod own_sockets;
mod processes;
mod shared_memory;
mod sockets;

use std::io;
use std::sync::Arc;
use std::time::Instant;

use crate::sandbox::isolation::{Denials, Policy, Refusal};
use caller::Caller;
pub use calls::{Call, watched};
use files::Files;
use listener::{Answer, Decision, Listener};
pub use listener::{HANDOVER_FLAGS, Handover};
use processes::Processes;
use sockets::Sockets;

/// A process can have one supervisor, which some container runtimes take, and Yama can hide a child's memory.
pub fn is_possible() -> bool {
    let yama = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    // SAFETY: the call has no arguments.
    let is_hidden = yama.trim() == "3" || (yama.trim() == "2" && unsafe { libc::geteuid() } != 0);
    !is_hidden && listener::is_available()
}

/// Starts the supervisor of one launch. It ends with the last process of that launch.
pub fn start(policy: &Policy) -> io::Result<Handover> {
    let (handover, reception) = listener::channel()?;
    let (files, sockets, denials) = (Files::new(policy), Sockets::new(policy), policy.denials.clone());
    std::thread::Builder::new().name("supervisor".to_owned()).spawn(move || {
        if let Some((listener, first)) = reception.receive() {
            let processes = Processes::new(first, denials.clone());
            Supervisor { listener: Arc::new(listener), files, sockets, processes, denials }.run();
        }
    })?;
    Ok(handover)
}

struct Supervisor {
    listener: Arc<Listener>,
    files: Files,
    sockets: Sockets,
    processes: Processes,
    denials: Denials,
}

impl Supervisor {
    fn run(mut self) {
        while let Some(notice) = self.listener.next() {
            let began = Instant::now();
            let caller = Caller { thread: notice.pid.cast_signed(), arguments: notice.data.args };
            let call = watched().find(|(number, _)| *number == libc::c_long::from(notice.data.nr));
            let decision = call.map_or(Decision::Now(Answer::REFUSE), |(_, call)| self.decide(call, &caller));
            self.denials.add_delay(began.elapsed());
            match decision {
                Decision::Now(answer) => self.listener.answer(notice.id, answer),
                Decision::Later(decide) => {
                    let listener = self.listener.clone();
                    if std::thread::Builder::new().spawn(move || listener.answer(notice.id, decide())).is_err() {
                        self.listener.answer(notice.id, Answer::Fail(libc::EAGAIN));
                    }
                }
            }
        }
    }

    fn decide(&mut self, call: Call, caller: &Caller) -> Decision {
        let Self { files, sockets, processes, .. } = self;
        Decision::Now(match call {
            Call::Open { at, flags } => files.open(caller, at, flags),
            Call::Truncate(at) => files.truncate(caller, at),
            Call::Create(at) => files.create(caller, at),
            Call::Remove(at) => files.remove(caller, at),
            Call::Rename(from, to) => files.rename(caller, from, to),
            Call::Link(from, to) => files.link(caller, from, to),
            Call::Metadata { at, flags } => files.set_metadata(caller, at, flags),
            Call::MetadataOfOpenFile => files.set_metadata_of_open_file(caller),
            Call::Ioctl => files.ioctl(caller),
            Call::Connect => return sockets.connect(caller, files),
            Call::Bind => sockets.bind(caller, files),
            Call::Listen => sockets.listen(caller),
            Call::SendTo => return sockets.send_to(caller, files),
            Call::SendMessage => return sockets.send_messages(caller, 1, files),
            Call::SendMessages => return sockets.send_messages(caller, caller.int(2).cast_unsigned(), files),
            Call::Signal(target) => processes.signal(caller, target),
            Call::Schedule => processes.touch(caller.int(0)),
            Call::Priority { of_process } if caller.int(0) == of_process => processes.touch(caller.int(1)),
            Call::Priority { .. } => processes.refuse(),
            Call::SystemV => {
                self.denials.record(Refusal::SystemV);
                Answer::REFUSE
            }
        })
    }
}
