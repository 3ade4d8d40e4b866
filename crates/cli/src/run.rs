//! `drover run`: every service in one program.

use std::process::ExitCode;

use clap::Subcommand;

// A variant is named like its row in `drover_stack::SERVICES`.
#[derive(Subcommand)]
pub enum Service {
    // webhook

    // limiter

    // machine

    // deployment

    // pool

    // health

    // sim
}

impl Service {
    pub fn run(self) -> ExitCode {
        match self {
            // webhook

            // limiter

            // machine

            // deployment

            // pool

            // health

            // sim
        }
    }
}
