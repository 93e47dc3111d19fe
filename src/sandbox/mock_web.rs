//! A web server on loopback, so that a tool that wants a URL has one that answers.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use hyper::StatusCode;
use hyper::header::{CONTENT_TYPE, LOCATION};
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use super::samples;
use crate::util::http::{self, Response};
use crate::util::text::stable_hash;

/// Below the ephemeral range of Linux, macOS and Windows.
const FIRST_PORT: u16 = 20_000;
const PORTS: u64 = 10_000;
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
        let thread = thread::Builder::new().name("mock-web".to_owned()).spawn(move || {
            let outcome =
                tokio::runtime::Builder::new_current_thread().enable_all().build().and_then(|runtime| {
                    runtime.block_on(async {
                        let listener = TcpListener::from_std(listener)?;
                        let _ = ready.send(Ok(()));
                        tokio::spawn(http::serve(listener, MAX_TIME, |request| async move {
                            Ok(page(request.uri().path()))
                        }));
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

fn page(path: &str) -> Response {
    let ok = |media_type, body: &'static [u8]| http::response(StatusCode::OK, &[(CONTENT_TYPE, media_type)], body);
    let bare = |status| http::response(status, &[], "");
    let redirect = |to| http::response(StatusCode::FOUND, &[(LOCATION, to)], "");
    match path.trim_start_matches('/') {
        "robots.txt" => ok("text/plain", b"User-agent: *\nAllow: /\n"),
        "feed.xml" => ok("application/rss+xml", samples::FEED),
        "latin1" => ok("text/plain; charset=iso-8859-1", b"sample caf\xe9 na\xefve\n"),
        "missing" => bare(StatusCode::NOT_FOUND),
        "error" => bare(StatusCode::INTERNAL_SERVER_ERROR),
        "empty" => bare(StatusCode::NO_CONTENT),
        "redirect" => redirect("/"),
        "loop" => redirect("/loop"),
        name => {
            let file = samples::files().iter().find(|file| file.name == name).unwrap_or(&samples::PAGE);
            ok(file.media_type, file.bytes)
        }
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
        assert!(exchange(&mock_web, format!("GET /{filler}").as_bytes()).starts_with("HTTP/1.1 431"));
        assert!(exchange(&mock_web, b"\x16\x03\x01").starts_with("HTTP/1.1 400"));
    }

    #[test]
    fn the_port_follows_the_seed_while_it_is_free() {
        let (first, second) = (MockWeb::start(31_415).unwrap(), MockWeb::start(31_415).unwrap());
        assert!((20_000..30_000).contains(&first.address.port()));
        assert_ne!(first.address, second.address);
    }
}
