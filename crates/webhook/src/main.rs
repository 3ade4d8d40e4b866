use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    drover_webhook::run(drover_webhook::Args::parse())
}
