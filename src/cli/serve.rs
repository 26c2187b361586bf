//! `listlens serve` runs the web site, and any background sync, until a signal stops it.

use std::io::{self, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use rayon::ThreadPoolBuilder;

use super::context::{Context, Outcome};
use crate::archive::{Archive, priority};
use crate::settings::Settings;
use crate::sync::{self, Site, Watcher};
use crate::web::{self, App};

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8080";
/// How long requests and outgoing mail may take to finish after a stop signal.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(10);

/// Serve the web site
#[derive(clap::Args)]
pub struct Args {
    /// The address and port to listen on
    #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS, env = "LISTLENS_LISTEN")]
    listen: String,
    /// Run sync every few minutes, for the site and lists in the settings
    #[arg(long)]
    sync: bool,
    /// Take in the followed lists' postings as they arrive in a Maildir; may be given more than once
    #[arg(long, value_name = "MAILDIR")]
    watch: Vec<PathBuf>,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let folder = context.folder()?;
    let settings = Settings::load(&folder)?;
    let listener = bind(&args.listen)?;
    let site = args.sync.then(|| Site::new(&settings)).transpose()?;
    let watch = |maildir: &PathBuf| Watcher::new(maildir, &folder, settings.lists());
    let watchers = args.watch.iter().map(watch).collect::<Result<Vec<_>>>()?;
    let minutes = settings.sync_minutes;
    // Each request has a pool of its own, so none waits for this one.
    ThreadPoolBuilder::new().start_handler(|_| priority::give_way()).build_global()?;
    let app = App::new(Archive::open_or_create(&folder)?, settings, None);
    let _claim = priority::claim_for_site(&folder);
    for watcher in watchers {
        app.background.spawn("watch", move || {
            priority::give_way();
            watcher.run();
        })?;
    }
    if let Some(site) = site {
        app.background.spawn("sync", move || {
            priority::give_way();
            sync::keep_syncing(&site, &folder, minutes);
        })?;
    }
    until_stopped(app, listener)
}

pub fn bind(address: &str) -> Result<TcpListener> {
    let advice = || format!("cannot listen on {address}; choose another address with --listen");
    TcpListener::bind(address).with_context(advice)
}

/// Prints the site's address, and serves it until an interrupt or a termination signal.
pub fn until_stopped(app: Arc<App>, listener: TcpListener) -> Result<Outcome> {
    let mail_thread = web::MailThread::start(&app, listener.local_addr()?)?;
    let runtime = tokio::runtime::Runtime::new()?;
    let served = runtime.block_on(async {
        listener.set_nonblocking(true)?;
        let (stop, stop_for_timeout) = (stop_signal()?, stop_signal()?);
        writeln!(io::stdout(), "Serving on http://{}/", listener.local_addr()?)?;
        tokio::select! {
            served = web::serve(app, mail_thread, tokio::net::TcpListener::from_std(listener)?, stop) => served,
            () = async { stop_for_timeout.await; tokio::time::sleep(SHUTDOWN_TIMEOUT).await } => Ok(()),
        }
    });
    runtime.shutdown_background();
    served?;
    Ok(Outcome::Done)
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()> + use<>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> io::Result<impl Future<Output = ()> + use<>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
