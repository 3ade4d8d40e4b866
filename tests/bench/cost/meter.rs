//! What one step costs, from `/proc` and the API server's audit log.

use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, Instant};

use rustix::process::Pid;

use crate::contender::Contender;
use crate::harness::Stack;

/// Longer than the 20 s for which Drover may put off a status write.
const QUIET: Duration = Duration::from_secs(23);
const MOST_RESTART_WAITS: usize = 100;
const TICKS_PER_SECOND: f64 = 100.0;

pub type ByProcess = BTreeMap<&'static str, f64>;

pub struct Cost {
    pub wall_seconds: f64,
    pub cpu_seconds: ByProcess,
    /// Of each process, since it started.
    pub peak_mebibytes: ByProcess,
    /// By service, verb, resource and, if it failed, status code.
    pub writes: BTreeMap<String, usize>,
    pub api_server_cpu_seconds: f64,
}

impl Cost {
    pub fn cpu(&self) -> f64 {
        self.cpu_seconds.values().sum()
    }

    /// The sum of the processes' own peaks, whether or not those fell together.
    pub fn peak(&self) -> f64 {
        self.peak_mebibytes.values().sum()
    }

    pub fn write_count(&self) -> f64 {
        self.writes.values().sum::<usize>() as f64
    }
}

pub struct Meter {
    began: Instant,
    cpu_before: Vec<(Pid, f64)>,
    writes_before: usize,
}

impl Meter {
    pub fn start(side: &Contender) -> Self {
        let writes_before = side.stack.writes().len();
        let measured = side.processes().into_iter().map(|(_, pid)| pid);
        let pids = measured.chain([side.stack.pid("kube-apiserver")]);
        let cpu_before = pids.map(|pid| (pid, cpu_seconds(pid))).collect();
        Self { began: Instant::now(), cpu_before, writes_before }
    }

    /// Stops the clock. CPU and writes count on until the side has stopped writing.
    pub async fn finish(self, side: &Contender) -> Cost {
        let wall_seconds = self.began.elapsed().as_secs_f64();
        wait_until_quiet(&side.stack).await;
        let used = |pid: Pid| {
            let before = self.cpu_before.iter().find(|(known, _)| *known == pid);
            cpu_seconds(pid) - before.map_or(0.0, |(_, seconds)| *seconds)
        };
        let each = |figure: &dyn Fn(Pid) -> f64| {
            side.processes().into_iter().map(|(name, pid)| (name, figure(pid))).collect()
        };
        let mut cost = Cost {
            wall_seconds,
            cpu_seconds: each(&used),
            peak_mebibytes: each(&peak_mebibytes),
            writes: BTreeMap::new(),
            api_server_cpu_seconds: used(side.stack.pid("kube-apiserver")),
        };
        for write in side.stack.writes().iter().skip(self.writes_before) {
            let words = ["service", "verb", "resource", "subresource"];
            let mut kind = words.iter().filter_map(|word| write[word].as_str()).collect::<Vec<_>>();
            let code = write["code"].to_string();
            kind.extend((!code.starts_with('2')).then_some(code.as_str()));
            if write["service"] != "sim" {
                *cost.writes.entry(kind.join(" ")).or_default() += 1;
            }
        }
        cost
    }
}

/// Restarts a side, and lets it work through its fleet: until it uses under 2% of a core for each
/// 100 Clusters, which are probed for ever, and then for as long as it might put off a write.
pub async fn restart(side: &mut Contender, clusters: usize) -> Cost {
    let idle_share = 0.02 * clusters.div_ceil(100) as f64;
    let meter = Meter::start(side);
    side.restart().await;
    let used = || side.processes().into_iter().map(|(_, pid)| cpu_seconds(pid)).sum::<f64>();
    for _ in 0..MOST_RESTART_WAITS {
        let before = used();
        tokio::time::sleep(QUIET / 4).await;
        if used() - before < idle_share * (QUIET / 4).as_secs_f64() {
            break;
        }
    }
    tokio::time::sleep(QUIET * 3 / 4).await;
    meter.finish(side).await
}

pub async fn wait_until_quiet(stack: &Stack) {
    let deadline = Instant::now() + Duration::from_secs(1800);
    let last_write = || fs::metadata(stack.dir.log("audit")).unwrap().modified().unwrap();
    while last_write().elapsed().unwrap_or_default() < QUIET {
        assert!(Instant::now() < deadline, "the writes do not stop");
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}

fn read_proc(pid: Pid, file: &str) -> String {
    fs::read_to_string(format!("/proc/{}/{file}", pid.as_raw_nonzero())).unwrap()
}

/// In user and kernel mode, over all threads.
fn cpu_seconds(pid: Pid) -> f64 {
    let stat = read_proc(pid, "stat");
    let after_name = stat.rsplit_once(") ").unwrap().1.split(' ');
    after_name.skip(11).take(2).map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>()
        / TICKS_PER_SECOND
}

fn peak_mebibytes(pid: Pid) -> f64 {
    let status = read_proc(pid, "status");
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0
}
