use clap::Parser;

fn main() -> std::process::ExitCode {
    drover_pool::run(drover_pool::Args::parse())
}
