//! The web site and its JSON API.
//!
//! Start at `routes.rs`, which maps every URL to its handler. A page is a struct with an askama
//! template beside it. A handler reads the archive through `App::read`, masks addresses with
//! `privacy`, and builds URLs with `link`. `server/` has the plumbing that is not about any one
//! page.

mod api;
mod app;
mod assets;
mod change;
mod diff;
mod digest;
mod discussion;
mod download;
mod error;
mod facets;
mod failures;
mod feed;
mod frame;
mod help;
mod histogram;
mod interdiff;
mod link;
mod mail;
mod markdown;
mod openapi;
mod params;
mod patch;
mod privacy;
mod routes;
mod search;
mod server;
mod static_files;
mod status;
mod subscription;
mod triage;
mod until_commit;

pub use self::app::App;
use self::app::AppState;
use self::error::{Error, Result};
pub use self::server::connections::serve;
pub use self::subscription::MailThread;
