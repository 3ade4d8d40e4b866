//! For Drover's tests only: what its seeded simulations share.
//!
//! `tests/together` runs all the planners on this. The library depends on no service, so a
//! service's own tests can use it too.

mod checker;
pub mod seeds;
mod store;

pub use checker::Checker;
pub use store::{Objects, Store, Stored, merged, patched};
