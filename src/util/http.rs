//! What our small HTTP servers on loopback share. Each connection carries one request.

use std::error::Error;
use std::time::Duration;

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{HeaderName, HeaderValue};
use hyper::server::conn::http1;
use hyper::{StatusCode, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

const MAX_CONNECTIONS: usize = 128;

pub type Request = hyper::Request<Incoming>;
pub type Response = hyper::Response<Full<Bytes>>;
/// An error closes the connection with no response.
pub type Outcome = Result<Response, Box<dyn Error + Send + Sync>>;

pub fn response(status: StatusCode, headers: &[(HeaderName, &'static str)], body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()));
    *response.status_mut() = status;
    response.headers_mut().extend(headers.iter().map(|(name, value)| (name.clone(), HeaderValue::from_static(value))));
    response
}

/// Returns once the response is written, or the client has gone.
pub async fn answer<F: Future<Output = Outcome>>(stream: &mut TcpStream, handler: impl Fn(Request) -> F) {
    let mut server = http1::Builder::new();
    // No date, so that a tool that returns the headers gives the same reply every time.
    server.keep_alive(false).half_close(true).title_case_headers(true).auto_date_header(false);
    let _ = server.serve_connection(TokioIo::new(stream), service_fn(handler)).await;
}

/// Answers until it is dropped. No connection stays open longer than `time_limit`.
pub async fn serve<F, H>(listener: TcpListener, time_limit: Duration, handler: H)
where
    F: Future<Output = Outcome> + Send + 'static,
    H: Fn(Request) -> F + Clone + Send + 'static,
{
    let mut connections = JoinSet::new();
    loop {
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        let Ok((mut stream, _)) = listener.accept().await else {
            // Out of descriptors, most likely.
            sleep(Duration::from_millis(50)).await;
            continue;
        };
        let handler = handler.clone();
        connections.spawn(timeout(time_limit, async move {
            answer(&mut stream, handler).await;
            let _ = stream.shutdown().await;
            // Closing with a body unread would reset the connection, and the client could lose the response.
            tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
        }));
    }
}
