//! Random input for the parsers and the webhook. `docs/development.md` says how to run this for longer.
#![cfg(test)]

#[path = "../../crates/conversion/src/tests/generate.rs"]
pub mod generate;

mod inputs;
mod parsers;
mod runner;
mod templates;
mod variables;
mod webhook;

fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}
