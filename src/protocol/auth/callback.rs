//! The loopback address that the browser returns to (RFC 8252, section 7.3).

use std::net::Ipv4Addr;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use url::Url;

use super::error::LoginError;
use super::login::parameter;

const PATH: &str = "/callback";
/// Browsers send the cookies of every other program that has run on 127.0.0.1.
const HEAD_LIMIT: usize = 256 << 10;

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
        let url = Url::parse(&self.uri).ok()?.join(&read_target(&mut stream).await?).ok();
        let url = url.filter(|url| url.path() == PATH && parameter(url, "state").is_some_and(|given| given == state));
        let (status, text) = match url {
            Some(_) => ("200 OK", "mcp-audit has the answer. You can close this tab and return to the terminal.\n"),
            None => ("400 Bad Request", "This is not the login that mcp-audit is waiting for.\n"),
        };
        let headers = "Content-Type: text/plain\r\nCache-Control: no-store\r\nConnection: close";
        let page = format!("HTTP/1.1 {status}\r\n{headers}\r\nContent-Length: {}\r\n\r\n{text}", text.len());
        stream.write_all(page.as_bytes()).await.ok();
        url
    }
}

async fn read_target(stream: &mut TcpStream) -> Option<String> {
    let mut head = Vec::new();
    while head.len() < HEAD_LIMIT && stream.read_buf(&mut head).await.ok()? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut request = httparse::Request::new(&mut headers);
        if request.parse(&head).ok()?.is_complete() {
            return request.path.map(str::to_owned);
        }
    }
    None
}

fn failure(error: std::io::Error) -> LoginError {
    LoginError::Callback(error.to_string())
}

#[cfg(test)]
mod tests {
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
                stream.write_all(format!("GET {target} HTTP/1.1\r\n\r\n").as_bytes()).await.unwrap();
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
