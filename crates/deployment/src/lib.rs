//! Internal to Drover: the MachineDeployment and MachineSet controllers.
