//! Internal to Drover: a simulated provider.
