//! Ports on loopback.

use std::collections::BTreeSet;
use std::net::{SocketAddr, TcpListener};

use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

/// Below the ports of stacks and of outgoing connections, so that it stays free while unused.
pub fn free_address() -> SocketAddr {
    // A port looks free until its taker listens, so none is given out twice.
    static GIVEN: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
    let ports = (0..100).map(|_| fastrand::u16(20_000..24_000));
    let mut unused = ports.filter(|port| GIVEN.lock().insert(*port));
    unused
        .find_map(|port| TcpListener::bind(("127.0.0.1", port)).ok())
        .unwrap()
        .local_addr()
        .unwrap()
}

/// The status and body of a plain HTTP GET; `None` while nothing listens.
pub async fn http_get(address: SocketAddr, path: &str) -> Option<(u16, String)> {
    let mut stream = tokio::net::TcpStream::connect(address).await.ok()?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).await.ok()?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply).await.ok()?;
    let (head, body) = reply.split_once("\r\n\r\n")?;
    Some((head.split(' ').nth(1)?.parse().ok()?, body.to_owned()))
}
