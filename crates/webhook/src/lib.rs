//! Internal to Drover: the admission webhooks.
