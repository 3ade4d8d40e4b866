//! Gives each test a network of its own, with only loopback.
//!
//! The in-memory provider listens on every interface, on fixed ports.

use std::process::Command;

use drover_stack::Programs;

const INSIDE: &str = "DROVER_INTEROP_ISOLATED";

/// Runs the calling test again in a new network namespace, and `test` there.
pub fn in_private_network(test: impl Future<Output = ()>) {
    if std::env::var_os(INSIDE).is_some() {
        let devices = std::fs::read_to_string("/proc/self/net/route").unwrap();
        assert_eq!(
            devices.lines().skip(1).count(),
            0,
            "the test has routes beyond loopback:\n{devices}"
        );
        return tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap()
            .block_on(test);
    }
    // While a download is still possible.
    Programs::find_or_install().unwrap();
    Programs::kubectl().unwrap();
    let name = std::thread::current().name().unwrap().to_owned();
    let output = Command::new("unshare")
        .args([
            "--map-root-user",
            "--net",
            "sh",
            "-c",
            r#"PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@""#,
            "sh",
        ])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", &name, "--nocapture"])
        .env(INSIDE, "1")
        .stderr(std::process::Stdio::inherit())
        .output()
        .expect("the interoperability suite needs Linux, with unshare and ip");
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains(" 1 passed"), "{report}");
}
