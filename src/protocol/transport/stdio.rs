//! The stdio transport: one message per line, to and from a process that we launched.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::{mpsc, watch};
use tokio::task::{JoinHandle, yield_now};
use tokio::time::timeout;

use super::decode::{LineDecoder, is_cut_short};
use super::lines::{Line, Lines};
use super::message::{Inbound, Inbox, ServerExit};
use super::process::{self, Process, Stop};

const PIPE_SIZE: usize = 64 << 10;
const STDERR_TAIL: usize = 4096;
/// Frames that may wait for a server that does not read; later ones are dropped and time out.
const WRITE_QUEUE: usize = 4096;
/// How long pipes are read after the process has gone.
const DRAIN: Duration = Duration::from_millis(500);

type Tail = Arc<Mutex<VecDeque<u8>>>;

pub struct Stdio {
    pub process_id: Option<u32>,
    outgoing: mpsc::Sender<Vec<u8>>,
    stop: mpsc::Sender<Stop>,
    /// The supervisor drops the other end when all is over.
    finished: watch::Receiver<()>,
    tail: Tail,
    /// A second handle on the stderr pipe, which like the first does not block.
    #[cfg(unix)]
    unread: std::fs::File,
}

struct Tasks {
    writer: JoinHandle<()>,
    reader: JoinHandle<()>,
    stderr: JoinHandle<()>,
}

impl Stdio {
    pub fn launch(command: Command, inbox: Inbox) -> io::Result<Self> {
        let (process, pipes) = Process::spawn(command)?;
        let (outgoing, queue) = mpsc::channel(WRITE_QUEUE);
        let (stop, stop_requests) = mpsc::channel(1);
        let (running, finished) = watch::channel(());
        let tail = Tail::default();
        #[cfg(unix)]
        let unread = std::os::fd::AsFd::as_fd(&pipes.stderr).try_clone_to_owned()?.into();
        let tasks = Tasks {
            writer: tokio::spawn(write(pipes.stdin, queue)),
            reader: tokio::spawn(read(pipes.stdout, inbox.clone())),
            stderr: tokio::spawn(keep_tail(pipes.stderr, tail.clone())),
        };
        let (kept, process_id) = (tail.clone(), process.id());
        tokio::spawn(async move {
            let (how, expected) = supervise(process, tasks, stop_requests).await;
            inbox(Inbound::Closed(ServerExit { how, stderr: tail_text(&kept), expected }));
            drop(running);
        });
        Ok(Self {
            process_id,
            outgoing,
            stop,
            finished,
            tail,
            #[cfg(unix)]
            unread,
        })
    }

    pub fn write(&self, bytes: Vec<u8>) {
        self.outgoing.try_send(bytes).ok();
    }

    pub fn is_backed_up(&self) -> bool {
        self.outgoing.capacity() < WRITE_QUEUE / 2
    }

    /// With what still waits in the pipe, since a reply can overtake the trace that was logged before it.
    pub fn stderr_tail(&self) -> String {
        #[cfg(unix)]
        for _ in 0..PIPE_SIZE / STDERR_TAIL {
            let mut chunk = [0; STDERR_TAIL];
            let Ok(length @ 1..) = io::Read::read(&mut &self.unread, &mut chunk) else { break };
            append(&self.tail, &chunk[..length]);
        }
        tail_text(&self.tail)
    }

    /// Ends the process group and waits until its output has been read.
    pub async fn close(&self, stop: Stop) {
        self.stop.try_send(stop).ok();
        self.finished.clone().changed().await.ok();
    }
}

/// Runs until the process is gone. Returns how it ended, and whether we asked for that.
async fn supervise(mut process: Process, mut tasks: Tasks, mut stop_requests: mpsc::Receiver<Stop>) -> (String, bool) {
    let mut stdout_open = true;
    let (status, expected) = tokio::select! {
        biased;
        status = process.wait() => (status, false),
        _ = &mut tasks.reader => {
            stdout_open = false;
            (timeout(DRAIN, process.wait()).await.ok().flatten(), false)
        }
        stop = stop_requests.recv() => {
            tasks.writer.abort();
            (process.stop(stop.unwrap_or(Stop::Now)).await, true)
        }
    };
    process.end().await;
    let drained = async {
        if stdout_open {
            (&mut tasks.reader).await.ok();
        }
        (&mut tasks.stderr).await.ok();
    };
    timeout(DRAIN, drained).await.ok();
    [tasks.writer, tasks.reader, tasks.stderr].iter().for_each(JoinHandle::abort);
    let how = match (status, expected) {
        (Some(status), _) => process::describe(status),
        (None, true) => ServerExit::KILLED.to_owned(),
        (None, false) => "closed its stdout".to_owned(),
    };
    (how, expected)
}

async fn write(mut stdin: ChildStdin, mut queue: mpsc::Receiver<Vec<u8>>) {
    while let Some(mut bytes) = queue.recv().await {
        // Frames that wait together go in one system call.
        while let Some(next) = (bytes.len() < PIPE_SIZE).then(|| queue.try_recv().ok()).flatten() {
            bytes.extend(next);
        }
        if stdin.write_all(&bytes).await.is_err() {
            return;
        }
    }
}

async fn read(mut stdout: ChildStdout, inbox: Inbox) {
    let (mut lines, mut decoder, mut chunk) = (Lines::default(), LineDecoder::default(), vec![0; PIPE_SIZE]);
    let mut deliver = |line: Line| match line {
        Line::Whole(bytes) => decoder.decode(bytes).into_iter().for_each(&*inbox),
        Line::TooLong => inbox(Inbound::TooLarge { request_id: None }),
    };
    while let Ok(length @ 1..) = stdout.read(&mut chunk).await {
        lines.feed(&chunk[..length], &mut deliver);
        // A flood would keep timers and signals waiting for many chunks.
        if length == PIPE_SIZE {
            yield_now().await;
        }
    }
    // A message that the end of the process cut short is not noise, least of all when we ended it.
    lines.finish(|line| match line {
        Line::Whole(bytes) if is_cut_short(bytes) => {}
        line => deliver(line),
    });
}

async fn keep_tail(mut stderr: ChildStderr, tail: Tail) {
    let mut chunk = vec![0; PIPE_SIZE];
    while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
        append(&tail, &chunk[..length]);
    }
}

fn append(tail: &Tail, bytes: &[u8]) {
    let mut tail = tail.lock();
    tail.extend(&bytes[bytes.len().saturating_sub(STDERR_TAIL)..]);
    let excess = tail.len().saturating_sub(STDERR_TAIL);
    tail.drain(..excess);
}

fn tail_text(tail: &Tail) -> String {
    let mut tail = tail.lock();
    let was_cut = tail.len() == STDERR_TAIL;
    let text = String::from_utf8_lossy(tail.make_contiguous());
    // A cut first line could hold the end of a secret, which redaction would not recognise.
    let whole = if was_cut { text.split_once('\n').map_or("", |(_, rest)| rest) } else { &text };
    whole.trim().to_owned()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_tail_holds_what_the_reading_task_has_not_seen_yet() {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", "echo trace >&2; : >written; read line"]).current_dir(&folder);
        let stdio = Stdio::launch(command, Arc::new(|_| {})).unwrap();
        // Without an `await`, no task runs.
        while !folder.path().join("written").exists() {
            std::thread::sleep(Duration::from_millis(5));
        }
        assert_eq!(stdio.stderr_tail(), "trace");
        assert_eq!(stdio.stderr_tail(), "trace");
        stdio.close(Stop::Now).await;
    }
}
