//! The site and its API. `routes.rs` lists them; a page is a struct and the template beside it.

mod api;
mod app;
mod asked;
mod assets;
mod background;
mod change;
mod connections;
mod crowd;
mod diff;
mod digest;
mod discussion;
mod download;
mod error;
mod facets;
mod failures;
mod feed;
mod files;
mod frame;
mod health;
mod help;
mod histogram;
mod lanes;
mod link;
mod mail;
mod markdown;
mod metrics;
mod middleware;
mod privacy;
mod routes;
mod search;
mod subscription;
mod triage;

pub use self::app::App;
pub use self::connections::serve;
use self::error::{Error, Result};
pub use self::subscription::Mailroom;
