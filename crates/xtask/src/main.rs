//! Generators for the files that are derived from Drover's source, and checks of them.

mod conformance;
mod crds;
mod proto;

use std::path::{Path, PathBuf};

use clap::Parser;

#[derive(Parser)]
#[command(about = "Generators and checks for Drover's source tree")]
enum Task {
    /// Write deploy/crds from the Rust types.
    Crds {
        /// Write nothing, and fail if the files are out of date.
        #[arg(long)]
        check: bool,
    },
    /// Write the limiter's gRPC code from proto/.
    Proto {
        /// Write nothing, and fail if the files are out of date.
        #[arg(long)]
        check: bool,
    },
    /// Compare Drover's CRDs with Cluster API's.
    Conformance {
        /// A folder of YAML files that hold Cluster API's CRDs.
        dir: PathBuf,
    },
}

fn main() -> anyhow::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    match Task::parse() {
        Task::Crds { check } => crds::run(&root.join("deploy/crds"), check),
        Task::Proto { check } => proto::run(&root, check),
        Task::Conformance { dir } => conformance::run(&dir),
    }
}
