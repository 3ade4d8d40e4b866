//! What goes wrong, and how often.

use crate::world::{Millis, World};
use fastrand::Rng;

/// The longest that one fault holds a service up.
pub const LONGEST_FAULT: Millis = 35_000;
/// All of them together are shorter than a health check's startup timeout, so they never give it
/// cause to replace a sound Machine.
const MOST_FAULTS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// The service dies just after a write, and starts again with nothing in memory.
    Crash,
    /// A write succeeds, but the caller sees a timeout.
    LostReply,
    /// The same timeout, for a write that never arrived.
    LostRequest,
    /// A cache gets an event, and so all later ones, many seconds late.
    Lag,
    /// A watch misses events. The list that replaces it shows only where they ended.
    MissedEvents,
}

impl Fault {
    pub const ALL: [Self; 5] =
        [Self::Crash, Self::LostReply, Self::LostRequest, Self::Lag, Self::MissedEvents];
}

/// The default has none.
#[derive(Default)]
pub struct Faults {
    /// The chance of each at each opportunity, in thousandths.
    odds: [u32; Fault::ALL.len()],
}

impl Faults {
    /// Each schedule has its own mix, so that some have many faults of one kind.
    pub fn random(random: &mut Rng) -> Self {
        let odds = Fault::ALL.map(|fault| {
            let odds = random.choice([0, 10, 30, 90]).unwrap();
            // Each write is an event on several watches.
            if matches!(fault, Fault::Lag | Fault::MissedEvents) { odds / 2 } else { odds }
        });
        Self { odds }
    }
}

impl World {
    /// Decides whether `fault` happens now, to `victim`.
    pub fn suffers(&mut self, fault: Fault, victim: &dyn std::fmt::Debug) -> bool {
        let strikes = self.random.u32(..1000) < self.faults.odds[fault as usize]
            && self.tally.faults.len() < MOST_FAULTS;
        if strikes {
            self.trace(format_args!("FAULT {fault:?} {victim:?}"));
            self.tally.faults.push(fault);
        }
        strikes
    }
}
