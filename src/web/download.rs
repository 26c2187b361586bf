//! Mail as an mbox. It is read as the client takes it, so a slow one holds no thread and little memory.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Query as Parameters, State};
use axum::http::header;
use axum::response::{IntoResponse, Response};

use super::asked::{Given, Search};
use super::{App, Result};
use crate::archive;
use crate::limits::{self, MIB};
use crate::record::Record;

const PIECE_BYTES: usize = MIB / 8;

pub(super) async fn results(
    State(app): State<Arc<App>>,
    Parameters(mut given): Given,
) -> Result<Response> {
    let owner = Arc::clone(&app);
    app.read(move |_, view| {
        given.entry("limit".to_owned()).or_insert(limits::PAGE_SIZE.to_string());
        let search = Search::new(&given)?;
        let (hits, _) = search.hits(&view.find(&search.query, search.grouping)?, search.sort())?;
        Ok(mbox(owner, hits.iter().flat_map(|hit| hit.records(search.grouping)), "results"))
    })
    .await
}

pub(super) fn mbox<'a>(
    app: Arc<App>,
    records: impl IntoIterator<Item = &'a Record>,
    name: &str,
) -> Response {
    let copies = archive::copies_of(records, &mut Default::default()).into_iter();
    let pieces = futures_util::stream::try_unfold((app, copies), async |(app, mut copies)| {
        let next = tokio::task::spawn_blocking(move || {
            let piece = next_piece(&app, &mut copies)?;
            anyhow::Ok((!piece.is_empty()).then_some((piece, (app, copies))))
        });
        // The response then ends without its last chunk, which tells the client that it is cut short.
        next.await?.inspect_err(|error| tracing::error!("error: {error:#}"))
    });
    let name: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    let headers = [
        (header::CONTENT_TYPE, "application/mbox".to_owned()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"listlens-{name}.mbox\"")),
    ];
    (headers, Body::from_stream(futures_util::StreamExt::fuse(pieces))).into_response()
}

fn next_piece(app: &App, copies: &mut impl Iterator<Item = u64>) -> anyhow::Result<Vec<u8>> {
    let (view, mut piece) = (app.archive.view()?, Vec::new());
    while piece.len() < PIECE_BYTES
        && let Some(arrival) = copies.next()
    {
        view.write_copy(arrival, &mut piece)?;
    }
    Ok(piece)
}
