//! The loopback address that the browser returns to (RFC 8252, section 7.3).

use std::net::Ipv4Addr;
use std::sync::OnceLock;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use hyper::StatusCode;
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE};
use tokio::net::{TcpListener, TcpStream};
use url::Url;

use super::error::LoginError;
use crate::util::http;

const PATH: &str = "/callback";

pub struct Callback {
    listener: TcpListener,
    pub uri: String,
}

impl Callback {
    pub async fn listen(port: u16) -> Result<Self, LoginError> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(failure)?;
        Ok(Self { uri: format!("http://{}{PATH}", listener.local_addr().map_err(failure)?), listener })
    }

    /// The first URL requested that carries the state. Anything else is turned away, and does not end the wait.
    pub async fn wait(&self, state: &str) -> Result<Url, LoginError> {
        // Side by side, since browsers open connections that they never use.
        let mut visits = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept() => visits.push(self.answer(accepted.map_err(failure)?.0, state)),
                Some(visit) = visits.next() => if let Some(url) = visit {
                    return Ok(url);
                },
            }
        }
    }

    async fn answer(&self, mut stream: TcpStream, state: &str) -> Option<Url> {
        let (base, returned) = (Url::parse(&self.uri).ok()?, OnceLock::new());
        let is_awaited = |url: &Url| url.path() == PATH && parameter(url, "state").is_some_and(|given| given == state);
        let page = |request: http::Request| {
            let (status, text) = match base.join(&request.uri().to_string()).ok().filter(is_awaited) {
                Some(url) => {
                    returned.get_or_init(|| url);
                    (StatusCode::OK, "mcp-audit has the answer. You can close this tab and return to the terminal.\n")
                }
                None => (StatusCode::BAD_REQUEST, "This is not the login that mcp-audit is waiting for.\n"),
            };
            std::future::ready(Ok(http::response(
                status,
                &[(CONTENT_TYPE, "text/plain"), (CACHE_CONTROL, "no-store")],
                text,
            )))
        };
        http::answer(&mut stream, page).await;
        returned.into_inner()
    }
}

fn failure(error: std::io::Error) -> LoginError {
    LoginError::Callback(error.to_string())
}

/// The last query parameter of this name: ours come after any that the endpoint's URL already had.
pub fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().filter(|(key, _)| key == name).last().map(|(_, value)| value.into_owned())
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn only_a_request_with_the_state_ends_the_wait() {
        let callback = Callback::listen(0).await.unwrap();
        let address = callback.listener.local_addr().unwrap();
        let browse = async {
            let _idle = TcpStream::connect(address).await.unwrap();
            let mut statuses = Vec::new();
            for target in ["/favicon.ico", "/callback?code=a", "/callback?code=b&state=x", "/callback?code=c&state=s"] {
                let (mut stream, mut page) = (TcpStream::connect(address).await.unwrap(), String::new());
                // Browsers send the cookies of every other program that has run on 127.0.0.1.
                let request = format!("GET {target} HTTP/1.1\r\nCookie: {}\r\n\r\n", "a".repeat(200 << 10));
                stream.write_all(request.as_bytes()).await.unwrap();
                stream.read_to_string(&mut page).await.unwrap();
                statuses.push(page[9..12].to_owned());
            }
            statuses
        };
        let (returned, statuses) = tokio::join!(callback.wait("s"), browse);
        assert_eq!(statuses, ["400", "400", "400", "200"]);
        assert_eq!(parameter(&returned.unwrap(), "code").unwrap(), "c");
    }
}
