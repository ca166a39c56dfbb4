//! As much HTTP as a scrape needs.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use prometheus_client::encoding::prometheus_text::{CONTENT_TYPE, encode};
use prometheus_client::registry::Registry;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::page::registry;
use super::samples::Metrics;

const MAX_CLIENTS: usize = 32;
const MAX_REQUEST_BYTES: u64 = 16 << 10;
const CLIENT_TIMEOUT: Duration = Duration::from_secs(5);

/// Binds, and leaves a task behind that answers for as long as the runtime runs.
pub(crate) async fn serve(address: SocketAddr, metrics: Arc<Metrics>) -> io::Result<SocketAddr> {
    let listener = TcpListener::bind(address).await?;
    let address = listener.local_addr()?;
    metrics.start_sampling();
    let (registry, places) = (Arc::new(registry(metrics)), Arc::new(Semaphore::new(MAX_CLIENTS)));
    tokio::spawn(async move {
        while let Ok(place) = places.clone().acquire_owned().await {
            let Ok((stream, _)) = listener.accept().await else {
                // Out of file descriptors, most likely: trying again at once would spin.
                sleep(Duration::from_millis(100)).await;
                continue;
            };
            let registry = registry.clone();
            tokio::spawn(async move {
                timeout(CLIENT_TIMEOUT, answer(stream, &registry)).await.ok();
                drop(place);
            });
        }
    });
    Ok(address)
}

async fn answer(mut stream: TcpStream, registry: &Registry) -> io::Result<()> {
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
    let request = lines.next_line().await?.unwrap_or_default();
    // Closing with headers unread would reset the connection.
    while lines.next_line().await?.is_some_and(|line| !line.is_empty()) {}
    let mut words = request.split([' ', '?']);
    let (status, body) = match (words.next(), words.next()) {
        (Some("GET"), Some("/metrics")) => {
            let mut page = String::new();
            encode(&mut page, registry).map_err(io::Error::other)?;
            ("200 OK", page)
        }
        _ => ("404 Not Found", "Try GET /metrics\n".into()),
    };
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {CONTENT_TYPE}\r\n\
         Content-Length: {}\r\nConnection: close\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(response.as_bytes()).await
}
