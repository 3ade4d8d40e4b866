//! Defaults and checks that several kinds share. Each takes the path of the field that it is given.

pub mod group;
pub mod machine;
pub mod metadata;
pub mod selector;
