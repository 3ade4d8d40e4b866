//! Internal to Drover: the Cluster and Machine controllers.
