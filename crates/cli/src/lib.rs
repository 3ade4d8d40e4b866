//! Cluster API's core controllers with a provisioning limiter.
