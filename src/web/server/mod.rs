//! The parts of the server that all pages share: connections, middleware, scheduling, monitoring.

pub(super) mod background;
pub(super) mod coalescer;
pub(super) mod connections;
pub(super) mod health;
pub(super) mod metrics;
pub(super) mod middleware;
pub(super) mod scheduler;
