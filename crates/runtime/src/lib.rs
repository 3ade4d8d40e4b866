//! Internal to Drover: what every service shares.
