//! What counts as a fault: rules, experiments, conformance checks and lints.

pub mod conformance;
pub mod experiments;
pub mod lints;
pub mod registry;
pub mod rules;
pub mod sdk;
