use clap::Parser;

fn main() -> std::process::ExitCode {
    drover_runtime::service::main(drover_manager::Args::parse())
}
