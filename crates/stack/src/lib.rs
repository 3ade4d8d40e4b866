//! Internal to Drover: runs Kubernetes and the services as local processes.
