//! Each service's package runs this on its own program. That also makes `cargo test` build the programs,
//! which `e2e/deploy.rs` starts.

use std::process::Command;

/// Cargo sets only the one that the package builds.
const PROGRAMS: [Option<&str>; 8] = [
    option_env!("CARGO_BIN_EXE_drover-manager"),
    option_env!("CARGO_BIN_EXE_drover-webhook"),
    option_env!("CARGO_BIN_EXE_drover-limiter"),
    option_env!("CARGO_BIN_EXE_drover-machine-controller"),
    option_env!("CARGO_BIN_EXE_drover-deployment-controller"),
    option_env!("CARGO_BIN_EXE_drover-pool-controller"),
    option_env!("CARGO_BIN_EXE_drover-health-controller"),
    option_env!("CARGO_BIN_EXE_drover-sim-provider"),
];

#[test]
fn the_program_tells_its_name_and_version() {
    let program = PROGRAMS.into_iter().flatten().next().unwrap();
    let output = Command::new(program).arg("--version").output().unwrap();
    let name = program.rsplit('/').next().unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        format!("{name} {}\n", env!("CARGO_PKG_VERSION"))
    );
}
