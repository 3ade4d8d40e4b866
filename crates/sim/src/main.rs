use clap::Parser;

fn main() -> std::process::ExitCode {
    drover_sim::run(drover_sim::Args::parse())
}
