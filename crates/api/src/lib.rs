//! Rust types for Cluster API's kinds and Drover's own.
