//! The accept loop. It limits the number of connections and closes idle and stalled ones, so that
//! slow clients cannot use the server up.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::ConnectInfo;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::AbortHandle;
use tokio_io_timeout::TimeoutStream;

use crate::limits;
use crate::once::lock;
use crate::web::{App, MailThread, routes};

/// How long a client may take to send a request's head, or to begin the next one.
const IDLE: Duration = Duration::from_secs(15);
/// How long a client may go without reading any of a response.
const STALLED: Duration = Duration::from_secs(30);

/// How much is buffered for a client that does not read. A request's head must also fit in this.
const BUFFER_BYTES: usize = 128 * 1024;

struct Connection {
    task: AbortHandle,
    /// When the connection opened or last got a response. None while a request is being handled.
    idle_since: Arc<Mutex<Option<Instant>>>,
}

/// Serves until `stop` completes, and then finishes the requests and mail deliveries in progress.
pub async fn serve(
    app: Arc<App>,
    mail_thread: MailThread,
    mut listener: TcpListener,
    stop: impl Future<Output = ()>,
) -> std::io::Result<()> {
    // macOS starts a process with a limit of only 256 open files.
    let wanted = 2 * limits::CONNECTIONS as u64;
    let most = (rlimit::increase_nofile_limit(wanted)?.clamp(2, wanted) / 2) as usize;
    let router = routes::router(app, mail_thread.clone());
    let (mut stop, shutdown, mut open) = (pin!(stop), GracefulShutdown::new(), Vec::new());
    loop {
        // axum's `accept` retries after an error such as too many open files, unlike tokio's.
        let (stream, client) = tokio::select! {
            accepted = Listener::accept(&mut listener) => accepted,
            () = &mut stop => break,
        };
        close_idlest_if_full(&mut open, most);
        open.push(start(stream, client, router.clone(), &shutdown));
    }
    drop(listener);
    shutdown.shutdown().await;
    Ok(tokio::task::spawn_blocking(move || mail_thread.mailer.close()).await?)
}

/// At the limit, closes the connection that has been idle longest, so that a client with many
/// connections cannot lock others out.
fn close_idlest_if_full(open: &mut Vec<Connection>, most: usize) {
    open.retain(|connection| !connection.task.is_finished());
    if open.len() >= most {
        let idle_since = |&nth: &usize| lock(&open[nth].idle_since).unwrap_or_else(Instant::now);
        let idlest = (0..open.len()).min_by_key(idle_since).unwrap_or_default();
        open.swap_remove(idlest).task.abort();
    }
}

fn start(
    stream: TcpStream,
    client: SocketAddr,
    router: Router,
    shutdown: &GracefulShutdown,
) -> Connection {
    // Each chunk of a streamed response should be sent without waiting for the next.
    _ = stream.set_nodelay(true);
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(STALLED));
    let idle_since = Arc::new(Mutex::new(Some(Instant::now())));
    let (router, idle) = (TowerToHyperService::new(router), Arc::clone(&idle_since));
    let service = service_fn(move |mut request: hyper::Request<_>| {
        request.extensions_mut().insert(ConnectInfo(client));
        *lock(&idle) = None;
        let (response, idle) = (router.call(request), Arc::clone(&idle));
        async move { response.await.inspect(|_| *lock(&idle) = Some(Instant::now())) }
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(Box::pin(stream)), service);
    Connection { task: tokio::spawn(shutdown.watch(connection)).abort_handle(), idle_since }
}
