use clap::Parser;

fn main() -> std::process::ExitCode {
    drover_machine::run(drover_machine::Args::parse())
}
