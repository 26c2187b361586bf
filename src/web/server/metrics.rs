//! The Prometheus metrics of requests: their number and duration by route.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

pub type Labels = Vec<(&'static str, String)>;

pub struct Metrics {
    pub registry: Registry,
    requests: Family<Labels, Counter>,
    durations: Family<Labels, Histogram, fn() -> Histogram>,
}

impl Metrics {
    pub fn new() -> Self {
        let requests = Family::default();
        let durations = Family::new_with_constructor(
            (|| Histogram::new(exponential_buckets(0.002, 3.0, 9))) as fn() -> Histogram,
        );
        let mut registry = Registry::with_prefix("listlens");
        registry.register("http_requests", "Requests answered", requests.clone());
        registry.register("http_request_duration_seconds", "Time to answer", durations.clone());
        Self { registry, requests, durations }
    }

    pub fn observe(&self, route: String, status: u16, elapsed: Duration) {
        let mut labels = vec![("route", route)];
        self.durations.get_or_create(&labels).observe(elapsed.as_secs_f64());
        labels.push(("status", status.to_string()));
        self.requests.get_or_create(&labels).inc();
    }
}
