//! Internal to Drover: the provisioning limiter.
