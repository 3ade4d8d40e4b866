use clap::Parser;
use std::process::ExitCode;

/// Runs the MachineDeployment and MachineSet controllers.
#[derive(Parser)]
#[command(name = "drover-deployment-controller", version)]
struct Command {
    #[command(flatten)]
    args: drover_deployment::Args,
}

fn main() -> ExitCode {
    drover_deployment::run(Command::parse().args)
}
