//! Client for Drover's provisioning limiter.
