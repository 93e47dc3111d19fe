//! Asks the person at the terminal whether to call the tools that may write.

use std::io::IsTerminal;

use futures_util::future::BoxFuture;
use tokio::sync::oneshot;

use super::console::Stream;
use crate::catalog::safety::Ask;
use crate::util::text::count;

/// `None` where no one is there to answer. Some CI services give their jobs a terminal.
pub fn at_terminal() -> Option<Ask> {
    let is_ci = std::env::var_os("CI").is_some_and(|value| !value.is_empty());
    (std::io::stdin().is_terminal() && std::io::stderr().is_terminal() && !is_ci && is_in_foreground()).then_some(ask)
}

/// A background job that reads the terminal is stopped.
fn is_in_foreground() -> bool {
    #[cfg(unix)]
    // SAFETY: both calls take plain integers. The first fails if the terminal is not the one that controls us.
    return unsafe { [-1, libc::getpgrp()].contains(&libc::tcgetpgrp(libc::STDIN_FILENO)) };
    #[cfg(not(unix))]
    true
}

fn ask(tools: usize) -> BoxFuture<'static, bool> {
    let tools = count(tools, "tool");
    Stream::Err.print(&format!("Include {tools} as well? Say yes only if the server's data is a throw-away. [y/N] "));
    let (sender, answer) = oneshot::channel();
    // On a thread, so that Ctrl-C is still heard.
    let read = move || sender.send(std::io::stdin().lines().next().and_then(Result::ok));
    std::thread::Builder::new().spawn(read).ok();
    Box::pin(async {
        answer.await.ok().flatten().is_some_and(|line| ["y", "yes"].contains(&line.trim().to_lowercase().as_str()))
    })
}
