//! Chooses free loopback ports.
//!
//! They come in blocks from below the range that systems give to outgoing connections, so nothing takes
//! a service's port by chance while it restarts. The supervisor listens on the first port of its block
//! to keep other stacks out of it.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, TcpListener};

use anyhow::{Context, Result};

use crate::control_plane::API_SERVER;
use crate::services::{MANAGER, SERVICES};

const FIRST: u16 = 24_576;
const BLOCK_SIZE: u16 = 32;
const BLOCKS: u16 = 256;
const CLAIM: &str = "supervisor";

/// Keeps a block of ports for one stack until it is dropped.
pub(crate) struct Claim {
    _listener: TcpListener,
}

/// Fills `ports`, keeping those of the last run if they are all still free.
pub(crate) fn assign(ports: &mut BTreeMap<String, u16>) -> Result<Claim> {
    let names = [CLAIM, API_SERVER].map(String::from).into_iter();
    let names: Vec<String> = names
        .chain(SERVICES.iter().chain([&MANAGER]).flat_map(|service| service.ports()))
        .collect();
    let offset = fastrand::u16(..BLOCKS);
    let blocks = (0..BLOCKS).map(|index| FIRST + (index + offset) % BLOCKS * BLOCK_SIZE);
    let (first, claim) = (ports.get(CLAIM).copied().into_iter().chain(blocks))
        .find_map(|first| Some((first, claim(first)?)))
        .with_context(|| {
            format!("found no {BLOCK_SIZE} free ports in a row on 127.0.0.1, from {FIRST} up")
        })?;
    *ports = names.into_iter().zip(first..first + BLOCK_SIZE).collect();
    Ok(claim)
}

fn claim(first: u16) -> Option<Claim> {
    let listen = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok();
    let listener = listen(first)?;
    let mut rest = first.checked_add(1)?..first.checked_add(BLOCK_SIZE)?;
    rest.all(|port| listen(port).is_some()).then_some(Claim { _listener: listener })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_stack_gets_other_ports_and_every_service_gets_its_own() {
        let mut first = BTreeMap::new();
        let _claim = assign(&mut first).unwrap();
        let mut second = first.clone();
        let _claim = assign(&mut second).unwrap();
        assert!(second.values().all(|port| !first.values().any(|taken| taken == port)));
        assert!(
            SERVICES
                .iter()
                .flat_map(|service| service.ports())
                .all(|name| first.contains_key(&name))
        );
    }
}
