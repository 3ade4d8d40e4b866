use clap::Parser;

fn main() -> std::process::ExitCode {
    drover_limiter::run(drover_limiter::Args::parse())
}
