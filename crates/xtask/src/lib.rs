//! Internal to Drover: generators and checks.
