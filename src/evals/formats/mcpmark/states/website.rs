//! Serves a folder of pages on loopback, and logs each request for the verifier.

use std::fs::{self, File};
use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use serde::Serialize;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};
use tokio::time::{sleep, timeout};

const MAX_REQUEST: u64 = 16 << 20;
const MAX_TIME: Duration = Duration::from_secs(60);
const MEDIA_TYPES: [(&str, &str); 13] = [
    ("html", "text/html; charset=utf-8"),
    ("htm", "text/html; charset=utf-8"),
    ("css", "text/css"),
    ("js", "text/javascript"),
    ("mjs", "text/javascript"),
    ("json", "application/json"),
    ("txt", "text/plain; charset=utf-8"),
    ("csv", "text/csv"),
    ("svg", "image/svg+xml"),
    ("png", "image/png"),
    ("jpg", "image/jpeg"),
    ("jpeg", "image/jpeg"),
    ("pdf", "application/pdf"),
];

/// Stops when it is dropped.
pub struct Website {
    pub origin: String,
    accepting: JoinHandle<()>,
}

struct Pages {
    root: PathBuf,
    log: Mutex<File>,
}

#[derive(Serialize)]
struct Request {
    method: String,
    /// With the query.
    path: String,
    body: String,
}

impl Website {
    pub async fn serve(root: &Path, log: &Path) -> io::Result<Self> {
        let pages = Arc::new(Pages { root: root.canonicalize()?, log: Mutex::new(File::create(log)?) });
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let origin = format!("http://{}", listener.local_addr()?);
        let accepting = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                match listener.accept().await {
                    Ok((stream, _)) => drop(connections.spawn(timeout(MAX_TIME, pages.clone().answer(stream)))),
                    // Out of descriptors, most likely.
                    Err(_) => sleep(Duration::from_millis(50)).await,
                }
                while connections.try_join_next().is_some() {}
            }
        });
        Ok(Self { origin, accepting })
    }
}

impl Drop for Website {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

impl Pages {
    /// Every method gets the file at its path, so that a form can post to a plain page.
    async fn answer(self: Arc<Self>, mut stream: TcpStream) -> io::Result<()> {
        let request = read(&mut stream).await?;
        self.log.lock().write_all(format!("{}\n", serde_json::to_string(&request)?).as_bytes())?;
        let (status, media_type, body) = match self.page(&request.path) {
            Some((media_type, body)) => ("200 OK", media_type, body),
            None => ("404 Not Found", "text/plain", b"Not found".to_vec()),
        };
        let head = format!(
            "HTTP/1.1 {status}\r\nConnection: close\r\nCache-Control: no-store\r\nContent-Type: {media_type}\r\n\
             Content-Length: {}\r\n\r\n",
            body.len()
        );
        stream.write_all(&[head.as_bytes(), if request.method == "HEAD" { &[] } else { &body }].concat()).await?;
        stream.shutdown().await
    }

    fn page(&self, target: &str) -> Option<(&'static str, Vec<u8>)> {
        let name = percent_decode_str(target.split('?').next()?).decode_utf8().ok()?;
        let path = self.root.join(name.trim_start_matches('/'));
        let path = if path.is_dir() { path.join("index.html") } else { path };
        // The verifier, with the answers, lies just outside.
        let path = path.canonicalize().ok().filter(|path| path.starts_with(&self.root) && path.is_file())?;
        let extension = path.extension().unwrap_or_default();
        let known = MEDIA_TYPES.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known));
        Some((known.map_or("application/octet-stream", |(_, media_type)| media_type), fs::read(&path).ok()?))
    }
}

async fn read(stream: &mut TcpStream) -> io::Result<Request> {
    let (mut stream, mut received) = (stream.take(MAX_REQUEST), Vec::new());
    while stream.read_buf(&mut received).await? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut head = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(start) = head.parse(&received).map_err(io::Error::other)? else { continue };
        let length = head.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"));
        let length = length.and_then(|header| str::from_utf8(header.value).ok()?.parse().ok()).unwrap_or(0);
        if let Some(body) = received.get(start..start.saturating_add(length)) {
            let [method, path] = [head.method, head.path].map(|part| part.unwrap_or_default().to_owned());
            return Ok(Request { method, path, body: String::from_utf8_lossy(body).into_owned() });
        }
    }
    Err(io::ErrorKind::UnexpectedEof.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn serves_and_logs_only_what_is_in_its_folder() {
        let task = tempfile::tempdir().unwrap();
        let (root, log) = (task.path().join("site"), task.path().join("log"));
        fs::create_dir(&root).unwrap();
        fs::write(root.join("index.html"), "home").unwrap();
        fs::write(task.path().join("verify.py"), "answers").unwrap();
        let website = Website::serve(&root, &log).await.unwrap();
        let send = async |request: &str| {
            let mut stream = TcpStream::connect(website.origin.trim_start_matches("http://")).await.unwrap();
            stream.write_all(request.as_bytes()).await.unwrap();
            let mut reply = String::new();
            stream.read_to_string(&mut reply).await.unwrap();
            reply
        };
        assert!(send("POST /?a=1 HTTP/1.1\r\nContent-Length: 3\r\n\r\nb=2").await.ends_with("\r\n\r\nhome"));
        assert_eq!(fs::read_to_string(&log).unwrap(), "{\"method\":\"POST\",\"path\":\"/?a=1\",\"body\":\"b=2\"}\n");
        for path in ["/../verify.py", "/%2e%2e/verify.py", "/missing"] {
            assert!(send(&format!("GET {path} HTTP/1.1\r\n\r\n")).await.starts_with("HTTP/1.1 404"), "{path}");
        }
    }
}
