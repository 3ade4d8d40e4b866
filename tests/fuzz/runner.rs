//! Runs a property, and makes a failure of each way in which code can fail to return.

use std::cell::Cell;
use std::fmt::Debug;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rustix::process::{Resource, Rlimit, setrlimit};

/// One case that takes this long counts as a hang. Unoptimised, the most costly take a few seconds.
const HANG: Duration = Duration::from_secs(60);
/// For the whole process. Only Linux counts all allocations against it.
const MEMORY: u64 = 2 << 30;
/// That of the services' threads.
const STACK: usize = 2 << 20;
const BATCH: u32 = 50;

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} is {text:?}, which is no whole number")))
}

/// Past the test's captured output, which an abort would lose.
fn report(message: std::fmt::Arguments) {
    writeln!(std::io::stderr(), "{message}").unwrap();
}

/// Checks `cases` inputs of a fixed seed, or with `DROVER_FUZZ_SECONDS` as many as that time allows
/// of a fresh one. `check` returns whether its input was accepted, which some must be and some not.
pub fn fuzz<S: Strategy<Value: Debug>>(
    cases: u32,
    strategy: impl FnOnce() -> S + Send,
    check: impl Fn(S::Value) -> bool + Send,
) {
    let name = std::thread::current().name().unwrap().to_owned();
    let time = setting("DROVER_FUZZ_SECONDS").map(Duration::from_secs);
    let seed = setting("DROVER_FUZZ_SEED").or(time.map(|_| fastrand::u32(..).into())).unwrap_or(0);
    // An overflow of the stack or of the memory aborts the process, and leaves only this file.
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fuzz-{name}.txt"));
    let file = File::create(&path).unwrap();
    // A limit that is lower already cannot be raised, and serves as well.
    let _ = setrlimit(Resource::Data, Rlimit { current: Some(MEMORY), maximum: Some(MEMORY) });

    let (heartbeat, heartbeats) = mpsc::channel();
    let work = move || {
        let (strategy, started) = (strategy(), Instant::now());
        let (ran, accepted, slowest) = (Cell::new(0), Cell::new(0), Cell::new(Duration::ZERO));
        let one_case = |input| {
            let record = format!("DROVER_FUZZ_SEED={seed}\n{input:?}\n");
            file.write_all_at(record.as_bytes(), 0).unwrap();
            file.set_len(record.len() as u64).unwrap();
            heartbeat.send(()).unwrap();
            let started = Instant::now();
            accepted.set(accepted.get() + u32::from(check(input)));
            slowest.set(slowest.get().max(started.elapsed()));
            ran.set(ran.get() + 1);
            Ok(())
        };
        while ran.get() < cases || time.is_some_and(|time| started.elapsed() < time) {
            let config = Config {
                cases: BATCH,
                rng_seed: RngSeed::Fixed(seed << 32 | u64::from(ran.get())),
                failure_persistence: None,
                max_shrink_iters: 2000,
                max_shrink_time: 20_000,
                ..Config::default()
            };
            if let Err(failure) = TestRunner::new(config).run(&strategy, one_case) {
                panic!("with DROVER_FUZZ_SEED={seed}: {:.4000}", failure.to_string());
            }
        }
        (ran.get(), accepted.get(), slowest.get())
    };
    let (ran, accepted, slowest) = std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().name(name.clone()).stack_size(STACK);
        let worker = worker.spawn_scoped(scope, work).unwrap();
        loop {
            match heartbeats.recv_timeout(HANG) {
                Ok(()) => {}
                Err(RecvTimeoutError::Disconnected) => return worker.join().unwrap(),
                Err(RecvTimeoutError::Timeout) => {
                    report(format_args!("{name} hangs on the input in {}", path.display()));
                    std::process::exit(1);
                }
            }
        }
    });
    std::fs::remove_file(path).unwrap();
    println!("seed {seed}: {ran} cases, {accepted} accepted, the slowest took {slowest:.0?}");
    assert!(0 < accepted && accepted < ran, "{accepted} of {ran} inputs were accepted");
}
