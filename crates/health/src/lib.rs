//! Internal to Drover: the MachineHealthCheck controller.
