//! A client for Drover's provisioning limiter.
//!
//! - [`Session`] suits a controller. It answers from memory, talks to the limiter in the
//!   background, and calls back when an answer changes.
//! - [`connect`] gives the plain gRPC client, whose messages are in [`v1`].
//!
//! `examples/lease.rs` takes, renews and releases a lease.

mod connection;
mod demand;
mod session;

pub use connection::{BearerToken, Client, Config, ConnectError, connect};
pub use demand::Demand;
pub use session::{Answer, Session};

/// The messages and stubs of `drover.limiter.v1`.
pub mod v1 {
    include!("generated/drover.limiter.v1.rs");

    /// The encoded `FileDescriptorSet`, for gRPC reflection.
    pub const FILE_DESCRIPTOR_SET: &[u8] = include_bytes!("generated/descriptors.binpb");
}

/// The audience that a caller's ServiceAccount token must have.
pub const TOKEN_AUDIENCE: &str = "drover-limiter";

/// The resource that `maxInFlight` caps unless a limit names another.
pub const MACHINES: &str = "machines";

/// The resource that `maxRemediating` caps.
pub const REMEDIATIONS: &str = "remediations";

/// How long after asking a caller may begin to act on a grant without asking again.
///
/// A limiter that has lost its ledger waits longer than this before it grants anything.
pub const ANSWER_LIFETIME: std::time::Duration = std::time::Duration::from_secs(10);
