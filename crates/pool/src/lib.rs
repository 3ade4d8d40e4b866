//! Internal to Drover: the MachinePool controller.
