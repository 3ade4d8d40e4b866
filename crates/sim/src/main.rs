use clap::Parser;

/// A simulated Cluster API provider. It creates no real servers.
#[derive(Parser)]
#[command(name = "drover-sim-provider", version)]
struct Command {
    #[command(flatten)]
    args: drover_sim::Args,
}

fn main() -> std::process::ExitCode {
    drover_sim::run(Command::parse().args)
}
