//! Internal to Drover: the I/O that every service shares. No stability promise.
//!
//! A service starts [`Cache`]s, wires their changes to a [`Queue`], and hands a [`Controller`] to
//! its [`Service`]. Each pass writes through [`Writes`], which keeps the object's next pass back
//! until the caches show what this one wrote.

pub mod access;
mod backoff;
pub mod cache;
pub mod client;
pub mod controller;
pub mod destroy;
mod error;
pub mod events;
pub mod extensions;
pub mod fan_out;
pub mod gate;
pub mod host;
mod listen;
pub mod policies;
pub mod provider;
pub mod rehearsal;
mod relations;
pub mod service;
pub mod tls;
pub mod workload;
mod writes;

pub use backoff::backoff;
pub use cache::{Cache, Change, Index};
pub use client::{Client, Collection};
pub use controller::{Controller, Memory, Pace, Queue, Reconciler};
pub use error::{Error, Result};
pub use service::{Service, ServiceArgs};
pub use writes::{Writer, Writes};

/// Decoded objects are many small, short-lived allocations, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
