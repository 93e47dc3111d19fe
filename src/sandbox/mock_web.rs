//! A web server on loopback, so that a tool that wants a URL has one that answers.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::samples;
use crate::util::text::stable_hash;

/// Below the ephemeral range of Linux, macOS and Windows.
const FIRST_PORT: u16 = 20_000;
const PORTS: u64 = 10_000;
const MAX_HEAD: u64 = 64 << 10;
const MAX_BODY: u64 = 16 << 20;
const MAX_CONNECTIONS: usize = 128;
const MAX_TIME: Duration = Duration::from_secs(5);

pub struct MockWeb {
    address: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl MockWeb {
    /// It has a thread of its own: a busy audit must not make a fetching tool look slow.
    pub fn start(seed: u64) -> io::Result<Self> {
        let bind = |port| std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = bind(FIRST_PORT + (stable_hash(&[&seed.to_string()]) % PORTS) as u16).or_else(|_| bind(0))?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let (stop, stopped) = oneshot::channel();
        let (ready, readiness) = std::sync::mpsc::channel();
        let thread = thread::Builder::new().name("decoy".to_owned()).spawn(move || {
            let outcome = tokio::runtime::Builder::new_current_thread().enable_all().build().and_then(|runtime| {
                runtime.block_on(async {
                    let listener = TcpListener::from_std(listener)?;
                    let _ = ready.send(Ok(()));
                    tokio::spawn(accept(listener));
                    let _ = stopped.await;
                    Ok(())
                })
            });
            let _ = ready.send(outcome);
        })?;
        readiness.recv().map_err(io::Error::other)??;
        Ok(Self { address, running: Some((stop, thread)) })
    }

    pub fn origin(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for MockWeb {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

async fn accept(listener: TcpListener) {
    let mut connections = JoinSet::new();
    loop {
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        match listener.accept().await {
            Ok((stream, _)) => drop(connections.spawn(timeout(MAX_TIME, answer(stream)))),
            // Out of descriptors, most likely.
            Err(_) => sleep(Duration::from_millis(50)).await,
        }
    }
}

async fn answer(mut stream: TcpStream) -> io::Result<()> {
    let mut received = Vec::new();
    let reply = loop {
        let room = MAX_HEAD.saturating_sub(received.len() as u64);
        let ended = (&mut stream).take(room).read_buf(&mut received).await? == 0;
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(&received) {
            Ok(httparse::Status::Partial) if !ended => {}
            Ok(httparse::Status::Complete(_)) => {
                break Page::at(request.path.unwrap_or("/")).render(request.method != Some("HEAD"));
            }
            _ => break Page::status("400 Bad Request").render(true),
        }
    };
    stream.write_all(&reply).await?;
    stream.shutdown().await?;
    // Closing with a body unread would reset the connection, and the client could lose the reply.
    tokio::io::copy(&mut stream.take(MAX_BODY), &mut tokio::io::sink()).await.map(drop)
}

struct Page {
    status: &'static str,
    header: Option<(&'static str, &'static str)>,
    body: &'static [u8],
}

impl Page {
    fn at(target: &str) -> Self {
        let redirect = |to| Self { header: Some(("Location", to)), ..Self::status("302 Found") };
        match target.split(['?', '#']).next().unwrap_or_default().trim_start_matches('/') {
            "robots.txt" => Self::ok("text/plain", b"User-agent: *\nAllow: /\n"),
            "feed.xml" => Self::ok("application/rss+xml", samples::text::FEED.as_bytes()),
            "latin1" => Self::ok("text/plain; charset=iso-8859-1", b"sample caf\xe9 na\xefve\n"),
            "missing" => Self::status("404 Not Found"),
            "error" => Self::status("500 Internal Server Error"),
            "empty" => Self::status("204 No Content"),
            "redirect" => redirect("/"),
            "loop" => redirect("/loop"),
            name => match samples::files().iter().find(|file| file.name == name) {
                Some(file) => Self::ok(file.media_type, &file.bytes),
                None => Self::ok("text/html; charset=utf-8", samples::text::PAGE.as_bytes()),
            },
        }
    }

    fn ok(media_type: &'static str, body: &'static [u8]) -> Self {
        Self { status: "200 OK", header: Some(("Content-Type", media_type)), body }
    }

    fn status(status: &'static str) -> Self {
        Self { status, header: None, body: b"" }
    }

    fn render(&self, with_body: bool) -> Vec<u8> {
        let mut head = format!("HTTP/1.1 {}\r\nConnection: close\r\n", self.status);
        if let Some((name, value)) = self.header {
            head += &format!("{name}: {value}\r\n");
        }
        if !self.status.starts_with("204") {
            head += &format!("Content-Length: {}\r\n", self.body.len());
        }
        [head.as_bytes(), b"\r\n", if with_body { self.body } else { b"" }].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::{Read, Write};

    fn exchange(mock_web: &MockWeb, request: &[u8]) -> String {
        let mut stream = std::net::TcpStream::connect(mock_web.address).unwrap();
        stream.write_all(request).unwrap();
        let mut reply = Vec::new();
        stream.read_to_end(&mut reply).unwrap();
        String::from_utf8_lossy(&reply).into_owned()
    }

    #[test]
    fn each_path_has_its_answer() {
        let mock_web = MockWeb::start(1).unwrap();
        for (line, expected) in [
            ("GET /", "<title>Sample page</title>"),
            ("PURGE /any/thing", "<title>Sample page</title>"),
            ("GET /notes.txt?a=1", "\r\n\r\nsample text\n"),
            ("GET /image.png", "Content-Type: image/png"),
            ("GET /robots.txt", "Allow: /"),
            ("GET /feed.xml", "<rss"),
            ("GET /missing", " 404 "),
            ("GET /error", " 500 "),
            ("GET /empty", " 204 "),
            ("GET /redirect", "Location: /\r\n"),
            ("GET /loop", "Location: /loop\r\n"),
            ("GET /latin1", "caf\u{fffd}"),
        ] {
            assert!(exchange(&mock_web, format!("{line} HTTP/1.1\r\n\r\n").as_bytes()).contains(expected), "{line}");
        }
        assert!(exchange(&mock_web, b"HEAD / HTTP/1.1\r\n\r\n").ends_with("\r\n\r\n"));
    }

    #[test]
    fn a_large_body_is_accepted_and_a_broken_or_endless_head_is_not() {
        let mock_web = MockWeb::start(2).unwrap();
        let filler = "a".repeat(1 << 20);
        let post = format!("POST / HTTP/1.1\r\nContent-Length: {}\r\n\r\n{filler}", filler.len());
        assert!(exchange(&mock_web, post.as_bytes()).starts_with("HTTP/1.1 200"));
        assert!(exchange(&mock_web, format!("GET /{filler}").as_bytes()).starts_with("HTTP/1.1 400"));
        assert!(exchange(&mock_web, b"\x16\x03\x01").starts_with("HTTP/1.1 400"));
    }

    #[test]
    fn the_port_follows_the_seed_while_it_is_free() {
        let (first, second) = (MockWeb::start(31_415).unwrap(), MockWeb::start(31_415).unwrap());
        assert!((20_000..30_000).contains(&first.address.port()));
        assert_ne!(first.address, second.address);
    }
}
