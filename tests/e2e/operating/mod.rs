//! What an operator relies on: flags, handovers, probes, certificates, rights, logs and traces.

mod collector;
mod combined;
mod flags;
mod handover;
mod instance;
mod metrics;
mod outages;
mod rights;
mod secrets;
mod self_managed;
mod traces;
