//! Gives each test or benchmark a network of its own, with only loopback.
//!
//! The in-memory provider listens on every interface, on fixed ports.

use std::process::Command;

use drover_stack::Programs;

pub const NEEDS: &str = "a private network needs Linux, with unshare and ip";
const INSIDE: &str = "DROVER_INTEROP_ISOLATED";

/// Runs the calling test again in a new network namespace, and `test` there.
pub fn in_private_network(test: impl Future<Output = ()>) {
    if is_inside() {
        return block_on(test);
    }
    let name = std::thread::current().name().unwrap().to_owned();
    let output = this_program_inside()
        .args(["--exact", &name, "--nocapture"])
        .stderr(std::process::Stdio::inherit())
        .output()
        .expect(NEEDS);
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains(" 1 passed"), "{report}");
}

pub fn is_inside() -> bool {
    std::env::var_os(INSIDE).is_some()
}

/// Runs `work`, once it is certain that nothing but loopback can be reached.
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    let routes = std::fs::read_to_string("/proc/self/net/route").unwrap();
    assert_eq!(routes.lines().skip(1).count(), 0, "there are routes beyond loopback:\n{routes}");
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

/// The command that starts this program in a new network namespace.
pub fn this_program_inside() -> Command {
    // While a download is still possible.
    Programs::find_or_install().unwrap();
    Programs::kubectl().unwrap();
    let script = r#"PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@""#;
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net", "sh", "-c", script, "sh"]);
    command.arg(std::env::current_exe().unwrap()).env(INSIDE, "1");
    command
}
