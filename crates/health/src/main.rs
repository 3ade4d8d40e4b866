use clap::Parser;

fn main() -> std::process::ExitCode {
    drover_health::run(drover_health::Args::parse())
}
