//! Prints the figures.

use crate::meter::{ByProcess, Cost};

pub fn step(name: &str, cost: &Cost) {
    let list = |figures: &ByProcess| {
        let each = figures.iter().map(|(process, figure)| format!("{process} {figure:.1}"));
        each.collect::<Vec<_>>().join(", ")
    };
    println!("  {name}: {:.1} s", cost.wall_seconds);
    println!("    CPU: {:.2} s ({})", cost.cpu(), list(&cost.cpu_seconds));
    println!("    peak memory: {:.1} MiB ({})", cost.peak(), list(&cost.peak_mebibytes));
    println!("    API server's CPU: {:.1} s", cost.api_server_cpu_seconds);
    println!("    writes: {}", cost.write_count());
    cost.writes.iter().for_each(|(kind, count)| println!("    {count:>8} {kind}"));
}

#[derive(Clone, Copy)]
pub enum Target {
    /// For the second figure itself.
    AtMost(f64),
    /// For the second figure over the first.
    RatioAtMost(f64),
    None,
}

/// Rows of two figures, their ratio and a verdict.
pub struct Table {
    pub is_met: bool,
}

impl Table {
    pub fn new(first: &str, second: &str) -> Self {
        println!("\n{:<46} {first:>12} {second:>12} {:>7}  Target", "", "Ratio");
        Self { is_met: true }
    }

    pub fn row(&mut self, what: &str, [first, second]: [f64; 2], target: Target) {
        let mut judge = |figure: f64, most: f64, unit: &str| {
            self.is_met &= figure <= most;
            format!("at most {most}{unit}: {}", if figure <= most { "met" } else { "MISSED" })
        };
        let verdict = match target {
            Target::AtMost(most) => judge(second, most, ""),
            Target::RatioAtMost(most) => judge(second / first, most, " times"),
            Target::None => String::new(),
        };
        let ratio = if first > 0.0 { format!("{:.3}", second / first) } else { String::new() };
        println!("{what:<46} {first:>12.2} {second:>12.2} {ratio:>7}  {verdict}");
    }
}
