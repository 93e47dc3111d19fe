//! Serves a folder of pages on loopback, and logs each request for the verifier.

use std::fs::{self, File};
use std::io::{self, Write};
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, Limited};
use hyper::StatusCode;
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use serde::Serialize;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::util::http;

const MAX_BODY: usize = 16 << 20;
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
        let accepting = tokio::spawn(http::serve(listener, MAX_TIME, move |request| pages.clone().answer(request)));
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
    async fn answer(self: Arc<Self>, request: http::Request) -> http::Outcome {
        let (head, body) = request.into_parts();
        let body = String::from_utf8_lossy(&Limited::new(body, MAX_BODY).collect().await?.to_bytes()).into_owned();
        let logged = Request { method: head.method.to_string(), path: head.uri.to_string(), body };
        self.log.lock().write_all(format!("{}\n", serde_json::to_string(&logged)?).as_bytes())?;
        let (status, media_type, body) = match self.page(head.uri.path()) {
            Some((media_type, body)) => (StatusCode::OK, media_type, body),
            None => (StatusCode::NOT_FOUND, "text/plain", b"Not found".to_vec()),
        };
        Ok(http::response(status, &[(CACHE_CONTROL, "no-store"), (CONTENT_TYPE, media_type)], body))
    }

    fn page(&self, path: &str) -> Option<(&'static str, Vec<u8>)> {
        let name = percent_decode_str(path).decode_utf8().ok()?;
        let path = self.root.join(name.trim_start_matches('/'));
        let path = if path.is_dir() { path.join("index.html") } else { path };
        // The verifier, with the answers, lies just outside.
        let path = path.canonicalize().ok().filter(|path| path.starts_with(&self.root) && path.is_file())?;
        let extension = path.extension().unwrap_or_default();
        let known = MEDIA_TYPES.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known));
        Some((known.map_or("application/octet-stream", |(_, media_type)| media_type), fs::read(&path).ok()?))
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpStream;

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
