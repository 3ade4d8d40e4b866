//! What Drover costs, beside Cluster API's manager and as a fleet grows. `docs/performance.md`
//! gives the method. It fails if a target is missed.

#![cfg(test)]

#[path = "../../e2e/fleet.rs"]
pub mod fleet;
#[path = "../../e2e/harness/mod.rs"]
pub mod harness;
#[path = "../../interop/isolation.rs"]
pub mod isolation;
#[path = "../../e2e/limiter/fixtures.rs"]
pub mod limiter;
#[path = "../../interop/providers.rs"]
pub mod providers;
#[path = "../../interop/steps.rs"]
pub mod steps;

mod adaptive;
mod admission;
mod comparison;
mod contender;
mod growth;
mod handover;
mod hanging;
mod meter;
mod report;
mod seeding;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[derive(Parser)]
struct Args {
    /// The folder with the release builds of Drover's services
    programs: PathBuf,
    #[command(subcommand)]
    part: Part,
    /// Cargo passes this
    #[arg(long, global = true, hide = true)]
    bench: bool,
}

#[derive(Subcommand)]
enum Part {
    /// The same work on Drover and on Cluster API's manager
    Compare(comparison::Args),
    /// Drover's cost per Machine in a small fleet and in one ten times its size
    Growth(growth::Args),
    /// How long Clusters take to scale while an extension of others hangs
    Hanging,
    /// An adaptive limit beside the best fixed one, on a provider that fails when it is overloaded
    Adaptive,
    /// The limiter's speed
    Limiter(admission::Args),
}

fn main() -> ExitCode {
    let args = Args::parse();
    if !isolation::is_inside() {
        let mut again = isolation::this_program_inside();
        let status = again.args(std::env::args_os().skip(1)).status().expect(isolation::NEEDS);
        return if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    let is_met = isolation::block_on(async {
        match &args.part {
            Part::Compare(part) => comparison::run(&args.programs, part).await,
            Part::Adaptive => adaptive::run(&args.programs).await,
            Part::Limiter(part) => admission::run(&args.programs, part).await,
            Part::Hanging => hanging::run(&args.programs).await,
            Part::Growth(part) => growth::run(&args.programs, part).await,
        }
    });
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
