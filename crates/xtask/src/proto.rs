//! Generates the limiter's gRPC code. The output is committed, so that a build needs no protoc.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use protox::prost::Message;

const SOURCE: &str = "drover/limiter/v1/limiter.proto";
const OUTPUT: &str = "crates/limiter-client/src/generated";
const CODE: &str = "drover.limiter.v1.rs";
const DESCRIPTORS: &str = "descriptors.binpb";

/// Rewrites the generated files under `root`, or with `check` fails if that would change them.
pub fn run(root: &Path, check: bool) -> Result<()> {
    let descriptors = protox::compile([SOURCE], [root.join("proto")])?;
    let encoded = descriptors.encode_to_vec();

    let scratch = tempfile::tempdir()?;
    tonic_prost_build::configure()
        .out_dir(scratch.path())
        .emit_rerun_if_changed(false)
        .type_attribute(".", "#[non_exhaustive]")
        .server_mod_attribute(".", "#[doc(hidden)]")
        .compile_fds(descriptors)?;
    let code = fs::read(scratch.path().join(CODE))?;

    for (name, content) in [(CODE, code), (DESCRIPTORS, encoded)] {
        let path = root.join(OUTPUT).join(name);
        if check {
            let current = fs::read(&path).is_ok_and(|stored| stored == content);
            ensure!(
                current,
                "{OUTPUT}/{name} is out of date: run `cargo run -p drover-xtask -- proto`"
            );
        } else {
            fs::write(&path, content).with_context(|| format!("writing {}", path.display()))?;
        }
    }
    Ok(())
}
